/* Reading and writing files, with the size, time and checksum that records keep. */
#ifndef CT_IO_FILE_FILE_H
#define CT_IO_FILE_FILE_H

#include "core/base/memory.h"

#include <sys/stat.h>

/* "xxh3:" and 32 hex digits of XXH3-128; empty until known. */
typedef struct ct_checksum {
    char text[40];
} ct_checksum;

typedef struct ct_file_facts {
    const char *path;
    int64_t bytes, mtime_ns;
    ct_checksum checksum;
} ct_file_facts;

ct_checksum ct_checksum_of(const void *bytes, size_t size);
/* Sets the size and time alone. */
void ct_file_facts_from(const struct stat *status, ct_file_facts *facts);
/* Size and time of a regular file; keeps the pointer `path`. Errors are CTPIPE_ERROR_INPUT. */
ctpipe_status ct_file_stat(const char *path, ct_file_facts *facts, ctpipe_error *error);
/* The checksum as well. */
ctpipe_status ct_file_checksum(const char *path, ct_file_facts *facts, ctpipe_error *error);
/* A whole file, followed by a zero byte; refuses one of more than `limit` bytes. */
ctpipe_status ct_file_slurp(ct_arena *arena, const char *path, size_t limit, char **bytes,
                            size_t *size, ctpipe_error *error);

/* A regular file read from start to end, summed on the way. Errors are CTPIPE_ERROR_INPUT. */
typedef struct ct_infile ct_infile;

/* Keeps the pointer `path`. */
ctpipe_status ct_infile_open(const char *path, ct_infile **file, ctpipe_error *error);
/* Fails unless its size and time are still those from when its header was read. */
ctpipe_status ct_infile_check_same(const ct_infile *file, const ct_file_facts *earlier,
                                   ctpipe_error *error);
/* As they were when it was opened, without the checksum. */
const ct_file_facts *ct_infile_facts(const ct_infile *file);
/* `got` is short of `size` only at the end of the file. */
ctpipe_status ct_infile_read(ct_infile *file, void *bytes, size_t size, size_t *got,
                             ctpipe_error *error);
/* Reads past a header at the file's start. ct_infile_size and ct_infile_peek then leave it out. */
ctpipe_status ct_infile_skip(ct_infile *file, int64_t bytes, ctpipe_error *error);
int64_t ct_infile_size(const ct_infile *file);
/* Looks at bytes anywhere in the file, apart from the reading and its checksum. False unless all
 * of them came. */
bool ct_infile_peek(ct_infile *file, int64_t offset, void *bytes, size_t size);
/* Reads what is left and gives the checksum; fails if the file changed while it was read. */
ctpipe_status ct_infile_finish(ct_infile *file, ct_file_facts *facts, ctpipe_error *error);
void ct_infile_close(ct_infile *file);

/* A file being written. Errors are CTPIPE_ERROR_OUTPUT and name `shown_path`. */
typedef struct ct_outfile ct_outfile;

/* Makes the folders above `path` too. Both paths are copied. */
ctpipe_status ct_outfile_create(const char *path, const char *shown_path, ct_outfile **file,
                                ctpipe_error *error);
/* The same under a hidden name beside `path`, which ct_outfile_finish renames to `path`. */
ctpipe_status ct_outfile_replace(const char *path, ct_outfile **file, ctpipe_error *error);
/* Has a large file synced while it grows, which shortens the last sync at the cost of more flushes
 * of the disk. */
void ct_outfile_sync_early(ct_outfile *file);
ctpipe_status ct_outfile_append(ct_outfile *file, const void *bytes, size_t size,
                                ctpipe_error *error);
/* The same as a ct_byte_sink, whose context is the file. */
ctpipe_status ct_outfile_sink(void *file, const void *bytes, size_t size, ctpipe_error *error);
/* Ends the file either way, and returns how it went. After a `status` of CTPIPE_OK it is closed
 * and `facts` (may be NULL; its path is left alone) filled; otherwise it is removed. Only a file
 * from ct_outfile_replace is synced here; for others see ct_file_sync. */
ctpipe_status ct_outfile_finish(ct_outfile *file, ctpipe_status status, ct_file_facts *facts,
                                ctpipe_error *error);

/* Waits until a file or folder is on disk. */
ctpipe_status ct_file_sync(const char *path, ctpipe_error *error);
/* Writes a whole file through ct_outfile_replace. */
ctpipe_status ct_file_replace(const char *path, const void *bytes, size_t size,
                              ctpipe_error *error);

#endif
