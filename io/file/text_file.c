#include "io/file/text_file.h"

#include "core/base/text.h"
#include "io/file/file.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#define REPLACEMENT "\ufffd"
#define BYTE_ORDER_MARK "\ufeff"
enum { DOS_END_OF_FILE = 0x1A };

/* Without a mark, UTF-16 shows by the zero half of its first character. NULL if it is not that. */
static const char *utf16_name(const uint8_t *bytes, size_t size) {
    if (size < 2 || size % 2)
        return NULL;
    if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    if ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (!bytes[0] && bytes[1]))
        return "UTF-16BE";
    return NULL;
}

/* A unit that stands for no character becomes U+FFFD: half a surrogate pair, or one of the five
 * bytes that Windows-1252 leaves undefined. */
static void append_converted(ct_text *text, iconv_t converter, const char *bytes, size_t size,
                             size_t unit) {
    char *in = (char *)bytes, piece[4096];
    while (size > 0) {
        char *out = piece;
        size_t room = sizeof piece;
        bool is_stuck = iconv(converter, &in, &size, &out, &room) == (size_t)-1 && errno != E2BIG;
        ct_text_append(text, piece, sizeof piece - room);
        if (is_stuck) {
            ct_text_add(text, REPLACEMENT);
            in += unit;
            size -= unit;
        }
    }
}

static size_t utf8_prefix(const char *bytes, size_t size) {
    size_t at = 0;
    for (int length; (length = ct_utf8_length(bytes + at, size - at)) > 0;)
        at += (size_t)length;
    return at;
}

/* Only the bytes that are not UTF-8 are converted, because one pasted comment must not spoil the
 * UTF-8 paths around it. */
static void append_mixed(ct_text *text, iconv_t converter, const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at++) {
        size_t valid = utf8_prefix(bytes + at, size - at);
        ct_text_append(text, bytes + at, valid);
        at += valid;
        append_converted(text, converter, bytes + at, at < size, 1);
    }
}

static int line_at(const char *bytes, size_t offset) {
    int line = 1;
    for (size_t i = 0; i < offset; i++)
        line += bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n');
    return line;
}

static ctpipe_status append_as_utf8(ct_text *text, const char *name, const char *bytes, size_t size,
                                    int *legacy_line, ctpipe_error *error) {
    const char *utf16 = utf16_name((const uint8_t *)bytes, size);
    size_t valid = utf16 ? 0 : utf8_prefix(bytes, size);
    if (valid == size) {
        ct_text_append(text, bytes, size);
        return CTPIPE_OK;
    }
    const char *encoding = utf16 ? utf16 : "WINDOWS-1252";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return errno == ENOMEM
                   ? ct_fail_memory(error)
                   : ct_fail(error, CTPIPE_ERROR_USAGE,
                             "%s: this system cannot convert %s; save it as plain UTF-8 text", name,
                             encoding);
    if (utf16) {
        append_converted(text, converter, bytes, size, 2);
    } else {
        append_mixed(text, converter, bytes, size);
        *legacy_line = line_at(bytes, valid);
    }
    iconv_close(converter);
    return CTPIPE_OK;
}

/* Copies the text without its marks, and with \n for each line's end. */
static ctpipe_status keep_lines(ct_arena *arena, const char *name, const ct_text *text, char **kept,
                                ctpipe_error *error) {
    if (text->failed)
        return ct_fail_memory(error);
    if (strlen(text->data) < text->length)
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s: not a text file (it holds zero bytes); save it as plain UTF-8 text",
                       name);
    char *out = *kept = ct_arena_alloc(arena, text->length + 1, 1, error);
    if (!out)
        return CTPIPE_ERROR_MEMORY;
    const char *at = text->data;
    while (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        at += strlen(BYTE_ORDER_MARK);
    for (; *at && (at[0] != DOS_END_OF_FILE || at[1]); at++) {
        at += at[0] == '\r' && at[1] == '\n';
        *out++ = (char)(*at == '\r' ? '\n' : *at);
    }
    return CTPIPE_OK;
}

static ctpipe_status decode(ct_arena *arena, const char *name, const void *bytes, size_t size,
                            char **text, int *legacy_line, ctpipe_error *error) {
    ct_text converted = {0};
    ctpipe_status status = append_as_utf8(&converted, name, bytes, size, legacy_line, error);
    if (status == CTPIPE_OK)
        status = keep_lines(arena, name, &converted, text, error);
    ct_text_free(&converted);
    return status;
}

ctpipe_status ct_text_decode(ct_arena *arena, const char *name, const void *bytes, size_t size,
                             char **text, ctpipe_error *error) {
    int ignored;
    return decode(arena, name, bytes, size, text, &ignored, error);
}

static ctpipe_status warn_of_legacy_text(ct_warnings *warnings, const char *path, const char *text,
                                         int line, ctpipe_error *error) {
    for (int i = 1; i < line; i++)
        text += strcspn(text, "\n") + 1;
    int shown = (int)utf8_prefix(text, CT_MIN(strcspn(text, "\n"), 200));
    return ct_warn(warnings, error, "not_unicode",
                   "%s:%d: the file is not Unicode and was read as Windows-1252 (Western "
                   "European), which makes this line \"%.*s\"; if that looks wrong, save the file "
                   "as UTF-8",
                   path, line, shown, text);
}

ctpipe_status ct_text_file_read(ct_arena *arena, const char *path, size_t limit,
                                ct_warnings *warnings, char **text, ctpipe_error *error) {
    ct_arena raw = {0};
    char *bytes;
    size_t size;
    int legacy_line = 0;
    ctpipe_status status = ct_file_slurp(&raw, path, limit, &bytes, &size, error);
    if (status == CTPIPE_OK)
        status = decode(arena, path, bytes, size, text, &legacy_line, error);
    else if (status == CTPIPE_ERROR_INPUT)
        status = error->status = CTPIPE_ERROR_USAGE;
    ct_arena_free(&raw);
    if (status == CTPIPE_OK && legacy_line > 0 && warnings)
        return warn_of_legacy_text(warnings, path, *text, legacy_line, error);
    return status;
}
