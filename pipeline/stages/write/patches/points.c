#include "pipeline/stages/write/patches/points.h"

#include "core/base/letter_case.h"
#include "io/file/csv_reader.h"
#include "io/file/digest.h"
#include "io/file/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_POINTS_BYTES (256 * CT_MIB)
#define MAX_MILLIMETRES 1e6
enum { MAX_COLUMNS = 500 };

typedef struct reading {
    ct_arena *arena;
    const char *const *names;
    ct_points *points;
    ct_csv_cursor cursor;
    ct_csv_row row; /* the one that was read last */
    ctpipe_error *error;
} reading;

static const char *cell_at(const char *cells, int column) {
    while (column-- > 0)
        cells = ct_csv_next_cell(cells);
    return cells;
}

static int filled_width(const ct_csv_row *row) {
    int width = 0;
    const char *cell = row->cells.data;
    for (int column = 0; column < row->count; column++, cell = ct_csv_next_cell(cell))
        width = *cell ? column + 1 : width;
    return width;
}

#define refuse(self, format, ...)                                                                  \
    ct_fail((self)->error, CTPIPE_ERROR_USAGE, "%s:%d: " format, (self)->points->path,             \
            (self)->row.line, __VA_ARGS__)

/* A copy of the row with exactly the header's width: spreadsheets drop or add empty cells at the
 * end. */
static const char *keep_row(const reading *self, size_t *size) {
    int width = self->points->width, given = CT_MIN(self->row.count, width);
    size_t length = (size_t)(cell_at(self->row.cells.data, given) - self->row.cells.data);
    *size = length + (size_t)(width - given);
    char *cells = ct_arena_alloc(self->arena, *size, 1, self->error);
    return cells ? memcpy(cells, self->row.cells.data, length) : NULL;
}

static ctpipe_status read_header(reading *self, const char *text) {
    ct_points *points = self->points;
    const char *const *names = self->names;
    CT_TRY(ct_csv_find_header(text, names, CT_POINT_KEYS, &self->cursor, &self->row, self->error));
    if (self->row.count == 0)
        return ct_fail(
            self->error, CTPIPE_ERROR_USAGE,
            "%s:1: no header has the columns `%s`, `%s`, `%s` and `%s`; give the file's "
            "own names, as in columns: {case: seriesuid, x: coordX, y: coordY, z: coordZ}",
            points->path, names[CT_POINT_CASE], names[0], names[1], names[2]);
    if ((points->width = filled_width(&self->row)) > MAX_COLUMNS)
        return refuse(self, "the header is past the limit of %d columns", MAX_COLUMNS);
    for (int key = 0; key < CT_POINT_KEYS; key++) {
        points->keys[key] = ct_csv_find_cell(&self->row, names[key], 0);
        if (ct_csv_find_cell(&self->row, names[key], points->keys[key] + 1) >= 0)
            return refuse(self, "the header has two columns named `%s`", names[key]);
    }
    points->header = keep_row(self, &points->header_size);
    return points->header ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

/* Spreadsheets separate with semicolons where the comma is the decimal mark. */
static bool parse_coordinate(const char *cell, char separator, double *number) {
    char copy[64];
    if (strlen(cell) >= sizeof copy)
        return false;
    char *comma = strchr(memcpy(copy, cell, strlen(cell) + 1), ',');
    if (comma && separator == ';')
        *comma = '.';
    return ct_parse_number(copy, number) && fabs(*number) <= MAX_MILLIMETRES;
}

static ctpipe_status add_point(reading *self) {
    ct_points *points = self->points;
    if (filled_width(&self->row) > points->width)
        return refuse(self,
                      "the row has more cells than the header's %d; use decimal points, and put a "
                      "cell that holds the separator in quotes",
                      points->width);
    ct_point point = {.line = self->row.line};
    point.cells = keep_row(self, &point.size);
    ct_point *items =
        ct_arena_grow(self->arena, points->items, points->count, sizeof point, self->error);
    if (!point.cells || !items)
        return CTPIPE_ERROR_MEMORY;
    for (int key = 0; key < CT_POINT_KEYS; key++) {
        const char *cell = cell_at(point.cells, points->keys[key]);
        if (!*cell)
            return refuse(self, "the row has no `%s`; fill it in or remove the row",
                          self->names[key]);
        if (key == CT_POINT_CASE)
            point.case_name = cell;
        else if (!parse_coordinate(cell, self->cursor.separator, &point.position[key]))
            return refuse(
                self, "`%s` is \"%.80s\"; it takes mm in plain digits and signs, such as -128.7",
                self->names[key], cell);
    }
    items[points->count++] = point;
    points->items = items;
    return CTPIPE_OK;
}

/* Tables that were joined into one repeat their header. */
static bool is_header_again(const reading *self) {
    const ct_points *points = self->points;
    const char *cell = self->row.cells.data, *name = points->header;
    if (filled_width(&self->row) != points->width)
        return false;
    for (int column = 0; column < points->width; column++) {
        if (!ct_same_word(cell, name))
            return false;
        cell = ct_csv_next_cell(cell);
        name = ct_csv_next_cell(name);
    }
    return true;
}

static ctpipe_status read_table(reading *self, const char *text) {
    CT_TRY(read_header(self, text));
    while (*self->cursor.at) {
        CT_TRY(ct_csv_read_row(&self->cursor, &self->row, self->error));
        if (self->row.fault)
            return refuse(self, "%s", self->row.fault);
        if (filled_width(&self->row) > 0 && !is_header_again(self))
            CT_TRY(add_point(self));
    }
    return CTPIPE_OK;
}

static int by_case_and_line(const void *left, const void *right) {
    const ct_point *a = left, *b = right;
    int order = strcmp(a->case_name, b->case_name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

ctpipe_status ct_points_load(ct_arena *arena, const char *path,
                             const char *const names[CT_POINT_KEYS], ct_warnings *warnings,
                             ct_points *points, ctpipe_error *error) {
    *points = (ct_points){.path = path};
    reading self = {arena, names, points, .error = error};
    ct_arena scratch = {0};
    char *text = NULL;
    ctpipe_status status =
        ct_text_file_read(&scratch, path, MAX_POINTS_BYTES, warnings, &text, error);
    if (status == CTPIPE_OK)
        status = read_table(&self, text);
    ct_text_free(&self.row.cells);
    ct_arena_free(&scratch);
    if (points->count > 0)
        qsort(points->items, points->count, sizeof *points->items, by_case_and_line);
    return status;
}

ct_points ct_points_of_case(const ct_points *points, const char *case_name) {
    size_t first = 0;
    for (size_t end = points->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (strcmp(points->items[middle].case_name, case_name) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    ct_points own = *points;
    own.items = first < points->count ? &points->items[first] : NULL;
    for (own.count = 0; first + own.count < points->count; own.count++)
        if (strcmp(points->items[first + own.count].case_name, case_name) != 0)
            break;
    return own;
}

ctpipe_status ct_points_checksum(const ct_points *points, ct_checksum *checksum,
                                 ctpipe_error *error) {
    ct_digest *digest = ct_digest_new(false, error);
    if (!digest)
        return CTPIPE_ERROR_MEMORY;
    ct_digest_add(digest, points->header, points->header_size);
    for (size_t i = 0; i < points->count; i++)
        ct_digest_add(digest, points->items[i].cells, points->items[i].size);
    *checksum = ct_digest_result(digest);
    ct_free(digest);
    return CTPIPE_OK;
}
