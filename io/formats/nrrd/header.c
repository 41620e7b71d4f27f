#include "io/formats/nrrd/header.h"

#include "core/base/letter_case.h"
#include "core/base/text.h"

#include <math.h>
#include <string.h>

/* 3D Slicer writes about 1 KiB for each segment. */
#define HEADER_LIMIT (16 * CT_MIB)
#define BLANKS " \t"

enum { CHUNK = 4096 };

static const char *const FIELD_NAMES[CT_NRRD_FIELD_COUNT][2] = {
    [CT_NRRD_DIMENSION] = {"dimension"},
    [CT_NRRD_SIZES] = {"sizes"},
    [CT_NRRD_TYPE] = {"type"},
    [CT_NRRD_ENCODING] = {"encoding"},
    [CT_NRRD_ENDIAN] = {"endian"},
    [CT_NRRD_KINDS] = {"kinds"},
    [CT_NRRD_SPACE] = {"space"},
    [CT_NRRD_DIRECTIONS] = {"space directions", "spacedirections"},
    [CT_NRRD_ORIGIN] = {"space origin", "spaceorigin"},
    [CT_NRRD_SPACE_UNITS] = {"space units", "spaceunits"},
    [CT_NRRD_SPACINGS] = {"spacings"},
    [CT_NRRD_AXIS_MINS] = {"axis mins", "axismins"},
    [CT_NRRD_CENTERS] = {"centers", "centerings"},
    [CT_NRRD_UNITS] = {"units"},
    [CT_NRRD_LINE_SKIP] = {"line skip", "lineskip"},
    [CT_NRRD_BYTE_SKIP] = {"byte skip", "byteskip"},
    [CT_NRRD_DATA_FILE] = {"data file", "datafile"},
};

const char *ct_nrrd_field_name(ct_nrrd_field field) {
    return FIELD_NAMES[field][0];
}

bool ct_nrrd_is_one_of(const char *word, const char *choices) {
    size_t wanted = strlen(word);
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        if (length == wanted && ct_same_start(word, choices, length))
            return true;
    }
    return false;
}

bool ct_nrrd_parse_whole(const char *word, double min, double max, int64_t *number) {
    double value;
    if (!ct_parse_number(word, &value) || value < min || value > max || value != floor(value))
        return false;
    *number = (int64_t)value;
    return true;
}

/* ---- Lines ---- */

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, BLANKS);
}

static ctpipe_status take_field(ct_nrrd_header *header, const char *name, const char *value,
                                ctpipe_error *error) {
    for (ct_nrrd_field field = 0; field < CT_NRRD_FIELD_COUNT; field++) {
        const char *const *names = FIELD_NAMES[field], *earlier = header->fields[field];
        if (!ct_same_word(name, names[0]) && !(names[1] && ct_same_word(name, names[1])))
            continue;
        if (earlier && strcmp(earlier, value) != 0)
            return ct_nrrd_refuse(error, "it gives '%s' twice, as \"%.200s\" and \"%.200s\"",
                                  names[0], earlier, value);
        header->fields[field] = ct_arena_copy(&header->arena, value, strlen(value), error);
        return header->fields[field] ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
    }
    return CTPIPE_OK;
}

/* A value writes a line break as \n, and a backslash as two. */
static void unescape(char *text) {
    char *to = text;
    for (; *text; text++) {
        bool is_escape = text[0] == '\\' && (text[1] == 'n' || text[1] == '\\');
        text += is_escape;
        *to++ = (char)(is_escape && *text == 'n' ? '\n' : *text);
    }
    *to = '\0';
}

static ctpipe_status take_pair(ct_nrrd_header *header, const char *key, char *value,
                               ctpipe_error *error) {
    ct_arena *arena = &header->arena;
    unescape(value);
    ct_nrrd_pair pair = {ct_arena_copy(arena, key, strlen(key), error),
                         ct_arena_copy(arena, value, strlen(value), error)};
    header->pairs = ct_arena_grow(arena, header->pairs, header->pair_count, sizeof pair, error);
    if (!pair.key || !pair.value || !header->pairs)
        return CTPIPE_ERROR_MEMORY;
    header->pairs[header->pair_count++] = pair;
    return CTPIPE_OK;
}

static ctpipe_status take_line(ct_nrrd_header *header, char *line, int number,
                               ctpipe_error *error) {
    if (number == 1 && (strlen(line) != 8 || line[7] < '1' || line[7] > '5'))
        return ct_nrrd_refuse(error, "it starts with \"%.20s\", not with NRRD0001 to NRRD0005",
                              line);
    if (number == 1 || line[0] == '#')
        return CTPIPE_OK;
    char *field = strstr(line, ": "), *pair = strstr(line, ":=");
    if (pair && (!field || pair < field)) {
        *pair = '\0';
        return take_pair(header, line, trim(pair + 2), error);
    }
    char *colon = field ? field : strchr(line, ':');
    if (!colon)
        return ct_nrrd_refuse(error,
                              "line %d of its header is no \"field: value\"; an empty line must "
                              "come before the voxels",
                              number);
    *colon = '\0';
    return take_field(header, trim(line), trim(colon + 1), error);
}

/* Reads on until `text` has a whole line from `start` on, or the file has ended. */
static ctpipe_status find_line_end(ct_reader *reader, ct_text *text, size_t start, size_t *end,
                                   ctpipe_error *error) {
    *end = start;
    for (size_t got = CHUNK;;) {
        while (*end < text->length && text->data[*end] != '\n')
            ++*end;
        if (*end < text->length || got == 0)
            return CTPIPE_OK;
        if (text->length >= HEADER_LIMIT)
            return ct_fail_input(error, CT_CAUSE_PAST_LIMIT,
                                 "%s: its header passes the limit of %s", reader->facts.path,
                                 ct_byte_size(HEADER_LIMIT).text);
        char chunk[CHUNK];
        CT_TRY(ct_reader_read(reader, chunk, sizeof chunk, &got, error));
        ct_text_append(text, chunk, got);
        if (text->failed)
            return ct_fail_memory(error);
    }
}

/* The names of a file for each slice follow this field, where other fields would. */
static bool list_follows(const ct_nrrd_header *header) {
    const char *name = header->fields[CT_NRRD_DATA_FILE];
    return name && (strcmp(name, "LIST") == 0 || strncmp(name, "LIST ", 5) == 0);
}

static ctpipe_status read_lines(ct_reader *reader, ct_text *text, ct_nrrd_header *header,
                                ctpipe_error *error) {
    for (int number = 1; !list_follows(header); number++) {
        size_t start = (size_t)header->length, end;
        CT_TRY(find_line_end(reader, text, start, &end, error));
        if (start == text->length && !header->fields[CT_NRRD_DATA_FILE])
            return ct_fail_input(error, CT_CAUSE_CUT_SHORT,
                                 "%s: the file is cut short in its header", reader->facts.path);
        header->length = (int64_t)CT_MIN(end + 1, text->length);
        end -= end > start && text->data[end - 1] == '\r';
        if (end == start)
            break;
        text->data[end] = '\0';
        if (take_line(header, text->data + start, number, error) != CTPIPE_OK)
            return ct_blame(error, "%s", reader->facts.path);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_nrrd_read_header(ct_reader *reader, ct_nrrd_header *header, ctpipe_error *error) {
    ct_text text = {0};
    ctpipe_status status = read_lines(reader, &text, header, error);
    ct_text_free(&text);
    CT_TRY(status);
    /* The other way to name a file for each slice is a printf pattern followed by numbers. */
    const char *data = header->fields[CT_NRRD_DATA_FILE];
    if (list_follows(header) || (data && strchr(data, '%') && strchr(data, ' ') &&
                                 strchr("0123456789", data[strlen(data) - 1])))
        return ct_nrrd_refuse(error,
                              "%s: voxels in a file for each slice are not supported; save it as "
                              "one .nrrd file, as 3D Slicer does",
                              reader->facts.path);
    return CTPIPE_OK;
}

/* ---- Items ---- */

ctpipe_status ct_nrrd_split(ct_nrrd_header *header, ct_nrrd_field field, int expected,
                            ct_nrrd_items *items, ctpipe_error *error) {
    const char *rest = header->fields[field];
    items->count = 0;
    for (int i = 0; i < CT_NRRD_MAX_AXES; i++)
        items->items[i] = "";
    if (!rest)
        return CTPIPE_OK;
    while (*rest && items->count < CT_NRRD_MAX_AXES) {
        bool is_quoted = *rest == '"', is_vector = *rest == '(';
        rest += is_quoted;
        size_t length = strcspn(rest, is_quoted ? "\"" : is_vector ? ")" : BLANKS);
        length += is_vector && rest[length];
        if (!(items->items[items->count++] = ct_arena_copy(&header->arena, rest, length, error)))
            return CTPIPE_ERROR_MEMORY;
        rest += length + (is_quoted && rest[length]);
        rest += strspn(rest, BLANKS);
    }
    if (expected > 0 && (*rest || items->count != expected))
        return ct_nrrd_refuse(error, "its '%s' should have %d item%s, not \"%.200s\"",
                              ct_nrrd_field_name(field), expected, expected == 1 ? "" : "s",
                              header->fields[field]);
    return CTPIPE_OK;
}
