/* A case is an outlier when it lies beyond the quartiles by three times their distance (Tukey's
 * far-out rule). Scanners repeat their settings exactly, so that distance is often 0: the gap must
 * therefore be large enough to matter as well. */
#include "pipeline/results/report/summary.h"

#include <stdlib.h>

enum { FEWEST_CASES = 5, VALUE_SPAN = CT_MEASURE_COUNT };

typedef struct outlier_rule {
    const char *code, *subject, *unit;
    int measure;        /* a ct_measure, or VALUE_SPAN */
    double least_ratio; /* 0: differences count, from a tenth of the usual span of values */
} outlier_rule;

static const outlier_rule rules[] = {
    {CT_OUTLIER_PREFIX "spacing", "spacing in x", " mm", CT_MEASURE_SPACING, 1.5},
    {CT_OUTLIER_PREFIX "spacing", "spacing in y", " mm", CT_MEASURE_SPACING + 1, 1.5},
    {CT_OUTLIER_PREFIX "spacing", "spacing in z", " mm", CT_MEASURE_SPACING + 2, 1.5},
    {CT_OUTLIER_PREFIX "size", "size in x", " voxels", CT_MEASURE_SIZE, 1.5},
    {CT_OUTLIER_PREFIX "size", "size in y", " voxels", CT_MEASURE_SIZE + 1, 1.5},
    {CT_OUTLIER_PREFIX "size", "size in z", " voxels", CT_MEASURE_SIZE + 2, 1.5},
    {CT_OUTLIER_PREFIX "intensity", "mean value", "", CT_MEASURE_MEAN, 0},
    {CT_OUTLIER_PREFIX "intensity", "span of values", "", VALUE_SPAN, 3},
};

/* NaN for a case that takes no part. */
static double value_of(const ct_summary_row *row, int measure) {
    if (row->is_skipped)
        return NAN;
    return measure == VALUE_SPAN
               ? ct_summary_number(row, CT_MEASURE_MAX) - ct_summary_number(row, CT_MEASURE_MIN)
               : ct_summary_number(row, (size_t)measure);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* All NaN in a batch that is too small to tell. */
typedef struct quartiles {
    double lower, median, upper;
} quartiles;

static quartiles quartiles_of(const ct_summary *summary, int measure, double *values) {
    size_t count = 0;
    for (size_t i = 0; i < summary->row_count; i++) {
        values[count] = value_of(&summary->rows[i], measure);
        count += !isnan(values[count]);
    }
    if (count < FEWEST_CASES)
        return (quartiles){NAN, NAN, NAN};
    qsort(values, count, sizeof *values, ascending);
    size_t quarter = (count - 1) / 4;
    return (quartiles){values[quarter], values[count / 2], values[count - 1 - quarter]};
}

static bool is_outlier(double value, const outlier_rule *rule, quartiles batch, double usual_span) {
    if (rule->least_ratio == 0) {
        double gap = fmax(3 * (batch.upper - batch.lower), usual_span / 10);
        return value < batch.lower - gap || value > batch.upper + gap;
    }
    double spread = batch.upper / batch.lower;
    double ratio = fmax(spread * spread * spread, rule->least_ratio);
    return value < batch.lower / ratio || value > batch.upper * ratio;
}

static bool was_just_warned(const ct_summary_row *row, const char *code) {
    const ct_warnings *warnings = &row->warnings;
    return warnings->count > 0 && strcmp(warnings->items[warnings->count - 1].code, code) == 0;
}

static ctpipe_status apply_rules(ct_summary *summary, double *values, ctpipe_error *error) {
    double usual_span = quartiles_of(summary, VALUE_SPAN, values).median;
    for (const outlier_rule *rule = rules; rule < rules + CT_COUNT(rules); rule++) {
        quartiles batch = quartiles_of(summary, rule->measure, values);
        for (size_t i = 0; i < summary->row_count; i++) {
            ct_summary_row *row = &summary->rows[i];
            double value = value_of(row, rule->measure);
            if (is_outlier(value, rule, batch, usual_span) && !was_just_warned(row, rule->code))
                CT_TRY(ct_warn(&row->warnings, error, rule->code,
                               "the %s is %s%s, far from the batch's median of %s%s", rule->subject,
                               ct_rounded(value, 4).text, rule->unit,
                               ct_rounded(batch.median, 4).text, rule->unit));
        }
    }
    return CTPIPE_OK;
}

ctpipe_status ct_summary_flag_outliers(ct_summary *summary, ctpipe_error *error) {
    double *values = ct_alloc(summary->row_count + 1, sizeof *values, error);
    ctpipe_status status = values ? apply_rules(summary, values, error) : CTPIPE_ERROR_MEMORY;
    ct_free(values);
    return status;
}
