/* The header and trailer around a gzip file's deflate stream (RFC 1952). */
#ifndef CT_GZIP_MEMBER_H
#define CT_GZIP_MEMBER_H

#include "gzip/source.h"

typedef struct ct_member {
    int64_t begin, end; /* of the stream, in bytes of the file */
    uint32_t crc;
} ct_member;

/* False unless the file begins with a plain header and ends with a trailer for `size` bytes. That
 * turns away nearly all files that are cut short, padded or of several members, at no cost. */
bool ct_member_peek(const ct_gzip_source *source, int64_t size, ct_member *member);

#endif
