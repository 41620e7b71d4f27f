/* Jansson 2.14 does not check that its token buffer has grown: it drops characters, and reads past
 * the buffer if one was a closing quote. So the text is parsed as ["xxx...", text], where the first
 * string grows the buffer for all that follows, and parsing ends inside it if that failed. */
#include "pipeline/results/record/parse.h"

#include "core/base/memory.h"

#include <errno.h>
#include <string.h>

typedef enum part { OPENING, FILLER, COMMA, TEXT, CLOSING, PART_COUNT } part;

typedef struct feed {
    struct {
        const char *bytes; /* NULL for the filler */
        size_t left;
    } parts[PART_COUNT];
    part current;
} feed;

/* No token spans lines. The buffer doubles as a string reaches each power of two. */
static size_t filler_length(const char *text, size_t size) {
    size_t length = 16;
    for (size_t at = 0, line; at < size; at += line + 1) {
        const char *end = memchr(text + at, '\n', size - at);
        line = end ? (size_t)(end - text) - at : size - at;
        while (2 * length < line + 8)
            length *= 2;
    }
    return length;
}

static size_t next_bytes(void *buffer, size_t room, void *context) {
    feed *from = context;
    while (from->current < CLOSING && from->parts[from->current].left == 0)
        from->current++;
    if (from->current == COMMA && errno == ENOMEM)
        return 0;
    size_t count = CT_MIN(room, from->parts[from->current].left);
    from->parts[from->current].left -= count;
    if (from->current == FILLER) {
        memset(buffer, 'x', count);
    } else {
        memcpy(buffer, from->parts[from->current].bytes, count);
        from->parts[from->current].bytes += count;
    }
    return count;
}

ctpipe_status ct_parse_json(const char *text, size_t size, json_t **value, ctpipe_error *error) {
    feed from = {
        .parts = {
            {"[\"", 2}, {NULL, filler_length(text, size)}, {"\",", 2}, {text, size}, {" ]", 2}}};
    json_error_t cause;
    errno = 0; /* the only sign of most failed allocations */
    json_t *pair = json_load_callback(next_bytes, &from, 0, &cause);
    *value = json_array_size(pair) == 2 ? json_incref(json_array_get(pair, 1)) : NULL;
    if (!pair && errno == ENOMEM)
        return ct_fail_memory(error);
    if (!pair)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "line %d: %s", cause.line,
                       from.current == CLOSING ? "it is cut short" : cause.text);
    json_decref(pair);
    return *value ? CTPIPE_OK : ct_fail(error, CTPIPE_ERROR_INPUT, "more follows its end");
}
