#include "gzip/compress.h"

#define ZLIB_CONST
#include <zlib.h>

#if CT_HAVE_ISAL
#include <isa-l/crc.h>
#endif

enum { LEVEL = 6 };

size_t ct_compress_bound(size_t size) {
    /* zlib falls back on stored blocks, at 5 bytes for 16 KiB or more. */
    return size + size / 1024 + 128;
}

/* zlib asks for 270 KiB at most, which the workspace hands out in turn. */
static void *take_workspace(void *cursor, unsigned count, unsigned size) {
    char **next = cursor;
    char *block = *next;
    *next += ((size_t)count * size + 63) & ~(size_t)63;
    return block;
}

static void keep_workspace(void *cursor, void *block) {}

size_t ct_compress_small(const void *bytes, size_t size, size_t history, void *out,
                         void *workspace) {
    char *cursor = workspace;
    z_stream stream = {.zalloc = take_workspace, .zfree = keep_workspace, .opaque = &cursor};
    deflateInit2(&stream, LEVEL, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    if (history)
        deflateSetDictionary(&stream, (const uint8_t *)bytes - history, (unsigned)history);
    stream.next_in = bytes;
    stream.avail_in = (unsigned)size;
    stream.next_out = out;
    stream.avail_out = (unsigned)ct_compress_bound(size);
    deflate(&stream, Z_SYNC_FLUSH);
    return stream.total_out;
}

uint32_t ct_crc32(uint32_t crc, const void *bytes, size_t size) {
#if CT_HAVE_ISAL
    return crc32_gzip_refl(crc, bytes, size);
#else
    return size ? (uint32_t)crc32_z(crc, bytes, size) : crc;
#endif
}
