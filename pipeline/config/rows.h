/* The rows that a stage adds to a table. Each case's are kept in its record, and the report joins
 * them in <name>.csv. */
#ifndef CT_PIPELINE_CONFIG_ROWS_H
#define CT_PIPELINE_CONFIG_ROWS_H

#include <stddef.h>
#include <string.h>

#define CT_LABEL_STATS_TABLE "label_stats"
#define CT_PATCHES_TABLE "patches"
#define CT_TABLE_EXTENSION ".csv"
#define CT_MAX_TABLE_COLUMNS 1000

typedef struct ct_cell {
    const char *text;   /* NULL for a number */
    double number;      /* NaN for an empty cell */
    const char *digits; /* in a brief, the number as text; elsewhere NULL */
} ct_cell;

typedef struct ct_rows {
    const char *name; /* the table's; NULL where the stage has none */
    const char *const *columns;
    size_t column_count, row_count;
    ct_cell *cells; /* row after row */
} ct_rows;

/* -1 if there is none of that name. */
static inline int ct_rows_column(const ct_rows *rows, const char *name) {
    for (size_t column = 0; column < rows->column_count; column++)
        if (strcmp(rows->columns[column], name) == 0)
            return (int)column;
    return -1;
}

static inline ct_cell ct_rows_cell(const ct_rows *rows, size_t row, int column) {
    return rows->cells[row * rows->column_count + (size_t)column];
}

#endif
