#include "pipeline/inputs/manifest.h"

#include "core/base/letter_case.h"
#include "core/exec/exec.h"
#include "io/file/csv_reader.h"
#include "io/file/path.h"
#include "io/file/text_file.h"
#include "pipeline/config/channels.h"
#include "pipeline/config/parameters/values.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_MANIFEST_BYTES (64 * CT_MIB)

enum { IMAGE, CASE, LABELS, SPACING, SERIES, LABELS_SERIES, ACQUISITION, ENCODING, COLUMN_COUNT };
static const char *const column_names[COLUMN_COUNT] = {"image",
                                                       "case",
                                                       "labels",
                                                       "image:spacing",
                                                       "image:series",
                                                       "labels:series",
                                                       "image:acquisition",
                                                       "row:encoding"};
#define CHANNEL_PREFIX "channel:"
#define SERIES_SUFFIX ":series"

typedef struct header {
    int columns[COLUMN_COUNT]; /* -1 for one that is missing */
    int width;
    const char *repeated; /* a column that is there twice */
} header;

typedef struct reading {
    ct_arena *arena;
    const char *path;
    ct_warnings *warnings;
    ctpipe_error *error;
    ct_csv_cursor cursor;
    ct_csv_row row;          /* the one that was read last */
    bool is_percent_encoded; /* that row */
    header names;
    int channel_columns[CT_MAX_CHANNELS], series_columns[CT_MAX_CHANNELS]; /* -1 if missing */
} reading;

/* ---- The header ---- */

static header as_header(const ct_csv_row *row) {
    header found = {.width = row->count};
    for (int column = 0; column < COLUMN_COUNT; column++) {
        found.columns[column] = -1;
        const char *cell = row->cells.data;
        for (int index = 0; index < row->count; index++, cell = ct_csv_next_cell(cell)) {
            if (!ct_same_word(cell, column_names[column]))
                continue;
            if (found.columns[column] >= 0)
                found.repeated = column_names[column];
            found.columns[column] = index;
        }
    }
    return found;
}

/* Passes over a title, and leaves the cursor after the header. */
static ctpipe_status find_header(reading *self, const char *text) {
    CT_TRY(
        ct_csv_find_header(text, &column_names[IMAGE], 1, &self->cursor, &self->row, self->error));
    self->names = as_header(&self->row);
    if (self->names.width == 0)
        return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                       "%s:1: no column is named `image`; a manifest starts with a header such as "
                       "\"case,image,labels\"",
                       self->path);
    if (self->names.repeated)
        return ct_fail(self->error, CTPIPE_ERROR_USAGE, "%s: the header has two columns named `%s`",
                       self->path, self->names.repeated);
    return CTPIPE_OK;
}

/* What follows "channel:" in a cell, or NULL. */
static const char *after_prefix(const char *cell) {
    if (!ct_same_start(cell, CHANNEL_PREFIX, strlen(CHANNEL_PREFIX)))
        return NULL;
    cell += strlen(CHANNEL_PREFIX);
    return cell + strspn(cell, " ");
}

/* The NAME of a cell channel:NAME, or NULL. */
static const char *channel_of(const char *cell) {
    const char *name = after_prefix(cell);
    return name && !ct_ends_with(name, SERIES_SUFFIX) ? name : NULL;
}

static ctpipe_status find_series_columns(reading *self, const ct_manifest *manifest) {
    const char *cell = self->row.cells.data;
    for (int index = 0; index < self->names.width; index++, cell = ct_csv_next_cell(cell)) {
        const char *name = after_prefix(cell);
        if (!name || channel_of(cell))
            continue;
        size_t length = strlen(name) - strlen(SERIES_SUFFIX);
        int k = 0;
        while (k < manifest->channel_count && !(strlen(manifest->channels[k]) == length &&
                                                ct_same_start(name, manifest->channels[k], length)))
            k++;
        if (k == manifest->channel_count)
            return ct_fail(self->error, CTPIPE_ERROR_USAGE,
                           "%s: the column `%.80s` needs a column `channel:%.*s` with the folder",
                           self->path, cell, (int)length, name);
        self->series_columns[k] = index;
    }
    return CTPIPE_OK;
}

static ctpipe_status find_channels(reading *self, ct_manifest *manifest) {
    ct_channel_names names = CT_IMAGE_ALONE;
    manifest->channels =
        ct_arena_alloc(self->arena, CT_MAX_CHANNELS, sizeof *manifest->channels, self->error);
    if (!manifest->channels)
        return ct_fail_memory(self->error);
    const char *cell = self->row.cells.data;
    for (int index = 0; index < self->names.width; index++, cell = ct_csv_next_cell(cell)) {
        const char *name = channel_of(cell);
        if (!name)
            continue;
        if (ct_channel_add(&names, name, self->error) != CTPIPE_OK)
            return ct_blame(self->error, "%s: the column `%.80s`", self->path, cell);
        if (!(name = ct_arena_copy(self->arena, name, strlen(name), self->error)))
            return CTPIPE_ERROR_MEMORY;
        self->channel_columns[manifest->channel_count] = index;
        self->series_columns[manifest->channel_count] = -1;
        manifest->channels[manifest->channel_count++] = name;
    }
    return find_series_columns(self, manifest);
}

/* Whether the row has the header's channels in the header's columns, and no others. */
static bool has_same_channels(const reading *self, const ct_manifest *manifest) {
    int seen = 0;
    const char *cell = self->row.cells.data;
    for (int index = 0; index < self->row.count; index++, cell = ct_csv_next_cell(cell)) {
        if (!channel_of(cell))
            continue;
        if (seen == manifest->channel_count || self->channel_columns[seen] != index ||
            !ct_same_word(channel_of(cell), manifest->channels[seen]))
            return false;
        seen++;
    }
    return seen == manifest->channel_count;
}

/* ---- The rows ---- */

static ctpipe_status refuse_row(const reading *self, const char *fault) {
    return ct_fail(self->error, CTPIPE_ERROR_USAGE, "%s:%d: %s", self->path, self->row.line, fault);
}

static bool has_text_from(const ct_csv_row *row, int first) {
    const char *cell = row->cells.data;
    for (int index = 0; index < row->count; index++, cell = ct_csv_next_cell(cell))
        if (index >= first && *cell)
            return true;
    return false;
}

/* %3D becomes =. A % that starts no such code stays, as in a browser. */
static void decode_percent(char *text) {
    char *out = text;
    for (const char *at = text; *at; at++) {
        bool is_code = *at == '%' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2;
        long byte = is_code ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : 0;
        *out++ = (char)(byte ? byte : *at);
        at += byte ? 2 : 0;
    }
    *out = '\0';
}

/* Copies the row's cell at `index`, and leaves `text` alone if it is empty or missing. */
static ctpipe_status keep_cell(const reading *self, int index, char **text) {
    if (index < 0 || index >= self->row.count)
        return CTPIPE_OK;
    const char *cell = self->row.cells.data;
    while (index-- > 0)
        cell = ct_csv_next_cell(cell);
    if (!*cell)
        return CTPIPE_OK;
    if (strchr(cell, '\n'))
        return refuse_row(self,
                          "a name or path runs over several lines; is a closing quote missing?");
    *text = ct_arena_copy(self->arena, cell, strlen(cell), self->error);
    if (*text && self->is_percent_encoded)
        decode_percent(*text);
    return *text ? CTPIPE_OK : ct_failure(self->error);
}

/* A case's name becomes a file's, where a tab or an escape would upset shells and terminals. */
static ctpipe_status replace_control_characters(const reading *self, char *name) {
    char *out = name;
    bool has_any = false;
    for (const unsigned char *at = (unsigned char *)name; *at; at++) {
        bool is_c1 = at[0] == 0xc2 && at[1] < 0xa0;
        bool is_control = *at < 0x20 || *at == 0x7f || is_c1;
        *out++ = (char)(is_control ? '_' : *at);
        at += is_c1;
        has_any |= is_control;
    }
    *out = '\0';
    if (!has_any)
        return CTPIPE_OK;
    return ct_warn(self->warnings, self->error, "case_renamed",
                   "%s:%d: the case is named \"%s\", with _ for each tab or other control "
                   "character in its cell",
                   self->path, self->row.line, name);
}

/* Takes "0.8 0.8 2.5", "[0.8, 0.8, 2.5]", "0.8x0.8x2.5", or one number for all three axes. */
static ctpipe_status read_spacing(const reading *self, char *cell, double spacing[3]) {
    int count = 0;
    bool is_valid = true;
    char *rest = NULL;
    for (char *word; is_valid && (word = strtok_r(count ? NULL : cell, " ,;x\\[]()", &rest));
         count++)
        is_valid = count < 3 && ct_parse_number(word, &spacing[count]) && spacing[count] > 0 &&
                   spacing[count] <= CT_MAX_SPACING;
    if (!is_valid || (count != 1 && count != 3))
        return refuse_row(self,
                          "`image:spacing` takes three numbers above 0, in mm and with decimal "
                          "points, as in 0.8 0.8 2.5");
    if (count == 1)
        spacing[1] = spacing[2] = spacing[0];
    return CTPIPE_OK;
}

static ctpipe_status read_acquisition(const reading *self, const char *cell, int32_t *acquisition) {
    double number;
    if (!ct_parse_number(cell, &number) || number < 1 || number > INT32_MAX ||
        number != (int32_t)number)
        return refuse_row(
            self, "`image:acquisition` takes a whole number from 1, as `ctpipe list` gives it");
    *acquisition = (int32_t)number;
    return CTPIPE_OK;
}

static ctpipe_status keep_all_cells(const reading *self, const ct_text *cells, int count,
                                    ct_manifest_row *row) {
    row->cell_count = count;
    row->cells = ct_arena_copy(self->arena, cells->data, cells->length, self->error);
    if (!row->cells)
        return CTPIPE_ERROR_MEMORY;
    /* Decoding shortens a cell, so each is copied again, to where the one before it now ends. */
    char *out = (char *)row->cells;
    const char *cell = cells->data;
    for (int i = 0; self->is_percent_encoded && i < count; i++, cell = ct_csv_next_cell(cell)) {
        memcpy(out, cell, strlen(cell) + 1);
        decode_percent(out);
        out += strlen(out) + 1;
    }
    return CTPIPE_OK;
}

static ctpipe_status keep_cells(const reading *self, const int *columns, int count,
                                const char ***cells) {
    if (!(*cells = ct_arena_alloc(self->arena, (size_t)count, sizeof **cells, self->error)))
        return CTPIPE_ERROR_MEMORY;
    for (int i = 0; i < count; i++) {
        char *cell = NULL;
        CT_TRY(keep_cell(self, columns[i], &cell));
        (*cells)[i] = cell;
    }
    return CTPIPE_OK;
}

static ctpipe_status read_encoding(reading *self) {
    char *cell = NULL;
    CT_TRY(keep_cell(self, self->names.columns[ENCODING], &cell));
    self->is_percent_encoded = cell != NULL;
    if (cell && !ct_same_word(cell, "percent"))
        return refuse_row(self, "`row:encoding` is either empty or `percent`");
    return CTPIPE_OK;
}

static ctpipe_status add_row(reading *self, ct_manifest *manifest) {
    CT_TRY(read_encoding(self));
    if (has_text_from(&self->row, self->names.width))
        return refuse_row(self, "the row has more cells than the header; put a cell that holds "
                                "the separator in quotes");
    char *cells[COLUMN_COUNT] = {0};
    for (int column = 0; column < COLUMN_COUNT; column++)
        CT_TRY(keep_cell(self, self->names.columns[column], &cells[column]));
    if (!cells[IMAGE])
        return refuse_row(self, "the row has no `image`; fill it in or remove the row");
    if (cells[CASE])
        CT_TRY(replace_control_characters(self, cells[CASE]));
    ct_manifest_row *rows =
        ct_arena_grow(self->arena, manifest->rows, manifest->row_count, sizeof *rows, self->error);
    if (!rows)
        return ct_failure(self->error);
    rows[manifest->row_count++] = (ct_manifest_row){.image = cells[IMAGE],
                                                    .name = cells[CASE],
                                                    .labels = cells[LABELS],
                                                    .series = cells[SERIES],
                                                    .labels_series = cells[LABELS_SERIES],
                                                    .line = self->row.line};
    manifest->rows = rows;
    ct_manifest_row *added = &rows[manifest->row_count - 1];
    CT_TRY(keep_all_cells(self, &self->row.cells, self->row.count, added));
    if (cells[ACQUISITION])
        CT_TRY(read_acquisition(self, cells[ACQUISITION], &added->acquisition));
    if (cells[SPACING])
        CT_TRY(read_spacing(self, cells[SPACING], added->spacing));
    CT_TRY(keep_cells(self, self->channel_columns, manifest->channel_count, &added->channels));
    return keep_cells(self, self->series_columns, manifest->channel_count, &added->channel_series);
}

static ctpipe_status read_rows(reading *self, ct_manifest *manifest) {
    while (*self->cursor.at) {
        CT_TRY(ct_csv_read_row(&self->cursor, &self->row, self->error));
        if (self->row.fault)
            return refuse_row(self, self->row.fault);
        /* Manifests that were joined into one repeat their header. */
        header again = as_header(&self->row);
        bool is_header = memcmp(again.columns, self->names.columns, sizeof again.columns) == 0;
        if (is_header && has_same_channels(self, manifest))
            continue;
        if (is_header ||
            (again.columns[IMAGE] >= 0 && (again.columns[CASE] >= 0 || again.columns[LABELS] >= 0)))
            return refuse_row(self, "this is a second header, with other columns than the first");
        if (has_text_from(&self->row, 0))
            CT_TRY(add_row(self, manifest));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_manifest_load(ct_arena *arena, const char *path, ct_warnings *warnings,
                               ct_manifest *manifest, ctpipe_error *error) {
    char *text = NULL;
    CT_TRY(ct_text_file_read(arena, path, MAX_MANIFEST_BYTES, warnings, &text, error));
    *manifest = (ct_manifest){.path = path, .folder = ct_path_folder(arena, path, error)};
    if (!manifest->folder)
        return CTPIPE_ERROR_MEMORY;
    reading self = {.arena = arena, .path = path, .warnings = warnings, .error = error};
    ctpipe_status status = find_header(&self, text);
    if (status == CTPIPE_OK)
        status = find_channels(&self, manifest);
    if (status == CTPIPE_OK)
        status = keep_all_cells(&self, &self.row.cells, self.names.width, &manifest->header);
    if (status == CTPIPE_OK)
        status = read_rows(&self, manifest);
    ct_text_free(&self.row.cells);
    return status;
}

const char *ct_manifest_cell(const ct_manifest_row *row, int column) {
    if (column >= row->cell_count)
        return "";
    const char *cell = row->cells;
    while (column-- > 0)
        cell = ct_csv_next_cell(cell);
    return cell;
}

int ct_manifest_column(const ct_manifest *manifest, const char *name) {
    const char *cell = manifest->header.cells;
    for (int column = 0; column < manifest->header.cell_count;
         column++, cell = ct_csv_next_cell(cell))
        if (ct_same_word(cell, name))
            return column;
    return -1;
}

char *ct_manifest_path(ct_arena *arena, const char *folder, const char *cell_text,
                       ctpipe_error *error) {
    char *literal = ct_path_join(arena, folder, cell_text, error);
    if (!literal || !strpbrk(cell_text, "\\~") || access(literal, F_OK) == 0)
        return literal;
    char *path = ct_arena_copy(arena, cell_text, strlen(cell_text), error);
    if (!path)
        return NULL;
    for (char *backslash = path; (backslash = strchr(backslash, '\\'));)
        *backslash = '/';
    const char *rest = path, *home = ct_home_of(path, &rest);
    return ct_path_join(arena, home ? home : folder, rest, error);
}
