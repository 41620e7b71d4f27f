#include "io/file/text_file.h"

#include "core/base/text.h"
#include "io/file/file.h"

enum { REPLACEMENT = 0xFFFD, BYTE_ORDER_MARK = 0xFEFF, DOS_END_OF_FILE = 0x1A };

typedef enum encoding { UTF8_OR_1252, UTF16_LITTLE, UTF16_BIG } encoding;

typedef struct decoder {
    const uint8_t *next, *end;
    encoding encoding;
} decoder;

/* Without a mark, UTF-16 shows by the zero half of its first character. */
static encoding detect_encoding(const uint8_t *bytes, size_t size) {
    if (size < 2 || size % 2)
        return UTF8_OR_1252;
    if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] && !bytes[1]))
        return UTF16_LITTLE;
    if ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (!bytes[0] && bytes[1]))
        return UTF16_BIG;
    return UTF8_OR_1252;
}

static uint32_t from_windows_1252(uint8_t byte) {
    static const uint16_t from_0x80[32] = {
        0x20AC,      REPLACEMENT, 0x201A, 0x0192, 0x201E, 0x2026,      0x2020, 0x2021,
        0x02C6,      0x2030,      0x0160, 0x2039, 0x0152, REPLACEMENT, 0x017D, REPLACEMENT,
        REPLACEMENT, 0x2018,      0x2019, 0x201C, 0x201D, 0x2022,      0x2013, 0x2014,
        0x02DC,      0x2122,      0x0161, 0x203A, 0x0153, REPLACEMENT, 0x017E, 0x0178};
    return byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

/* Byte by byte, because one pasted comment must not spoil the UTF-8 paths around it. */
static uint32_t next_of_utf8(decoder *in) {
    int length = ct_utf8_length((const char *)in->next, (size_t)(in->end - in->next));
    uint32_t code = *in->next++;
    if (code < 0x80)
        return code;
    if (length == 0)
        return from_windows_1252((uint8_t)code);
    code &= 0x7FU >> length;
    while (--length)
        code = code << 6 | (*in->next++ & 0x3FU);
    return code;
}

static uint32_t peek_unit(const decoder *in) {
    int high = in->encoding == UTF16_LITTLE;
    return (uint32_t)in->next[high] << 8 | in->next[!high];
}

static uint32_t next_of_utf16(decoder *in) {
    uint32_t first = peek_unit(in);
    in->next += 2;
    if (first < 0xD800 || first > 0xDFFF)
        return first;
    uint32_t second = in->next < in->end ? peek_unit(in) : 0;
    if (first > 0xDBFF || second < 0xDC00 || second > 0xDFFF)
        return REPLACEMENT;
    in->next += 2;
    return 0x10000 + ((first - 0xD800) << 10 | (second - 0xDC00));
}

/* `out` is NULL to count only. */
static size_t put_utf8(uint32_t code, char *out) {
    static const uint8_t leads[] = {0x00, 0xC0, 0xE0, 0xF0};
    size_t tail = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (out) {
        for (size_t i = tail; i > 0; i--, code >>= 6)
            out[i] = (char)(0x80 | (code & 0x3F));
        out[0] = (char)(leads[tail] | code);
    }
    return tail + 1;
}

/* False at a zero character. `out` is NULL to count only. */
static bool convert(decoder in, char *out, size_t *length) {
    *length = 0;
    uint32_t previous = 0;
    while (in.next < in.end) {
        uint32_t code = in.encoding == UTF8_OR_1252 ? next_of_utf8(&in) : next_of_utf16(&in);
        if (code == 0)
            return false;
        bool dropped = (code == '\n' && previous == '\r') ||
                       (code == BYTE_ORDER_MARK && *length == 0) ||
                       (code == DOS_END_OF_FILE && in.next == in.end);
        if (!dropped)
            *length += put_utf8(code == '\r' ? '\n' : code, out ? out + *length : NULL);
        previous = code;
    }
    return true;
}

ctpipe_status ct_text_decode(ct_arena *arena, const char *name, const void *bytes, size_t size,
                             char **text, ctpipe_error *error) {
    decoder in = {bytes, (const uint8_t *)bytes + size, detect_encoding(bytes, size)};
    size_t length;
    if (!convert(in, NULL, &length))
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: not a text file (it holds zero bytes); save it as plain UTF-8 text",
                       name);
    *text = ct_arena_alloc(arena, length + 1, 1, error);
    if (!*text)
        return CTPIPE_ERROR_MEMORY;
    convert(in, *text, &length);
    return CTPIPE_OK;
}

ctpipe_status ct_text_file_read(ct_arena *arena, const char *path, size_t limit, char **text,
                                ctpipe_error *error) {
    ct_arena raw = {0};
    char *bytes;
    size_t size;
    ctpipe_status status = ct_file_slurp(&raw, path, limit, &bytes, &size, error);
    if (status == CTPIPE_OK)
        status = ct_text_decode(arena, path, bytes, size, text, error);
    else if (status == CTPIPE_ERROR_INPUT)
        status = error->status = CTPIPE_ERROR_USAGE;
    ct_arena_free(&raw);
    return status;
}
