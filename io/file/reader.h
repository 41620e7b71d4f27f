/* A file's bytes from start to end, unpacked on the way if asked. Errors name the file. */
#ifndef CT_IO_FILE_READER_H
#define CT_IO_FILE_READER_H

#include "gzip/inflater.h"
#include "gzip/source.h"
#include "io/file/file.h"

typedef struct ct_reader {
    ct_infile *file;
    ct_file_facts facts;
    uint8_t *buffer;
    ct_span unread; /* in `buffer`, as in the file. After opening: the first 4 KiB. */
    bool file_ended;
    ct_packing packing;
    ct_inflater *inflater;
    bool member_ended;
    bool has_junk; /* bytes other than zeros follow the compressed data */
} ct_reader;

/* Keeps the pointer `path`. Call ct_reader_close even after a failure. */
ctpipe_status ct_reader_open(const char *path, ct_reader *reader, ctpipe_error *error);
void ct_reader_close(ct_reader *reader);
/* Whether the next bytes are gzip's signature. */
bool ct_reader_at_gzip(const ct_reader *reader);
/* From here on, the file is packed this way. Any number of gzip members may follow, and may stand
 * in for a zlib stream. */
ctpipe_status ct_reader_unpack(ct_reader *reader, ct_packing packing, ctpipe_error *error);
/* `size` is under 4 GiB. `got` is short of it only at a proper end; compressed data that breaks
 * off is an error. Checksums have been verified only once the end is reached. */
ctpipe_status ct_reader_read(ct_reader *reader, void *bytes, size_t size, size_t *got,
                             ctpipe_error *error);
/* The same, where an early end is an error: "cut short in its <part>". */
ctpipe_status ct_reader_need(ct_reader *reader, void *bytes, size_t size, const char *part,
                             ctpipe_error *error);

/* For gzip/gunzip.h, which unpacks a whole file faster than a reader does. */
ct_gzip_source ct_infile_as_gzip_source(ct_infile *file);

#endif
