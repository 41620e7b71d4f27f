#include "pipeline/inputs/manifest.h"

#include "core/exec/exec.h"
#include "io/file/path.h"
#include "io/file/text_file.h"
#include "pipeline/config/parameters/values.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MAX_MANIFEST_BYTES (64 * CT_MIB)
#define MAX_TITLE_LINES 100

enum { IMAGE, CASE, LABELS, COLUMN_COUNT };
static const char *const column_names[COLUMN_COUNT] = {"image", "case", "labels"};

typedef struct cursor {
    const char *at;
    int line;
    char separator;    /* '\n' where there is only one column */
    const char *fault; /* once set, reading has ended */
} cursor;

typedef struct cell {
    const char *start, *end;
    bool is_quoted; /* so a doubled quote stands for one */
} cell;

typedef struct header {
    int columns[COLUMN_COUNT]; /* -1 for one that is missing */
    int width;
    const char *repeated; /* a column that is there twice */
} header;

/* The length of the space that `text` starts with, counting those that cannot be seen. */
static size_t blank_length(const char *text, char separator) {
    static const char *const wide[] = {"\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff"};
    if (*text == ' ' || *text == '\t')
        return *text != separator;
    for (size_t i = 0; (*text & 0x80) && i < CT_COUNT(wide); i++)
        if (strncmp(text, wide[i], strlen(wide[i])) == 0)
            return strlen(wide[i]);
    return 0;
}

static const char *skip_blanks(const char *text, char separator) {
    for (size_t length; (length = blank_length(text, separator)) > 0;)
        text += length;
    return text;
}

static void trim(cell *self) {
    const char *end = self->end;
    self->start = CT_MIN(skip_blanks(self->start, 0), end);
    self->end = self->start;
    for (const char *at = self->start; at < end; at = skip_blanks(at + 1, 0))
        self->end = at + 1;
}

static cell read_quoted(cursor *self) {
    cell quoted = {++self->at, NULL, true};
    for (; *self->at && (self->at[0] != '"' || self->at[1] == '"'); self->at++) {
        self->line += *self->at == '\n';
        self->at += *self->at == '"';
    }
    quoted.end = self->at;
    if (!*self->at) {
        self->fault = "a quote is never closed";
        return quoted;
    }
    self->at = skip_blanks(self->at + 1, self->separator);
    if (*self->at && *self->at != '\n' && *self->at != self->separator)
        self->fault = "text follows a closing quote; inside quotes, write a quote as \"\"";
    return quoted;
}

/* False after the last cell of a row. */
static bool read_cell(cursor *self, cell *result) {
    self->at = skip_blanks(self->at, self->separator);
    /* ="007" is how people keep a spreadsheet from dropping the zeros. */
    self->at += strncmp(self->at, "=\"", 2) == 0;
    if (*self->at == '"') {
        *result = read_quoted(self);
    } else {
        const char ends[] = {self->separator, '\n', '\0'};
        *result = (cell){self->at, self->at + strcspn(self->at, ends), false};
        self->at = result->end;
    }
    trim(result);
    char end = *self->at;
    self->at += end != '\0';
    self->line += end == '\n';
    return end && end != '\n' && !self->fault;
}

static bool is_empty(cell self) {
    return self.start == self.end;
}

static bool cell_is(cell self, const char *word) {
    size_t length = strlen(word);
    return (size_t)(self.end - self.start) == length && strncasecmp(self.start, word, length) == 0;
}

static header read_header(cursor *self) {
    header found = {.columns = {-1, -1, -1}};
    for (bool has_more = true; has_more; found.width++) {
        cell name;
        has_more = read_cell(self, &name);
        for (int column = 0; column < COLUMN_COUNT; column++) {
            if (!cell_is(name, column_names[column]))
                continue;
            if (found.columns[column] >= 0)
                found.repeated = column_names[column];
            found.columns[column] = found.width;
        }
    }
    return found;
}

/* The header is the first line in which some separator gives a cell "image". Leaves the cursor
 * after it. */
static bool find_header(cursor *self, header *found) {
    for (; *self->at && self->line <= MAX_TITLE_LINES; self->line++) {
        cursor best = {0};
        for (const char *separator = "\n,;\t|"; *separator; separator++) {
            cursor trial = {self->at, self->line, *separator, NULL};
            header names = read_header(&trial);
            if (!trial.fault && names.columns[IMAGE] >= 0 &&
                (!best.at || names.width > found->width)) {
                best = trial;
                *found = names;
            }
        }
        if (best.at) {
            *self = best;
            return true;
        }
        self->at += strcspn(self->at, "\n");
        self->at += *self->at != '\0';
    }
    return false;
}

/* Manifests that were joined into one repeat their header. */
static bool skip_repeated_header(cursor *self, const header *names) {
    cursor after = *self;
    header again = read_header(&after);
    if (memcmp(again.columns, names->columns, sizeof names->columns) == 0) {
        *self = after;
        return !after.fault;
    }
    if (again.columns[IMAGE] >= 0 && (again.columns[CASE] >= 0 || again.columns[LABELS] >= 0))
        self->fault = "this is a second header, with other columns than the first";
    return false;
}

/* False if it holds nothing. */
static bool read_row(cursor *self, const header *names, cell cells[COLUMN_COUNT]) {
    bool has_text = false, has_more = true;
    for (int index = 0; has_more; index++) {
        cell value;
        has_more = read_cell(self, &value);
        has_text |= !is_empty(value);
        if (index >= names->width && !is_empty(value) && !self->fault)
            self->fault = "the row has more cells than the header; put a cell that holds the "
                          "separator in quotes";
        for (int column = 0; column < COLUMN_COUNT; column++)
            if (names->columns[column] == index)
                cells[column] = value;
    }
    return has_text;
}

static ctpipe_status keep_cell(ct_arena *arena, cell self, const char **text, ctpipe_error *error) {
    if (is_empty(self))
        return CTPIPE_OK;
    char *end = ct_arena_alloc(arena, (size_t)(self.end - self.start) + 1, 1, error);
    if (!end)
        return ct_failure(error);
    *text = end;
    for (const char *at = self.start; at < self.end; at += self.is_quoted && *at == '"' ? 2 : 1)
        *end++ = *at;
    return CTPIPE_OK;
}

static ctpipe_status add_row(ct_arena *arena, const cell cells[COLUMN_COUNT], int line,
                             ct_manifest *manifest, ctpipe_error *error) {
    ct_manifest_row row = {.line = line};
    CT_TRY(keep_cell(arena, cells[IMAGE], &row.image, error));
    CT_TRY(keep_cell(arena, cells[CASE], &row.name, error));
    CT_TRY(keep_cell(arena, cells[LABELS], &row.labels, error));
    ct_manifest_row *rows =
        ct_arena_grow(arena, manifest->rows, manifest->row_count, sizeof row, error);
    if (!rows)
        return ct_failure(error);
    rows[manifest->row_count++] = row;
    manifest->rows = rows;
    return CTPIPE_OK;
}

static const char *fault_of(const cell cells[COLUMN_COUNT]) {
    if (is_empty(cells[IMAGE]))
        return "the row has no `image`; fill it in or remove the row";
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (!is_empty(cells[column]) &&
            memchr(cells[column].start, '\n', (size_t)(cells[column].end - cells[column].start)))
            return "a name or path runs over several lines; is a closing quote missing?";
    return NULL;
}

ctpipe_status ct_manifest_load(ct_arena *arena, const char *path, ct_manifest *manifest,
                               ctpipe_error *error) {
    char *text = NULL;
    CT_TRY(ct_text_file_read(arena, path, MAX_MANIFEST_BYTES, &text, error));
    *manifest = (ct_manifest){0};
    cursor self = {.at = text, .line = 1};
    header names = {0};
    if (!find_header(&self, &names))
        return ct_fail(error, CTPIPE_ERROR_USAGE,
                       "%s:1: no column is named `image`; a manifest starts with a header such as "
                       "\"case,image,labels\"",
                       path);
    if (names.repeated)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "%s: the header has two columns named `%s`", path,
                       names.repeated);
    while (*self.at) {
        int line = self.line;
        if (skip_repeated_header(&self, &names))
            continue;
        cell cells[COLUMN_COUNT] = {0};
        bool has_text = read_row(&self, &names, cells);
        const char *fault = self.fault ? self.fault : has_text ? fault_of(cells) : NULL;
        if (fault)
            return ct_fail(error, CTPIPE_ERROR_USAGE, "%s:%d: %s", path, line, fault);
        if (has_text)
            CT_TRY(add_row(arena, cells, line, manifest, error));
    }
    return CTPIPE_OK;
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
