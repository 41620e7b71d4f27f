/* label_stats.csv and patches.csv: the rows of all the cases that are ok, from their records. */
#ifndef CT_PIPELINE_RESULTS_TABLES_TABLES_H
#define CT_PIPELINE_RESULTS_TABLES_TABLES_H

#include "pipeline/results/cache/briefs.h"

#include <ctpipe/ctpipe.h>

enum { CT_TABLE_COUNT = 2 };

typedef struct ct_joined_table {
    const char **columns; /* of all its stages, in the order in which they were met */
    size_t column_count;
    bool has_several_stages; /* in one case */
    bool may_be_input;
} ct_joined_table;

/* Starts as {0}, and needs ct_arena_free(&arena). */
typedef struct ct_tables {
    ct_arena arena;
    ct_joined_table tables[CT_TABLE_COUNT];
} ct_tables;

/* For each of the folder's records. It keeps no rows. */
ctpipe_status ct_tables_note(ct_tables *tables, const ct_record *record, ctpipe_error *error);
/* Writes each table that a noted record has, and removes an earlier one that none has any more. */
ctpipe_status ct_tables_write(ct_tables *tables, ctpipe_context *context,
                              const ct_brief_source *source);

#endif
