/* A case is an outlier when it lies beyond the quartiles by three times their distance (Tukey's
 * far-out rule). Scanners repeat their settings exactly, so that distance is often 0: the gap must
 * therefore be large enough to matter as well. */
#include "pipeline/results/report/summary.h"

#include <stdio.h>

enum { FEWEST_CASES = 5, MOST_WARNINGS_OF_A_CODE = 3 };

/* One measure of every case. */
typedef struct sample {
    ct_summary *summary;
    double *values;   /* for each row; NaN for one that takes no part */
    double *shuffled; /* as many, for finding the quartiles */
    ctpipe_error *error;
    size_t count;                /* of those that take part */
    double lower, median, upper; /* NaN in a batch that is too small to tell */
} sample;

/* ---- The rule ---- */

/* The value that sorting would put at `rank`. Each round moves smaller values to the left of a
 * pivot and larger ones to its right, and goes on in the part that holds the rank (Hoare's
 * selection). */
static double select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[rank];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double swapped = values[left];
            values[left++] = values[right];
            values[right--] = swapped;
        }
        low = right < rank ? left : low;
        high = rank < left ? right : high;
    }
    return values[rank];
}

static void find_quartiles(sample *self) {
    ptrdiff_t count = 0;
    for (size_t i = 0; i < self->summary->row_count; i++)
        if (!isnan(self->values[i]))
            self->shuffled[count++] = self->values[i];
    self->count = (size_t)count;
    self->lower = self->median = self->upper = NAN;
    if (count < FEWEST_CASES)
        return;
    ptrdiff_t quarter = (count - 1) / 4;
    self->median = select_rank(self->shuffled, count, count / 2);
    self->lower = select_rank(self->shuffled, count, quarter);
    self->upper = select_rank(self->shuffled, count, count - 1 - quarter);
}

/* Values outside these are outliers. */
typedef struct fences {
    double low, high;
} fences;

static fences by_difference(const sample *self, double least_gap) {
    double gap = fmax(3 * (self->upper - self->lower), least_gap);
    return (fences){self->lower - gap, self->upper + gap};
}

static fences by_ratio(const sample *self, double least_ratio) {
    double spread = self->upper / self->lower;
    double ratio = fmax(spread * spread * spread, least_ratio);
    return (fences){self->lower / ratio, self->upper * ratio};
}

typedef struct finding {
    const char *code, *subject, *unit;
    size_t most; /* warnings of that code for one case */
} finding;

static bool has_room(const ct_summary_row *row, const finding *what) {
    size_t count = 0;
    for (size_t i = 0; i < row->warnings.count; i++)
        count += strcmp(row->warnings.items[i].code, what->code) == 0;
    return count < what->most;
}

static ctpipe_status flag(const sample *self, fences usual, const finding *what) {
    for (size_t i = 0; i < self->summary->row_count; i++) {
        ct_summary_row *row = &self->summary->rows[i];
        double value = self->values[i];
        if ((value < usual.low || value > usual.high) && has_room(row, what))
            CT_TRY(ct_warn(&row->warnings, self->error, what->code,
                           "%s is %s%s, far from the batch's median of %s%s", what->subject,
                           ct_rounded(value, 4).text, what->unit, ct_rounded(self->median, 4).text,
                           what->unit));
    }
    return CTPIPE_OK;
}

/* ---- The scans as read ---- */

enum { VALUE_SPAN = CT_MEASURE_COUNT };

static const struct {
    finding what;
    int measure;        /* a ct_measure, or VALUE_SPAN */
    double least_ratio; /* 0: differences count, from a tenth of the usual span of values */
} scan_rules[] = {
    {{CT_OUTLIER_PREFIX "spacing", "the spacing in x", " mm", 1}, CT_MEASURE_SPACING, 1.5},
    {{CT_OUTLIER_PREFIX "spacing", "the spacing in y", " mm", 1}, CT_MEASURE_SPACING + 1, 1.5},
    {{CT_OUTLIER_PREFIX "spacing", "the spacing in z", " mm", 1}, CT_MEASURE_SPACING + 2, 1.5},
    {{CT_OUTLIER_PREFIX "size", "the size in x", " voxels", 1}, CT_MEASURE_SIZE, 1.5},
    {{CT_OUTLIER_PREFIX "size", "the size in y", " voxels", 1}, CT_MEASURE_SIZE + 1, 1.5},
    {{CT_OUTLIER_PREFIX "size", "the size in z", " voxels", 1}, CT_MEASURE_SIZE + 2, 1.5},
    {{CT_OUTLIER_PREFIX "intensity", "the mean value", "", 1}, CT_MEASURE_MEAN, 0},
    {{CT_OUTLIER_PREFIX "intensity", "the span of values", "", 1}, VALUE_SPAN, 3},
};

static void sample_scans(sample *self, int measure) {
    for (size_t i = 0; i < self->summary->row_count; i++) {
        const ct_summary_row *row = &self->summary->rows[i];
        double span =
            ct_summary_number(row, CT_MEASURE_MAX) - ct_summary_number(row, CT_MEASURE_MIN);
        double value = measure == VALUE_SPAN ? span : ct_summary_number(row, (size_t)measure);
        self->values[i] = row->is_skipped ? NAN : value;
    }
    find_quartiles(self);
}

static ctpipe_status flag_scans(sample *self) {
    sample_scans(self, VALUE_SPAN);
    double usual_span = self->median;
    for (size_t i = 0; i < CT_COUNT(scan_rules); i++) {
        double least_ratio = scan_rules[i].least_ratio;
        sample_scans(self, scan_rules[i].measure);
        CT_TRY(flag(
            self, least_ratio ? by_ratio(self, least_ratio) : by_difference(self, usual_span / 10),
            &scan_rules[i].what));
    }
    return CTPIPE_OK;
}

/* ---- What the stages measured ---- */

/* Volumes and counts spread by factors. The units of any other result are not known, so its gap
 * goes by its own size; the floor keeps rounding errors around 0 from counting. */
static fences usual_results(const sample *self, bool is_amount) {
    return is_amount ? by_ratio(self, 2) : by_difference(self, fmax(fabs(self->median) / 10, 0.01));
}

static bool is_amount(const char *result) {
    static const char *const endings[] = {"_ml", ".count", ".voxels", ".volume", ".found", ".kept"};
    for (size_t i = 0; i < CT_COUNT(endings); i++)
        if (ct_ends_with(result, endings[i]))
            return true;
    return false;
}

/* Where a crop began tells only how the patient lay. */
static bool is_position(const char *result) {
    return strstr(result, ".start.") != NULL;
}

static ctpipe_status flag_results(sample *self) {
    const ct_summary *summary = self->summary;
    for (size_t column = CT_MEASURE_COUNT; column < ct_summary_column_count(summary); column++) {
        const char *name = ct_summary_column_name(summary, column);
        if (is_position(name))
            continue;
        for (size_t i = 0; i < summary->row_count; i++)
            self->values[i] =
                summary->rows[i].is_ok ? ct_summary_number(&summary->rows[i], column) : NAN;
        find_quartiles(self);
        bool is_mask = strcmp(name, CT_MASK_COLUMN) == 0;
        finding what = {CT_OUTLIER_PREFIX "result", name, "", MOST_WARNINGS_OF_A_CODE};
        if (is_mask)
            what = (finding){CT_OUTLIER_PREFIX "mask", "the mask's volume", " ml", 1};
        CT_TRY(flag(self, usual_results(self, is_amount(name)), &what));
    }
    return CTPIPE_OK;
}

/* A label that nine cases in ten have is missed in the rest. */
static ctpipe_status flag_absence(const sample *self, const char *label) {
    ct_summary *summary = self->summary;
    size_t measured = 0;
    for (size_t i = 0; i < summary->row_count; i++)
        measured += summary->rows[i].label_numbers != NULL;
    if (10 * self->count < 9 * measured)
        return CTPIPE_OK;
    const finding what = {.code = CT_OUTLIER_PREFIX "label_missing",
                          .most = MOST_WARNINGS_OF_A_CODE};
    for (size_t i = 0; i < summary->row_count; i++) {
        ct_summary_row *row = &summary->rows[i];
        if (row->label_numbers && isnan(self->values[i]) && has_room(row, &what))
            CT_TRY(ct_warn(&row->warnings, self->error, what.code,
                           "it has no %s, unlike %zu of the %zu cases", label, self->count,
                           measured));
    }
    return CTPIPE_OK;
}

static ctpipe_status flag_label(sample *self, size_t index) {
    const ct_label_measure *measure = &self->summary->label_measures[index];
    for (size_t i = 0; i < self->summary->row_count; i++) {
        const ct_summary_row *row = &self->summary->rows[i];
        self->values[i] = index < row->label_number_count ? row->label_numbers[index] : NAN;
    }
    find_quartiles(self);
    bool is_volume = !measure->channel[0];
    bool is_named = !is_volume && strcmp(measure->channel, "image") != 0;
    char subject[256];
    (void)snprintf(subject, sizeof subject, "the %s of %.100s%s%.100s",
                   is_volume ? "volume" : "mean value", measure->label, is_named ? " in " : "",
                   is_named ? measure->channel : "");
    finding what = {CT_OUTLIER_PREFIX "label", subject, is_volume ? " ml" : "",
                    MOST_WARNINGS_OF_A_CODE};
    CT_TRY(flag(self, usual_results(self, is_volume), &what));
    return is_volume ? flag_absence(self, measure->label) : CTPIPE_OK;
}

static ctpipe_status flag_all(sample *self) {
    CT_TRY(flag_scans(self));
    if (self->summary->is_as_first_release)
        return CTPIPE_OK;
    CT_TRY(flag_results(self));
    for (size_t i = 0; i < self->summary->label_measure_count; i++)
        CT_TRY(flag_label(self, i));
    return CTPIPE_OK;
}

ctpipe_status ct_summary_flag_outliers(ct_summary *summary, ctpipe_error *error) {
    double *room = ct_alloc(summary->row_count, 2 * sizeof *room, error);
    if (!room)
        return CTPIPE_ERROR_MEMORY;
    ctpipe_status status = flag_all(&(sample){
        .summary = summary, .values = room, .shuffled = room + summary->row_count, .error = error});
    ct_free(room);
    return status;
}
