/* The rows of a table as people and spreadsheets write it, one at a time. */
#ifndef CT_IO_FILE_CSV_READER_H
#define CT_IO_FILE_CSV_READER_H

#include "core/base/text.h"

/* A place in text from ct_text_decode. A copy reads on from there by itself. */
typedef struct ct_csv_cursor {
    const char *at;
    int line;
    char separator; /* '\n' where there is only one column */
} ct_csv_cursor;

/* Starts as {0}, can be read into again and again, and needs ct_text_free(&row.cells). */
typedef struct ct_csv_row {
    ct_text cells; /* less quotes and the blanks around them, each ended by a zero byte */
    int count;
    int line;          /* on which it starts */
    const char *fault; /* what is wrong with its quotes, or NULL; the row ends there */
} ct_csv_row;

/* Fails only for want of memory. An empty line has one empty cell. */
ctpipe_status ct_csv_read_row(ct_csv_cursor *cursor, ct_csv_row *row, ctpipe_error *error);
/* The cell after `cell`; the first is `row->cells.data`. */
const char *ct_csv_next_cell(const char *cell);
/* The first column from `first` on whose cell is `name` in any letter case, or -1. */
int ct_csv_find_cell(const ct_csv_row *row, const char *name, int first);

/* Passes over a title, up to the first of 100 lines that some separator divides into cells with all
 * the `names`. Of several such separators, the one that gives the most cells wins. It leaves that
 * line in `header` and the cursor after it; if there is none, the header has no cells. */
ctpipe_status ct_csv_find_header(const char *text, const char *const *names, int name_count,
                                 ct_csv_cursor *cursor, ct_csv_row *header, ctpipe_error *error);

#endif
