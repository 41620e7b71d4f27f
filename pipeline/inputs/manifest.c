#include "pipeline/inputs/manifest.h"

#include "core/base/letter_case.h"
#include "core/exec/exec.h"
#include "io/file/csv_reader.h"
#include "io/file/path.h"
#include "io/file/text_file.h"
#include "pipeline/config/parameters/values.h"

#include <string.h>
#include <unistd.h>

#define MAX_MANIFEST_BYTES (64 * CT_MIB)
#define MAX_TITLE_LINES 100

enum { IMAGE, CASE, LABELS, COLUMN_COUNT };
static const char *const column_names[COLUMN_COUNT] = {"image", "case", "labels"};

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
    ct_csv_row row; /* the one that was read last */
    header names;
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

/* Takes the line at `start` for the header if some separator gives it a cell "image". Of several
 * such separators, the one that gives the most cells wins. */
static ctpipe_status try_header(reading *self, const char *start, int line) {
    for (const char *separator = "\n,;\t|"; *separator; separator++) {
        ct_csv_cursor trial = {start, line, *separator};
        CT_TRY(ct_csv_read_row(&trial, &self->row, self->error));
        header names = as_header(&self->row);
        if (!self->row.fault && names.columns[IMAGE] >= 0 && names.width > self->names.width) {
            self->cursor = trial;
            self->names = names;
        }
    }
    return CTPIPE_OK;
}

/* Passes over a title, and leaves the cursor after the header. */
static ctpipe_status find_header(reading *self, const char *text) {
    for (int line = 1; *text && line <= MAX_TITLE_LINES && self->names.width == 0; line++) {
        CT_TRY(try_header(self, text, line));
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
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

static ctpipe_status add_row(const reading *self, ct_manifest *manifest) {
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
                                                    .line = self->row.line};
    manifest->rows = rows;
    return CTPIPE_OK;
}

static ctpipe_status read_rows(reading *self, ct_manifest *manifest) {
    while (*self->cursor.at) {
        CT_TRY(ct_csv_read_row(&self->cursor, &self->row, self->error));
        if (self->row.fault)
            return refuse_row(self, self->row.fault);
        /* Manifests that were joined into one repeat their header. */
        header again = as_header(&self->row);
        if (memcmp(again.columns, self->names.columns, sizeof again.columns) == 0)
            continue;
        if (again.columns[IMAGE] >= 0 && (again.columns[CASE] >= 0 || again.columns[LABELS] >= 0))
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
    *manifest = (ct_manifest){0};
    reading self = {.arena = arena, .path = path, .warnings = warnings, .error = error};
    ctpipe_status status = find_header(&self, text);
    if (status == CTPIPE_OK)
        status = read_rows(&self, manifest);
    ct_text_free(&self.row.cells);
    return status;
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
