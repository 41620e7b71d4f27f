/* From voxels to a case's numbers, and from those to the data set's. */
#include "kernels/statistics/statistics.h"
#include "core/volume/grid.h"
#include "pipeline/commands/fingerprint/fingerprint.h"

#include <stdatomic.h>
#include <stdlib.h>

/* What one case weighs; 2^24 of them fit a counter. */
static const double case_weight = 0x1p40;
/* nnU-Net's: how many times coarser, or shorter, an axis must be to count as anisotropic. */
static const double anisotropy = 3;

static size_t bin_of(int32_t float_key) {
    return ((uint32_t)float_key - (uint32_t)INT32_MIN) >> CT_FOREGROUND_SHIFT;
}

/* The bin's edge nearer to 0, where its whole number is if it has one. */
static double value_of(size_t bin) {
    int32_t first = (int32_t)(INT32_MIN + ((int64_t)bin << CT_FOREGROUND_SHIFT));
    return ct_key_float(first < 0 ? first + (1 << CT_FOREGROUND_SHIFT) - 1 : first) + 0.0;
}

static ctpipe_status add_foreground(ct_exec *exec, const ct_view *image,
                                    const ctpipe_volume *within, int64_t voxels,
                                    ct_foreground_histogram *histogram) {
    bool is_float = image->type == CTPIPE_FLOAT32;
    ct_bins bins = {ct_value_key(image->min, image->type), ct_value_key(image->max, image->type),
                    0};
    if (is_float) {
        bins.shift = CT_FOREGROUND_SHIFT;
        bins.first_key &= -(1 << CT_FOREGROUND_SHIFT);
    }
    while (ct_bin_count(bins) > CT_FOREGROUND_BINS)
        bins.shift++;
    uint64_t *counts = ct_host_scratch(exec, (size_t)ct_bin_count(bins) * sizeof *counts);
    if (!counts)
        return ct_failure(exec->error);
    CT_TRY(ct_histogram(exec, image, within, bins, counts));
    /* It is the running sum that is rounded, and upward, so that an exact share is reached. */
    uint64_t counted = 0, weighed = 0;
    for (int64_t bin = 0; bin < ct_bin_count(bins); bin++) {
        if (counts[bin] == 0)
            continue;
        int32_t key = (int32_t)(bins.first_key + (bin << bins.shift));
        counted += counts[bin];
        uint64_t weight = (uint64_t)ceil(case_weight * (double)counted / (double)voxels) - weighed;
        weighed += weight;
        atomic_fetch_add(&histogram->weights[bin_of(is_float ? key : ct_float_key((float)key))],
                         weight);
    }
    return CTPIPE_OK;
}

static ctpipe_status measure_channel(ct_exec *exec, const ct_view *values,
                                     const ctpipe_volume *within, size_t index,
                                     ct_channel_survey *channel, bool *has_foreground) {
    ct_moments moments = {0};
    CT_TRY(ct_find_moments(exec, values, within, &moments));
    *has_foreground = moments.count > 0;
    if (!*has_foreground)
        return CTPIPE_OK;
    channel->cases[index] = (struct ct_case_moments){moments.mean, moments.std * moments.std};
    const struct ct_scratch_entry *mark = exec->scratch;
    ctpipe_status status = add_foreground(exec, values, within, moments.count, channel->histogram);
    ct_scratch_release(exec, mark);
    return status;
}

ctpipe_status ct_fingerprint_case(ct_case *item, size_t index, ct_exec *exec,
                                  ctpipe_role foreground, ct_case_measures *measures,
                                  ct_channel_survey *channels) {
    bool has_foreground = false;
    for (int i = 0; i < item->channels.count && ct_case_has(item, foreground); i++) {
        const ct_view *values = ct_case_view(item, exec, ct_channel_volume(i));
        const ctpipe_volume *within = values ? ct_case_volume(item, exec, foreground) : NULL;
        if (!within)
            return ct_failure(exec->error);
        CT_TRY(measure_channel(exec, values, within, index, &channels[i], &has_foreground));
    }
    const ct_view *image = ct_case_view(item, exec, CTPIPE_IMAGE);
    if (!image)
        return ct_failure(exec->error);
    *measures = (ct_case_measures){.is_measured = true, .has_foreground = has_foreground};
    if (image->stored.grid.space_code != 0)
        ct_grid_orientation(&image->stored.grid, measures->orientation);
    for (int axis = 0; axis < 3; axis++) {
        measures->size[axis] = (double)image->stored.grid.size[axis];
        measures->spacing[axis] = image->stored.grid.spacing[axis];
    }
    return CTPIPE_OK;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts one axis's sizes or spacings into `values`, and returns how many there are. */
static size_t gather(const ct_case_measures *all_measures, size_t count, bool sizes, int axis,
                     double *values) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (all_measures[i].is_measured)
            values[found++] = sizes ? all_measures[i].size[axis] : all_measures[i].spacing[axis];
    qsort(values, found, sizeof *values, compare_doubles);
    return found;
}

static double sorted_percentile(const double *values, size_t count, double percent) {
    double position = (double)(count - 1) * percent / 100;
    double low = values[(size_t)position], high = values[(size_t)ceil(position)];
    return low + (high - low) * (position - floor(position));
}

static void spread_axis(ct_spread *spread, int axis, const double *values, size_t count) {
    spread->min[axis] = values[0];
    spread->median[axis] = sorted_percentile(values, count, 50);
    spread->max[axis] = values[count - 1];
}

/* nnU-Net takes the median spacing. An axis that is both much coarser and much shorter than the
 * others takes its tenth percentile instead, but stays the coarsest. */
static void choose_spacing(ct_fingerprint *summary, const double tenth_percentile[3]) {
    const double *spacing = summary->spacing.median, *size = summary->size.median;
    memcpy(summary->target_spacing, spacing, sizeof summary->target_spacing);
    for (int axis = 0; axis < 3; axis++) {
        int a = (axis + 1) % 3, b = (axis + 2) % 3;
        double others = fmax(spacing[a], spacing[b]);
        if (spacing[axis] > anisotropy * others && anisotropy * size[axis] < fmin(size[a], size[b]))
            summary->target_spacing[axis] =
                tenth_percentile[axis] < others ? others + 1e-5 : tenth_percentile[axis];
    }
}

static double weighted_percentile(const ct_foreground_histogram *histogram, int64_t cases,
                                  double percent) {
    double wanted = case_weight * (double)cases * percent / 100;
    size_t bin = 0;
    for (uint64_t below = histogram->weights[0];
         (double)below < wanted && bin + 1 < CT_FOREGROUND_BINS;)
        below += histogram->weights[++bin];
    return value_of(bin);
}

static void pool_foreground(const ct_case_measures *all_measures, size_t count, int64_t cases,
                            ct_channel_survey *channel) {
    double means = 0, variances = 0;
    for (size_t i = 0; i < count; i++)
        if (all_measures[i].has_foreground)
            means += channel->cases[i].mean;
    channel->mean = means / (double)cases;
    for (size_t i = 0; i < count; i++)
        if (all_measures[i].has_foreground)
            variances +=
                channel->cases[i].variance + pow(channel->cases[i].mean - channel->mean, 2);
    channel->std = sqrt(variances / (double)cases);
    channel->low = weighted_percentile(channel->histogram, cases, 0.5);
    channel->median = weighted_percentile(channel->histogram, cases, 50);
    channel->high = weighted_percentile(channel->histogram, cases, 99.5);
}

ctpipe_status ct_fingerprint_summarise(const ct_case_measures *all_measures, size_t count,
                                       ct_channel_survey *channels, int channel_count,
                                       ct_fingerprint *summary, ctpipe_error *error) {
    *summary = (ct_fingerprint){.channels = channels, .channel_count = channel_count};
    for (size_t i = 0; i < count; i++) {
        summary->cases += all_measures[i].is_measured;
        summary->foreground_cases += all_measures[i].has_foreground;
    }
    if (summary->cases == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "no case could be measured");
    double tenth_percentile[3], *values = ct_alloc(count, sizeof *values, error);
    if (!values)
        return CTPIPE_ERROR_MEMORY;
    for (int axis = 0; axis < 3; axis++) {
        spread_axis(&summary->size, axis, values, gather(all_measures, count, true, axis, values));
        size_t found = gather(all_measures, count, false, axis, values);
        spread_axis(&summary->spacing, axis, values, found);
        tenth_percentile[axis] = sorted_percentile(values, found, 10);
    }
    ct_free(values);
    choose_spacing(summary, tenth_percentile);
    for (int i = 0; i < channel_count && summary->foreground_cases > 0; i++)
        pool_foreground(all_measures, count, summary->foreground_cases, &channels[i]);
    return CTPIPE_OK;
}
