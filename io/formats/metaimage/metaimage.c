/* Opening ITK's MetaImage: a text header with the voxels after it (.mha) or beside it (.mhd). */
#include "core/base/letter_case.h"
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "io/formats/format.h"
#include "io/voxels/block.h"

#include <math.h>
#include <string.h>

#define HEADER_LIMIT CT_MIB
#define refuse(error, ...) ct_fail_input(error, CT_CAUSE_BAD_HEADER, __VA_ARGS__)

enum { MAX_RANK = 4, CHUNK = 4096 };

/* ---- The header's text ---- */

typedef enum key {
    OBJECT_TYPE,
    RANK,
    SIZE,
    SPACING,
    ELEMENT_SIZE,
    ORIGIN,
    IMAGE_POSITION,
    DIRECTIONS,
    ELEMENT_ORIGIN,
    ELEMENT_DIRECTIONS,
    UNITS,
    TYPE,
    CHANNELS,
    SLOPE,
    INTERCEPT,
    BINARY,
    BIG_END_FIRST,
    COMPRESSED,
    HEADER_SIZE,
    DATA_FILE,
    KEY_COUNT
} key;

static const char *const KEY_NAMES[KEY_COUNT][3] = {
    [OBJECT_TYPE] = {"ObjectType"},
    [RANK] = {"NDims"},
    [SIZE] = {"DimSize"},
    [SPACING] = {"ElementSpacing"},
    [ELEMENT_SIZE] = {"ElementSize"},
    [ORIGIN] = {"Offset", "Position", "Origin"},
    [DIRECTIONS] = {"TransformMatrix", "Rotation", "Orientation"},
    [IMAGE_POSITION] = {"ImagePosition"},
    [ELEMENT_ORIGIN] = {"ElementOrigin"},
    [ELEMENT_DIRECTIONS] = {"ElementDirection"},
    [UNITS] = {"DistanceUnits"},
    [TYPE] = {"ElementType"},
    [CHANNELS] = {"ElementNumberOfChannels"},
    [SLOPE] = {"ElementToIntensityFunctionSlope"},
    [INTERCEPT] = {"ElementToIntensityFunctionOffset"},
    [BINARY] = {"BinaryData"},
    [BIG_END_FIRST] = {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"},
    [COMPRESSED] = {"CompressedData"},
    [HEADER_SIZE] = {"HeaderSize"},
    [DATA_FILE] = {"ElementDataFile"},
};

typedef struct header {
    ct_arena arena;
    ct_text text;
    size_t length;                 /* of the lines taken so far */
    const char *values[KEY_COUNT]; /* NULL where absent */
} header;

static bool probe(const ct_opening *opening) {
    const uint8_t *bytes = opening->reader->unread.bytes;
    if (!bytes)
        return false;
    size_t length = strnlen((const char *)bytes, opening->reader->unread.size);
    return (length >= 10 && memcmp(bytes, "ObjectType", 10) == 0) ||
           (length >= 5 && memcmp(bytes, "NDims", 5) == 0) || memmem(bytes, length, "\nNDims", 6);
}

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t\r", text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static key find_key(const char *name) {
    for (key k = 0; k < KEY_COUNT; k++)
        for (size_t i = 0; i < CT_COUNT(KEY_NAMES[k]) && KEY_NAMES[k][i]; i++)
            if (strcmp(name, KEY_NAMES[k][i]) == 0)
                return k;
    return KEY_COUNT;
}

static ctpipe_status take_line(header *h, char *line, ctpipe_error *error) {
    char *name = trim(line), *name_end = name + strcspn(name, " \t=:");
    char *separator = name_end + strspn(name_end, " \t");
    bool has_value = *separator == '=' || *separator == ':';
    *name_end = '\0';
    key k = find_key(name);
    if (k == KEY_COUNT)
        return CTPIPE_OK;
    if (!has_value)
        return refuse(error, "its %s line has no =", KEY_NAMES[k][0]);
    const char *value = trim(separator + 1);
    if (h->values[k] && !ct_same_word(h->values[k], value))
        return refuse(error, "it gives %s twice, as \"%s\" and \"%s\"", KEY_NAMES[k][0],
                      h->values[k], value);
    h->values[k] = ct_arena_copy(&h->arena, value, strlen(value), error);
    return h->values[k] ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

/* Reads on until there is a whole line after those taken; `end` is NULL if there is none. */
static ctpipe_status find_line_end(ct_reader *reader, header *h, char **end, ctpipe_error *error) {
    for (size_t got = CHUNK;;) {
        size_t left = h->text.length - h->length;
        *end = left > 0 ? memchr(h->text.data + h->length, '\n', left) : NULL;
        if (*end || h->text.length >= HEADER_LIMIT)
            return CTPIPE_OK;
        if (got == 0) {
            *end = left > 0 ? h->text.data + h->text.length : NULL;
            return CTPIPE_OK;
        }
        char chunk[CHUNK];
        CT_TRY(ct_reader_read(reader, chunk, sizeof chunk, &got, error));
        ct_text_append(&h->text, chunk, got);
        if (h->text.failed)
            return ct_fail_memory(error);
    }
}

static ctpipe_status read_header(ct_reader *reader, header *h, ctpipe_error *error) {
    while (!h->values[DATA_FILE]) {
        char *end;
        CT_TRY(find_line_end(reader, h, &end, error));
        if (!end)
            return refuse(error, "%s: its header %s before ElementDataFile", reader->facts.path,
                          h->text.length < HEADER_LIMIT ? "is cut short"
                                                        : "passes the limit of 1 MiB");
        *end = '\0';
        if (take_line(h, h->text.data + h->length, error) != CTPIPE_OK)
            return ct_blame(error, "%s", reader->facts.path);
        h->length = CT_MIN((size_t)(end + 1 - h->text.data), h->text.length);
    }
    return CTPIPE_OK;
}

/* Leaves `numbers` alone if the key is absent. */
static ctpipe_status get_numbers(const header *h, key k, int count, double *numbers,
                                 ctpipe_error *error) {
    const char *rest = h->values[k];
    if (!rest)
        return CTPIPE_OK;
    bool valid = true;
    for (int i = 0; i < count && valid; i++) {
        char word[64] = "";
        size_t length = strcspn(rest, " \t");
        memcpy(word, rest, length < sizeof word ? length : 0);
        valid = ct_parse_number(word, &numbers[i]);
        rest += length + strspn(rest + length, " \t");
    }
    if (!valid || *rest)
        return refuse(error, "its %s should be %d number%s, not \"%s\"", KEY_NAMES[k][0], count,
                      count == 1 ? "" : "s", h->values[k]);
    return CTPIPE_OK;
}

static ctpipe_status get_whole(const header *h, key k, int count, double min, int64_t *numbers,
                               ctpipe_error *error) {
    double parsed[MAX_RANK] = {0};
    CT_TRY(get_numbers(h, k, count, parsed, error));
    for (int i = 0; i < count && h->values[k]; i++) {
        if (parsed[i] < min || parsed[i] > 0x1p53 || parsed[i] != floor(parsed[i]))
            return refuse(error, "its %s cannot be \"%s\"", KEY_NAMES[k][0], h->values[k]);
        numbers[i] = (int64_t)parsed[i];
    }
    return CTPIPE_OK;
}

static ctpipe_status get_flag(const header *h, key k, bool *flag, ctpipe_error *error) {
    const char *value = h->values[k];
    if (!value)
        return CTPIPE_OK;
    *flag = ct_same_word(value, "true") || strcmp(value, "1") == 0;
    if (!*flag && !ct_same_word(value, "false") && strcmp(value, "0") != 0)
        return refuse(error, "its %s should be True or False, not \"%s\"", KEY_NAMES[k][0], value);
    return CTPIPE_OK;
}

/* ---- What it means ---- */

static ctpipe_status refuse_unsupported(const header *h, ctpipe_error *error) {
    const char *const *values = h->values;
    if (values[OBJECT_TYPE] && !ct_same_word(values[OBJECT_TYPE], "Image"))
        return refuse(error, "it holds a %s, not an image", values[OBJECT_TYPE]);
    static const key REQUIRED[] = {RANK, SIZE, TYPE};
    for (size_t i = 0; i < CT_COUNT(REQUIRED); i++)
        if (!values[REQUIRED[i]])
            return refuse(error, "its header has no %s", KEY_NAMES[REQUIRED[i]][0]);
    bool binary = true;
    CT_TRY(get_flag(h, BINARY, &binary, error));
    if (!binary)
        return refuse(error, "voxels as text (BinaryData = False) are not supported");
    const char *data = values[DATA_FILE];
    if (strcmp(data, "LIST") == 0 || strncmp(data, "LIST ", 5) == 0 ||
        (strchr(data, '%') && strchr(data, ' ') && strchr("0123456789", data[strlen(data) - 1])))
        return refuse(error, "voxels in a file for each slice are not supported");
    return CTPIPE_OK;
}

static bool only_repeats(const header *h, key k, key other) {
    return !h->values[k] || (h->values[other] && strcmp(h->values[k], h->values[other]) == 0);
}

/* ITK 5 passes over these keys, so either reading of such a file would surprise someone. */
static ctpipe_status refuse_ambiguous(const header *h, ctpipe_error *error) {
    const char *const *values = h->values;
    if (!only_repeats(h, ELEMENT_ORIGIN, ORIGIN) ||
        !only_repeats(h, ELEMENT_DIRECTIONS, DIRECTIONS))
        return refuse(error, "an ElementOrigin or ElementDirection of its own is not supported");
    if (values[UNITS] && strcmp(values[UNITS], "mm") != 0 && strcmp(values[UNITS], "?") != 0)
        return refuse(error, "DistanceUnits other than mm are not supported");
    double slope = 1, intercept = 0;
    CT_TRY(get_numbers(h, SLOPE, 1, &slope, error));
    CT_TRY(get_numbers(h, INTERCEPT, 1, &intercept, error));
    if (slope != 1 || intercept != 0)
        return refuse(error, "scaling by ElementToIntensityFunction is not supported");
    return CTPIPE_OK;
}

static ctpipe_status parse_grid(const header *h, ct_scan *scan, ctpipe_error *error) {
    int64_t rank = 0, size[MAX_RANK] = {1, 1, 1, 1};
    CT_TRY(get_whole(h, RANK, 1, 1, &rank, error));
    if (rank < 2 || rank > MAX_RANK)
        return refuse(error, "NDims = %s is not supported; it must be 2, 3 or 4", h->values[RANK]);
    int n = (int)rank;
    double spacing[MAX_RANK] = {1, 1, 1, 1}, origin[MAX_RANK] = {0}, matrix[MAX_RANK * MAX_RANK];
    CT_TRY(get_whole(h, SIZE, n, 1, size, error));
    CT_TRY(get_numbers(h, h->values[SPACING] ? SPACING : ELEMENT_SIZE, n, spacing, error));
    CT_TRY(get_numbers(h, h->values[IMAGE_POSITION] ? IMAGE_POSITION : ORIGIN, n, origin, error));
    CT_TRY(get_numbers(h, DIRECTIONS, n * n, matrix, error));

    ctpipe_grid *grid = &scan->grid;
    for (int axis = 0; axis < 3; axis++) {
        for (int row = 0; row < 3; row++) {
            bool given = h->values[DIRECTIONS] && axis < n && row < n;
            double step = (given ? matrix[axis * n + row] : axis == row) * spacing[axis];
            /* LPS to RAS; adding to or subtracting from 0 gives no -0. */
            grid->affine[row][axis] = row < 2 ? 0 - step : 0 + step;
            grid->affine[row][3] = row < 2 ? 0 - origin[row] : 0 + origin[row];
        }
        grid->size[axis] = size[axis];
        grid->spacing[axis] = ct_block_spacing(grid, axis, fabs(spacing[axis]));
    }
    grid->space_code = h->values[DIRECTIONS] ? 1 : 0;
    scan->frames = size[3];
    return CTPIPE_OK;
}

static ctpipe_status parse_encoding(const header *h, ct_encoding *encoding, ctpipe_error *error) {
    static const struct {
        const char *name;
        ct_stored_type type;
    } TYPES[] = {
        {"MET_UCHAR", CT_STORED_UINT8},       {"MET_CHAR", CT_STORED_INT8},
        {"MET_USHORT", CT_STORED_UINT16},     {"MET_SHORT", CT_STORED_INT16},
        {"MET_UINT", CT_STORED_UINT32},       {"MET_INT", CT_STORED_INT32},
        {"MET_ULONG", CT_STORED_UINT32},      {"MET_LONG", CT_STORED_INT32},
        {"MET_ULONG_LONG", CT_STORED_UINT64}, {"MET_LONG_LONG", CT_STORED_INT64},
        {"MET_FLOAT", CT_STORED_FLOAT32},     {"MET_DOUBLE", CT_STORED_FLOAT64},
        {"MET_UCHAR_ARRAY", CT_STORED_UINT8},
    };
    size_t i = 0;
    while (i < CT_COUNT(TYPES) && strcmp(TYPES[i].name, h->values[TYPE]) != 0)
        i++;
    if (i == CT_COUNT(TYPES))
        return refuse(error, "ElementType = %s is not supported", h->values[TYPE]);

    bool big_endian = false;
    int64_t channels = 1;
    CT_TRY(get_flag(h, BIG_END_FIRST, &big_endian, error));
    CT_TRY(get_whole(h, CHANNELS, 1, 1, &channels, error));
    *encoding = (ct_encoding){TYPES[i].type, big_endian != CT_HOST_IS_BIG_ENDIAN, 1, 0};
    if (encoding->type == CT_STORED_UINT8 && (channels == 3 || channels == 4))
        encoding->type = channels == 3 ? CT_STORED_RGB24 : CT_STORED_RGBA32;
    else if (channels != 1)
        return refuse(error, "%s channels of %s are not supported; only 3 or 4 of MET_UCHAR are",
                      h->values[CHANNELS], h->values[TYPE]);
    return CTPIPE_OK;
}

static bool data_is_local(const header *h) {
    return ct_same_word(h->values[DATA_FILE], "LOCAL");
}

static ctpipe_status parse_storage(const header *h, ct_block *block, ctpipe_error *error) {
    bool compressed = false;
    int64_t start = 0, own_length = data_is_local(h) ? (int64_t)h->length : 0;
    CT_TRY(get_flag(h, COMPRESSED, &compressed, error));
    CT_TRY(get_whole(h, HEADER_SIZE, 1, -1, &start, error));
    if (start == -1 && compressed)
        return refuse(error, "HeaderSize = -1 with compressed data is not supported");
    if (start > 0 && start < own_length)
        return refuse(error, "its HeaderSize puts the voxels inside the header");
    block->packing = compressed ? CT_PACKING_ZLIB : CT_PACKING_NONE;
    block->start = CT_MAX(start, own_length);
    block->offset = start == -1 ? CT_BLOCK_AT_END : 0;
    return CTPIPE_OK;
}

static ctpipe_status parse_header(const header *h, ct_block *block, ct_scan *scan,
                                  ctpipe_error *error) {
    CT_TRY(refuse_unsupported(h, error));
    CT_TRY(refuse_ambiguous(h, error));
    CT_TRY(parse_grid(h, scan, error));
    CT_TRY(parse_encoding(h, &block->encoding, error));
    return parse_storage(h, block, error);
}

static ctpipe_status warn_of_gaps(const header *h, const ct_scan *scan, ctpipe_error *error) {
    if (!h->values[DIRECTIONS])
        CT_TRY(ct_warn(scan->warnings, error, "no_orientation",
                       "%s: it has no TransformMatrix, so it is taken as LPS, as ITK does",
                       scan->path));
    if (!h->values[SPACING] && !h->values[ELEMENT_SIZE])
        CT_TRY(ct_warn(scan->warnings, error, "bad_spacing",
                       "%s: it has no ElementSpacing, which is taken as 1 mm", scan->path));
    return CTPIPE_OK;
}

static ctpipe_status open_header(header *h, ct_reader *reader, ct_scan *scan, ctpipe_error *error) {
    ct_block block = {0};
    CT_TRY(read_header(reader, h, error));
    if (parse_header(h, &block, scan, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    CT_TRY(ct_block_add_files(scan, reader, data_is_local(h) ? NULL : h->values[DATA_FILE],
                              KEY_NAMES[DATA_FILE][0], error));
    CT_TRY(ct_block_plan(&block, scan, error));
    return warn_of_gaps(h, scan, error);
}

static ctpipe_status open_metaimage(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    header h = {0};
    ctpipe_status status = open_header(&h, opening->reader, scan, error);
    ct_text_free(&h.text);
    ct_arena_free(&h.arena);
    return status;
}

const ct_format ct_metaimage_format = {
    .name = "MetaImage",
    .extensions = {".mhd", ".mha"},
    .probe = probe,
    .open = open_metaimage,
    .read = ct_block_read,
    .read_on_device = ct_block_read_on_device,
};
