#include "io/compress.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#if CT_HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

enum { ZLIB_WRAPPER_BYTES = 8 };

size_t ct_compress_bound(size_t size) {
    /* Both libraries fall back on stored blocks, at 5 bytes for 16 KiB or more. */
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

static size_t compress_by_zlib(const uint8_t *bytes, size_t size, size_t history, int level,
                               void *out, void *workspace) {
    char *cursor = workspace;
    z_stream stream = {.zalloc = take_workspace, .zfree = keep_workspace, .opaque = &cursor};
    deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
    if (history)
        deflateSetDictionary(&stream, bytes - history, (unsigned)history);
    stream.next_in = bytes;
    stream.avail_in = (unsigned)size;
    stream.next_out = out;
    stream.avail_out = (unsigned)(ct_compress_bound(size) - ZLIB_WRAPPER_BYTES);
    deflate(&stream, Z_SYNC_FLUSH);
    return stream.total_out;
}

size_t ct_compress_small(const void *bytes, size_t size, size_t history, void *out,
                         void *workspace) {
    return compress_by_zlib(bytes, size, history, 6, out, workspace);
}

#if CT_HAVE_ISAL

_Static_assert(sizeof(struct isal_zstream) + 64 + ISAL_DEF_LVL2_DEFAULT <= CT_COMPRESS_WORKSPACE,
               "the workspace holds ISA-L's state");

static size_t compress_fast(const void *bytes, size_t size, void *out, void *workspace) {
    struct isal_zstream *stream = workspace;
    /* ISA-L 2.30 reads state that it does not set, and may then give twice the size. */
    memset(stream, 0, sizeof *stream);
    isal_deflate_stateless_init(stream);
    stream->level = 2;
    stream->level_buf = (uint8_t *)workspace + (sizeof *stream + 63) / 64 * 64;
    stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
    stream->flush = FULL_FLUSH;
    stream->next_in = (uint8_t *)bytes;
    stream->avail_in = (uint32_t)size;
    stream->next_out = out;
    stream->avail_out = (uint32_t)(ct_compress_bound(size) - ZLIB_WRAPPER_BYTES);
    if (isal_deflate_stateless(stream) == COMP_OK)
        return stream->total_out;
    return compress_by_zlib(bytes, size, 0, 1, out, workspace);
}

uint32_t ct_crc32(uint32_t crc, const void *bytes, size_t size) {
    return crc32_gzip_refl(crc, bytes, size);
}

static uint32_t adler(const void *bytes, size_t size) {
    return isal_adler32(1, bytes, size);
}

#else

static size_t compress_fast(const void *bytes, size_t size, void *out, void *workspace) {
    return compress_by_zlib(bytes, size, 0, 1, out, workspace);
}

uint32_t ct_crc32(uint32_t crc, const void *bytes, size_t size) {
    return size ? (uint32_t)crc32_z(crc, bytes, size) : crc;
}

static uint32_t adler(const void *bytes, size_t size) {
    return (uint32_t)adler32_z(1, bytes, size);
}

#endif

size_t ct_compress_zlib(const void *bytes, size_t size, void *out, void *workspace) {
    const uint8_t header[] = {0x78, 0x01};
    uint32_t sum = adler(bytes, size);
    const uint8_t trailer[] = {CT_COMPRESS_END, sum >> 24, sum >> 16, sum >> 8, sum};
    uint8_t *piece = (uint8_t *)out + sizeof header;
    size_t length = compress_fast(bytes, size, piece, workspace);
    memcpy(out, header, sizeof header);
    memcpy(piece + length, trailer, sizeof trailer);
    return sizeof header + length + sizeof trailer;
}
