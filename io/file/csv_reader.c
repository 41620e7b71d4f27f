/* libcsv is given one cell at a time. That keeps the line numbers, and lets it be strict about a
 * quoted cell, where a stray quote would swallow the rows below, while a plain cell may hold a
 * quote such as the one in 5". */
#include "io/file/csv_reader.h"

#include "core/base/letter_case.h"

#include <csv.h>
#include <string.h>

enum { MAX_TITLE_LINES = 100 };

typedef struct reading {
    struct csv_parser parser;
    ct_csv_cursor *cursor;
    ct_csv_row *row;
} reading;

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

static void keep_cell(void *cell, size_t size, void *context) {
    (void)size;
    ct_csv_row *row = context;
    const char *start = skip_blanks(cell, 0), *end = start;
    for (const char *at = start; *at; at = skip_blanks(at + 1, 0))
        end = at + 1;
    ct_text_append(&row->cells, start, (size_t)(end - start));
    ct_text_append(&row->cells, "", 1);
    row->count++;
}

static void *resize(void *block, size_t size) {
    ctpipe_error ignored;
    return ct_resize(block, size, 1, &ignored);
}

/* Hands libcsv the text up to and with the next character that could end the cell. */
static ctpipe_status parse_piece(reading *self, ctpipe_error *error) {
    ct_csv_cursor *cursor = self->cursor;
    size_t size = strcspn(cursor->at, (char[]){cursor->separator, '\n', '\0'});
    size += cursor->at[size] != '\0';
    size_t taken = csv_parse(&self->parser, cursor->at, size, keep_cell, NULL, self->row);
    cursor->at += taken;
    if (taken == size) {
        cursor->line += cursor->at[-1] == '\n';
        return CTPIPE_OK;
    }
    if (csv_error(&self->parser) != CSV_EPARSE)
        return ct_fail_memory(error);
    size_t blank = blank_length(cursor->at, cursor->separator);
    cursor->at += blank;
    if (blank == 0)
        self->row->fault = "text follows a closing quote; inside quotes, write a quote as \"\"";
    return CTPIPE_OK;
}

static ctpipe_status read_cell(reading *self, bool *is_last, ctpipe_error *error) {
    ct_csv_cursor *cursor = self->cursor;
    ct_csv_row *row = self->row;
    cursor->at = skip_blanks(cursor->at, cursor->separator);
    /* ="007" is how people keep a spreadsheet from dropping the zeros. */
    cursor->at += strncmp(cursor->at, "=\"", 2) == 0;
    csv_set_opts(&self->parser,
                 CSV_APPEND_NULL | (*cursor->at == '"' ? CSV_STRICT | CSV_STRICT_FINI : 0));
    const int count = row->count;
    *is_last = true;
    /* libcsv reports no cell for an empty line. */
    if (count == 0 && (*cursor->at == '\n' || !*cursor->at)) {
        cursor->line++;
        cursor->at += *cursor->at == '\n';
        keep_cell((char[]){""}, 0, row);
        return CTPIPE_OK;
    }
    while (*cursor->at && row->count == count && !row->fault)
        CT_TRY(parse_piece(self, error));
    if (row->count > count)
        *is_last = cursor->at[-1] == '\n';
    else if (!row->fault && csv_fini(&self->parser, keep_cell, NULL, row) != 0)
        row->fault = "a quote is never closed";
    return CTPIPE_OK;
}

ctpipe_status ct_csv_read_row(ct_csv_cursor *cursor, ct_csv_row *row, ctpipe_error *error) {
    *row = (ct_csv_row){.cells = row->cells, .line = cursor->line};
    row->cells.length = 0;
    reading self = {.cursor = cursor, .row = row};
    csv_init(&self.parser, 0);
    csv_set_delim(&self.parser, (unsigned char)cursor->separator);
    csv_set_realloc_func(&self.parser, resize);
    csv_set_free_func(&self.parser, ct_free);
    csv_set_blk_size(&self.parser, 1 << 16);
    ctpipe_status status = CTPIPE_OK;
    for (bool is_last = false; !is_last && status == CTPIPE_OK;)
        status = read_cell(&self, &is_last, error);
    csv_free(&self.parser);
    return status == CTPIPE_OK && row->cells.failed ? ct_fail_memory(error) : status;
}

const char *ct_csv_next_cell(const char *cell) {
    return cell + strlen(cell) + 1;
}

int ct_csv_find_cell(const ct_csv_row *row, const char *name, int first) {
    const char *cell = row->cells.data;
    for (int column = 0; column < row->count; column++, cell = ct_csv_next_cell(cell))
        if (column >= first && ct_same_word(cell, name))
            return column;
    return -1;
}

ctpipe_status ct_csv_find_header(const char *text, const char *const *names, int name_count,
                                 ct_csv_cursor *cursor, ct_csv_row *header, ctpipe_error *error) {
    int widest = 0;
    for (int line = 1; *text && line <= MAX_TITLE_LINES && widest == 0; line++) {
        for (const char *separator = "\n,;\t|"; *separator; separator++) {
            CT_TRY(ct_csv_read_row(&(ct_csv_cursor){text, line, *separator}, header, error));
            bool is_better = !header->fault && header->count > widest;
            for (int i = 0; i < name_count; i++)
                is_better = is_better && ct_csv_find_cell(header, names[i], 0) >= 0;
            if (is_better) {
                *cursor = (ct_csv_cursor){text, line, *separator};
                widest = header->count;
            }
        }
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
    header->count = 0;
    return widest > 0 ? ct_csv_read_row(cursor, header, error) : CTPIPE_OK;
}
