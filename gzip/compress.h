/* Deflate by zlib, and CRC-32 by ISA-L where it is built in. Nothing here allocates or fails, so
 * tasks may call it, each with a workspace of its own. */
#ifndef CT_GZIP_COMPRESS_H
#define CT_GZIP_COMPRESS_H

#include "core/base/memory.h"

/* To be aligned to 64 bytes. One call takes at most 1 GiB. */
#define CT_COMPRESS_WORKSPACE ((size_t)512 << 10)

/* The most that `size` bytes can become. */
size_t ct_compress_bound(size_t size);

/* A piece of a deflate stream, at zlib's level 6: blocks that are not final and end on a byte
 * boundary, so that pieces can be joined. The `history` bytes before `bytes` must come before them
 * in the stream too. Returns its length. */
size_t ct_compress_small(const void *bytes, size_t size, size_t history, void *out,
                         void *workspace);
/* The empty final block that ends a stream of pieces. */
#define CT_COMPRESS_END 0x03, 0x00

/* The CRC of gzip and PNG; start with 0. */
uint32_t ct_crc32(uint32_t crc, const void *bytes, size_t size);

#endif
