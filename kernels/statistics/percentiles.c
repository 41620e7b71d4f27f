/* Exact percentiles without sorting: a histogram finds the bin that holds a rank, and a histogram
 * of that bin narrows it, until a bin is one value. A CT in HU needs a single pass. */
#include "kernels/statistics/statistics.h"

#include <stdlib.h>

typedef struct wanted_rank {
    int64_t rank;
    double *value;
} wanted_rank;

typedef struct rank_search {
    ct_exec *exec;
    const ct_view *view;
    const ctpipe_volume *within;
} rank_search;

typedef struct histogram {
    ct_bins bins;
    uint64_t *counts;
} histogram;

static ctpipe_status count_keys(const rank_search *search, int32_t first_key, int32_t last_key,
                                histogram *result) {
    result->bins = (ct_bins){first_key, last_key, 0};
    while (ct_bin_count(result->bins) > CT_DEVICE_BINS)
        result->bins.shift++;
    result->counts = ct_host_scratch(search->exec, CT_DEVICE_BINS * sizeof *result->counts);
    if (!result->counts)
        return ct_failure(search->exec->error);
    return ct_histogram(search->exec, search->view, search->within, result->bins, result->counts);
}

/* `wanted` ascends, and `below` voxels come before the histogram's first bin. */
static ctpipe_status resolve(const rank_search *search, const histogram *within, int64_t below,
                             const wanted_rank *wanted, size_t count) {
    for (int64_t bin = 0; count > 0; below += (int64_t)within->counts[bin++]) {
        size_t here = 0;
        while (here < count && wanted[here].rank < below + (int64_t)within->counts[bin])
            here++;
        int64_t first = within->bins.first_key + (bin << within->bins.shift);
        int64_t last = CT_MIN(first + (1LL << within->bins.shift) - 1, within->bins.last_key);
        if (first == last) {
            for (size_t i = 0; i < here; i++)
                *wanted[i].value = ct_key_value((int32_t)first, search->view->type);
        } else if (here > 0) {
            const struct ct_scratch_entry *mark = search->exec->scratch;
            histogram finer;
            CT_TRY(count_keys(search, (int32_t)first, (int32_t)last, &finer));
            CT_TRY(resolve(search, &finer, below, wanted, here));
            ct_scratch_release(search->exec, mark);
        }
        wanted += here;
        count -= here;
    }
    return CTPIPE_OK;
}

static int compare_ranks(const void *a, const void *b) {
    int64_t left = ((const wanted_rank *)a)->rank, right = ((const wanted_rank *)b)->rank;
    return (left > right) - (left < right);
}

static double position_of(double percent, int64_t voxels) {
    return (double)(voxels - 1) * (percent / 100);
}

/* From the nearer end, as NumPy does, so that both ends are exact. */
static double interpolate(double low, double high, double share) {
    if (share == 0 || low == high)
        return low;
    return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}

static ctpipe_status count_all(const rank_search *search, histogram *all, int64_t *voxels) {
    const ct_view *view = search->view;
    CT_TRY(count_keys(search, ct_value_key(view->min, view->type),
                      ct_value_key(view->max, view->type), all));
    *voxels = 0;
    for (int64_t bin = 0; bin < ct_bin_count(all->bins); bin++)
        *voxels += (int64_t)all->counts[bin];
    return CTPIPE_OK;
}

static ctpipe_status find_percentiles(const rank_search *search, const histogram *all,
                                      int64_t voxels, const double *percents, size_t count,
                                      double *values) {
    ct_exec *exec = search->exec;
    wanted_rank *wanted = ct_host_scratch(exec, 2 * count * sizeof *wanted);
    double *ends = ct_host_scratch(exec, 2 * count * sizeof *ends);
    if (!wanted || !ends)
        return ct_failure(exec->error);
    for (size_t i = 0; i < count; i++) {
        double position = position_of(percents[i], voxels);
        wanted[2 * i] = (wanted_rank){(int64_t)floor(position), &ends[2 * i]};
        wanted[2 * i + 1] = (wanted_rank){(int64_t)ceil(position), &ends[2 * i + 1]};
    }
    qsort(wanted, 2 * count, sizeof *wanted, compare_ranks);
    CT_TRY(resolve(search, all, 0, wanted, 2 * count));
    for (size_t i = 0; i < count; i++) {
        double position = position_of(percents[i], voxels);
        values[i] = interpolate(ends[2 * i], ends[2 * i + 1], position - floor(position));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_percentiles(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                             const double *percents, size_t count, double *values,
                             int64_t *voxel_count) {
    rank_search search = {exec, view, within};
    histogram all;
    CT_TRY(count_all(&search, &all, voxel_count));
    if (*voxel_count == 0)
        return CTPIPE_OK;
    return find_percentiles(&search, &all, *voxel_count, percents, count, values);
}

/* For a histogram of whole numbers with a bin for each. Their sum is exact in any order. That of
 * the squared deviations is not, so a std from the histogram would differ from the released one. */
static double mean_of(const histogram *all, int64_t voxels) {
    double sum = 0;
    for (int64_t bin = 0; bin < ct_bin_count(all->bins); bin++)
        sum += (double)(int64_t)all->counts[bin] * (double)(all->bins.first_key + bin);
    return sum / (double)voxels;
}

ctpipe_status ct_describe(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                          const double *percents, size_t count, double *values,
                          ct_moments *moments) {
    rank_search search = {exec, view, within};
    histogram all;
    *moments = (ct_moments){0};
    CT_TRY(count_all(&search, &all, &moments->count));
    if (moments->count == 0)
        return CTPIPE_OK;
    if (view->type != CTPIPE_FLOAT32 && all.bins.shift == 0) {
        moments->mean = mean_of(&all, moments->count);
        CT_TRY(ct_find_std(exec, view, within, moments));
    } else {
        CT_TRY(ct_find_moments(exec, view, within, moments));
    }
    return find_percentiles(&search, &all, moments->count, percents, count, values);
}
