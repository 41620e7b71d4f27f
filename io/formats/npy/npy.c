#include "io/formats/npy/npy.h"

#include "core/base/text.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/formats/format.h"
#include "io/voxels/block.h"

#include <inttypes.h>
#include <stdio.h>

#define MAGIC "\x93NUMPY"
#define refuse(error, ...) ct_fail_input(error, CT_CAUSE_BAD_HEADER, __VA_ARGS__)

/* TEXT_LIMIT is NumPy's own. */
enum { MAGIC_SIZE = 6, ALIGNMENT = 64, TEXT_LIMIT = 10000, MAX_RANK = 8 };

static const struct {
    const char *code;
    ct_stored_type type;
} DTYPES[] = {
    {"u1", CT_STORED_UINT8},   {"i1", CT_STORED_INT8},    {"u2", CT_STORED_UINT16},
    {"i2", CT_STORED_INT16},   {"u4", CT_STORED_UINT32},  {"i4", CT_STORED_INT32},
    {"u8", CT_STORED_UINT64},  {"i8", CT_STORED_INT64},   {"f2", CT_STORED_FLOAT16},
    {"f4", CT_STORED_FLOAT32}, {"f8", CT_STORED_FLOAT64}, {"b1", CT_STORED_UINT8},
};

/* ---- Writing ---- */

size_t ct_npy_header(const ctpipe_grid *grid, ctpipe_type type, char bytes[CT_NPY_HEADER_LIMIT]) {
    return ct_npy_stack_header(grid, type, 0, bytes);
}

/* `skipped` is an axis to leave out, or -1. */
static size_t write_header(const ctpipe_grid *grid, int skipped, ctpipe_type type, int64_t count,
                           char bytes[CT_NPY_HEADER_LIMIT]) {
    char shape[96] = "";
    int length = count > 0 ? snprintf(shape, sizeof shape, "%" PRId64, count) : 0;
    for (int axis = 2; axis >= 0; axis--)
        if (axis != skipped)
            length += snprintf(shape + length, sizeof shape - (size_t)length, "%s%" PRId64,
                               length > 0 ? ", " : "", grid->size[axis]);
    const char *code = "u1";
    for (size_t i = 0; i < CT_COUNT(DTYPES) && type != CTPIPE_UINT8; i++)
        if (DTYPES[i].type == ct_stored_type_of(type))
            code = DTYPES[i].code;
    const char *order = code[1] == '1' ? "|" : CT_HOST_IS_BIG_ENDIAN ? ">" : "<";
    const char *channels = type == CTPIPE_RGB24 ? ", 3" : type == CTPIPE_RGBA32 ? ", 4" : "";

    const size_t start = MAGIC_SIZE + 4;
    size_t end = start + (size_t)snprintf(bytes + start, CT_NPY_HEADER_LIMIT - start,
                                          "{'descr': '%s%s', 'fortran_order': False, 'shape': "
                                          "(%s%s), }",
                                          order, code, shape, channels);
    size_t size = (end / ALIGNMENT + 1) * ALIGNMENT;
    memset(bytes + end, ' ', size - end);
    bytes[size - 1] = '\n';
    const uint8_t version_and_length[] = {1, 0, (uint8_t)(size - start), 0};
    memcpy(bytes, MAGIC, MAGIC_SIZE);
    memcpy(bytes + MAGIC_SIZE, version_and_length, sizeof version_and_length);
    return size;
}

size_t ct_npy_stack_header(const ctpipe_grid *grid, ctpipe_type type, int64_t count,
                           char bytes[CT_NPY_HEADER_LIMIT]) {
    return write_header(grid, -1, type, count, bytes);
}

size_t ct_npy_slice_header(const ctpipe_grid *grid, int axis, ctpipe_type type, int64_t count,
                           char bytes[CT_NPY_HEADER_LIMIT]) {
    return write_header(grid, axis, type, count, bytes);
}

/* ---- Reading ---- */

static bool has_magic(const ct_reader *reader) {
    return reader->unread.size >= MAGIC_SIZE &&
           memcmp(reader->unread.bytes, MAGIC, MAGIC_SIZE) == 0;
}

/* The name counts too, so that a damaged array is not blamed for being no scan. */
static bool probe(const ct_opening *opening) {
    return has_magic(opening->reader) || ct_ends_with(opening->source->path, ".npy");
}

static ctpipe_status read_text(ct_reader *reader, char text[TEXT_LIMIT + 1], int64_t *header_size,
                               ctpipe_error *error) {
    const char *path = reader->facts.path;
    if (!has_magic(reader))
        return refuse(error, "%s: not a .npy file", path);
    uint8_t start[MAGIC_SIZE + 2], length[4] = {0};
    CT_TRY(ct_reader_need(reader, start, sizeof start, "header", error));
    int version = start[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return refuse(error, "%s: .npy version %d is not supported", path, version);
    size_t length_size = version == 1 ? 2 : 4, size = 0;
    CT_TRY(ct_reader_need(reader, length, length_size, "header", error));
    for (int i = 0; i < 4; i++)
        size |= (size_t)length[i] << (8 * i);
    if (size > TEXT_LIMIT)
        return refuse(error, "%s: its header passes the limit of %d bytes", path, TEXT_LIMIT);
    CT_TRY(ct_reader_need(reader, text, size, "header", error));
    text[size] = '\0';
    *header_size = (int64_t)(sizeof start + length_size + size);
    return CTPIPE_OK;
}

/* Where the value of `key` starts in the text of a Python dict; "" if it has none. */
static const char *find_value(const char *text, const char *key) {
    const char *found = strstr(text, key);
    if (!found)
        return "";
    found += strlen(key);
    found += strspn(found, "'\" ");
    return *found == ':' ? found + 1 + strspn(found + 1, " ") : "";
}

static ctpipe_status parse_dtype(const char *value, ct_encoding *encoding, ctpipe_error *error) {
    if (strnlen(value, 5) == 5 && strchr("'\"", value[0]) && value[4] == value[0] &&
        strchr("<>|=", value[1]))
        for (size_t i = 0; i < CT_COUNT(DTYPES); i++)
            if (strncmp(value + 2, DTYPES[i].code, 2) == 0) {
                bool swapped = value[1] == (CT_HOST_IS_BIG_ENDIAN ? '<' : '>');
                *encoding = (ct_encoding){DTYPES[i].type, swapped, 1, 0};
                return CTPIPE_OK;
            }
    return refuse(error, "its dtype, %.*s, is not supported; save integers, floats or booleans",
                  (int)strcspn(value, ",}"), value);
}

static ctpipe_status parse_shape(const char *value, int64_t shape[MAX_RANK], int *rank,
                                 ctpipe_error *error) {
    *rank = 0;
    const char *at = *value == '(' ? value + 1 : "";
    for (at += strspn(at, " "); *at != ')'; at += strspn(at, "L, ")) {
        size_t digits = strspn(at, "0123456789");
        if (digits == 0 || digits > 18 || *rank == MAX_RANK)
            return refuse(error, "its header gives no usable shape");
        for (shape[*rank] = 0; digits > 0; digits--)
            shape[*rank] = shape[*rank] * 10 + (*at++ - '0');
        ++*rank;
    }
    return CTPIPE_OK;
}

static ctpipe_status parse_header(const char *text, ct_block *block, ct_scan *scan,
                                  ctpipe_error *error) {
    CT_TRY(parse_dtype(find_value(text, "descr"), &block->encoding, error));
    const char *order = find_value(text, "fortran_order"), *shape_text = find_value(text, "shape");
    scan->z_fastest = strncmp(order, "True", 4) == 0;
    if (!scan->z_fastest && strncmp(order, "False", 5) != 0)
        return refuse(error, "its header gives no fortran_order");
    int64_t shape[MAX_RANK];
    int first = 0, end;
    CT_TRY(parse_shape(shape_text, shape, &end, error));

    /* Networks leave axes of 1 for the batch and the channel. */
    while (end - first > 3 && shape[first] == 1)
        first++;
    bool may_be_colour = block->encoding.type == CT_STORED_UINT8 && !scan->z_fastest;
    if (end - first == 4 && may_be_colour && (shape[end - 1] == 3 || shape[end - 1] == 4))
        block->encoding.type = shape[--end] == 3 ? CT_STORED_RGB24 : CT_STORED_RGBA32;
    else if (end - first == 4 && shape[end - 1] == 1)
        end--;
    else if (end - first == 4 && shape[first] > 0)
        scan->frames = shape[first++];
    if (end - first < 2 || end - first > 3)
        return refuse(error, "its shape is %.*s), where (z, y, x) or (c, z, y, x) is needed",
                      (int)strcspn(shape_text, ")"), shape_text);
    int64_t size[3] = {shape[end - 1], shape[end - 2], end - first == 3 ? shape[first] : 1};
    scan->grid = ct_grid_make(size, (double[]){1, 1, 1});
    return CTPIPE_OK;
}

static ctpipe_status open_array(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    ct_reader *reader = opening->reader;
    char text[TEXT_LIMIT + 1];
    ct_block block = {0};
    CT_TRY(read_text(reader, text, &block.start, error));
    if (parse_header(text, &block, scan, error) != CTPIPE_OK)
        return ct_blame(error, "%s", scan->path);
    CT_TRY(ct_block_add_file(scan, &reader->facts, error));
    return ct_block_plan(&block, scan, error);
}

const ct_format ct_npy_format = {
    .name = "NumPy",
    .extensions = {".npy"},
    .is_array = true,
    .probe = probe,
    .open = open_array,
    .read = ct_block_read,
    .read_on_device = ct_block_read_on_device,
};
