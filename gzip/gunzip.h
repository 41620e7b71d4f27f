/* Unpacking one large gzip member on several threads or a device; see
 * docs/internals/compression.md. It never judges a file: whatever it does not prove whole is left
 * to io/file/reader.h. */
#ifndef CT_GZIP_GUNZIP_H
#define CT_GZIP_GUNZIP_H

#include "core/exec/exec.h"
#include "gzip/source.h"

/* About how many times faster it gets with all the threads it can use. */
#define CT_GUNZIP_SPEEDUP 4

typedef struct ct_gunzip_request {
    ct_gzip_source source; /* not yet read from */
    int64_t size;          /* what it must unpack to */
    /* Gets the bytes in order, one call at a time from any thread, and before they are proven.
     * False stops the work. */
    bool (*take)(void *context, const uint8_t *bytes, size_t size);
    /* If not NULL, threads call it instead of waiting, at any time and several at once. It does a
     * little work that `take` would have to, or returns false if there is none. */
    bool (*prepare)(void *context);
    void *context;

    /* For tests. */
    size_t piece_bytes;    /* 0: the default */
    bool persists;         /* goes on even where it finds too few blocks to gain anything */
    int64_t bytes_guessed; /* set to how much of the file was decoded from guessed starts */
} ct_gunzip_request;

/* Whether a file of these sizes is worth a try. */
bool ct_gunzip_suits(int64_t packed_size, int64_t size);
/* The most memory that it takes, on any number of threads. */
size_t ct_gunzip_bytes(int64_t packed_size);
/* True if the file is exactly one member, with the right CRC and size, and all of it was taken.
 * False for any other reason, a cancel and a lack of memory too; exec->error then means nothing. */
bool ct_gunzip(ct_exec *exec, ct_gunzip_request *request);

/* The device scratch that ct_gunzip_on_device takes; 0 if it does not take such a file. */
size_t ct_gunzip_device_bytes(int64_t packed_size, int64_t size);
/* Answers as ct_gunzip does, but fills `bytes`, which is device memory. A device that fails gives
 * false too. */
bool ct_gunzip_on_device(ct_exec *exec, const ct_gzip_source *source, void *bytes, int64_t size);

#endif
