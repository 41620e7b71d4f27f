#include "gzip/member.h"

#include "core/base/memory.h"

#include <string.h>

enum { FIXED_BYTES = 10, LONGEST_HEADER = 4096, TRAILER_BYTES = 8 };
enum { IS_TEXT = 1, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16 };

static uint32_t word_at(const uint8_t *bytes) {
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static size_t after_text(const uint8_t *bytes, size_t size, size_t at) {
    while (at < size && bytes[at] != 0)
        at++;
    return at + 1;
}

/* `size` or more if it is not a header that ends before then. One with its own CRC is rare. */
static size_t header_size(const uint8_t *bytes, size_t size) {
    if (size < FIXED_BYTES + 2 || memcmp(bytes, "\x1f\x8b\x08", 3) != 0 ||
        bytes[3] & ~(IS_TEXT | HAS_EXTRA | HAS_NAME | HAS_COMMENT))
        return size;
    size_t at = FIXED_BYTES;
    if (bytes[3] & HAS_EXTRA)
        at += 2 + (size_t)(bytes[at] | bytes[at + 1] << 8);
    if (bytes[3] & HAS_NAME)
        at = after_text(bytes, size, at);
    return bytes[3] & HAS_COMMENT ? after_text(bytes, size, at) : at;
}

bool ct_member_peek(const ct_gzip_source *source, int64_t size, ct_member *member) {
    uint8_t header[LONGEST_HEADER], trailer[TRAILER_BYTES];
    member->end = source->size - TRAILER_BYTES;
    int64_t seen = CT_MIN(member->end, LONGEST_HEADER);
    if (seen <= 0 || !source->peek(source->context, 0, header, (size_t)seen) ||
        !source->peek(source->context, member->end, trailer, sizeof trailer))
        return false;
    member->begin = (int64_t)header_size(header, (size_t)seen);
    member->crc = word_at(trailer);
    return member->begin < seen && word_at(trailer + 4) == (uint32_t)size;
}
