/* What the two reports keep of each record: a few hundred bytes a case. */
#ifndef CT_PIPELINE_RESULTS_REPORT_SUMMARY_H
#define CT_PIPELINE_RESULTS_REPORT_SUMMARY_H

#include "core/base/text.h"
#include "pipeline/config/registry/registry.h"
#include "pipeline/results/cache/brief.h"
#include "pipeline/results/report/tally.h"

#include <ctpipe/ctpipe.h>

#define CT_MAX_RESULT_COLUMNS 1000
#define CT_MAX_TAG_COLUMNS 500
#define CT_MASK_COLUMN "mask_ml"

/* The numbers that every case may have, in the order of the columns. */
typedef enum ct_measure {
    CT_MEASURE_SIZE,
    CT_MEASURE_SPACING = CT_MEASURE_SIZE + 3,
    CT_MEASURE_OUTPUT_SIZE = CT_MEASURE_SPACING + 3,
    CT_MEASURE_OUTPUT_SPACING = CT_MEASURE_OUTPUT_SIZE + 3,
    CT_MEASURE_MIN = CT_MEASURE_OUTPUT_SPACING + 3,
    CT_MEASURE_MAX,
    CT_MEASURE_MEAN,
    CT_MEASURE_SECONDS,
    CT_MEASURE_COUNT
} ct_measure;

/* A label's mean value in a channel, or its volume in ml if `channel` is "". */
typedef struct ct_label_measure {
    const char *label, *channel;
} ct_label_measure;

typedef struct ct_summary_row {
    const char *name, *status, *error, *cause, *device; /* "" where there is none */
    char orientation[4], result_orientation[4];
    const char *stages;   /* as the summary's tally has them; NULL unless the case is ok */
    size_t stages_number; /* from 1, the commonest first, if the cases differ in them; else 0 */
    bool is_ok, is_skipped;
    ct_warnings warnings;
    double *numbers; /* by column; NaN where there is none. Use ct_summary_number. */
    size_t number_count;
    ct_tag *tags; /* by column. Use ct_summary_tag. */
    size_t tag_count;
    double *label_numbers; /* likewise, by label measure; NULL without label_stats */
    size_t label_number_count;
    uint64_t identity; /* these are its brief's */
    ct_source_cell *sources;
    size_t source_count;
} ct_summary_row;

/* Starts with its first two members set, and may not move once it has rows. */
typedef struct ct_summary {
    const ct_registry *registry; /* for the stages' defaults */
    bool is_as_first_release;    /* leaves out whatever the table has gained since 0.1.0 */

    ct_arena arena;
    ct_summary_row *rows;
    size_t row_count;
    const char *results[CT_MAX_RESULT_COLUMNS]; /* such as "stats.mean" */
    size_t result_count;
    ct_label_measure label_measures[CT_MAX_RESULT_COLUMNS];
    size_t label_measure_count;
    bool has_more_results;
    const char *tags[CT_MAX_TAG_COLUMNS]; /* the members of the records' `acquisition` */
    size_t tag_count;
    ctpipe_totals totals;
    ct_warnings warnings; /* of the batch as a whole */

    /* Of the cases that are ok. */
    ct_tally stages, orientations, result_orientations;
    const char *latest_stages;
    uint64_t latest_stages_key;
    struct ct_claim *claims;
    size_t claim_count;
} ct_summary;

/* Makes room for all the rows that will be added. */
ctpipe_status ct_summary_reserve(ct_summary *summary, size_t count, ctpipe_error *error);
ctpipe_status ct_summary_add(ct_summary *summary, const ct_record *record, ctpipe_error *error);
/* The same, with what the page needs to keep and export decisions. */
ctpipe_status ct_summary_add_brief(ct_summary *summary, const ct_brief *brief, ctpipe_error *error);
ctpipe_status ct_summary_add_unreadable(ct_summary *summary, const char *path, const char *reason,
                                        ctpipe_error *error);

/* The numeric columns are the measures, and then the stages' results. */
size_t ct_summary_column_count(const ct_summary *summary);
const char *ct_summary_column_name(const ct_summary *summary, size_t column);
double ct_summary_number(const ct_summary_row *row, size_t column);
/* Its text is "" where the case has none. */
ct_tag ct_summary_tag(const ct_summary_row *row, size_t column);

/* Adds a warning to each case that lies far from the rest. Those that it adds begin so: */
#define CT_OUTLIER_PREFIX "outlier_"
ctpipe_status ct_summary_flag_outliers(ct_summary *summary, ctpipe_error *error);

/* ct_summary_add calls these two for a case that is ok. */
ctpipe_status ct_summary_note_labels(ct_summary *summary, const ct_record *record,
                                     ct_summary_row *row, ctpipe_error *error);
ctpipe_status ct_summary_note_result(ct_summary *summary, const ct_record *record,
                                     ct_summary_row *row, ctpipe_error *error);
/* Warns, in the rows and for the batch, of mixed stages, mixed orientations and shared files. */
ctpipe_status ct_summary_flag_mixtures(ct_summary *summary, ctpipe_error *error);

#endif
