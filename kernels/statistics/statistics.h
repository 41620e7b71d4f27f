/* Statistics that are the same on every back end. `within` is NULL, or an integer volume whose
 * voxels above 0 are the ones that count. The view's min and max must bound its voxels. */
#ifndef CT_KERNELS_STATISTICS_STATISTICS_H
#define CT_KERNELS_STATISTICS_STATISTICS_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

typedef struct ct_moments {
    int64_t count;
    double mean, std; /* of the population; 0 when the count is */
} ct_moments;

/* Bin b counts the keys (see ct_load_key) with (key - first_key) >> shift == b. */
typedef struct ct_bins {
    int32_t first_key, last_key;
    int shift;
} ct_bins;

/* The most that a device counts at once. */
#define CT_DEVICE_BINS 8192

CT_SHARED int64_t ct_bin_count(ct_bins bins) {
    return (((int64_t)bins.last_key - bins.first_key) >> bins.shift) + 1;
}

/* The most scratch that moments or percentiles take. */
static inline size_t ct_statistics_scratch(int threads) {
    return (size_t)(4 * threads + 16) * CT_DEVICE_BINS * sizeof(uint64_t);
}

ctpipe_status ct_find_moments(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                              ct_moments *moments);
/* Sets the std of moments whose mean is known, and whose count is above 0. */
ctpipe_status ct_find_std(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                          ct_moments *moments);
/* `counts` is on the host. Keys outside the bins are not counted. */
ctpipe_status ct_histogram(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                           ct_bins bins, uint64_t *counts);
/* Exact, by NumPy's linear rule. With no voxel to count, `values` is left alone. */
ctpipe_status ct_percentiles(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                             const double *percents, size_t count, double *values,
                             int64_t *voxel_count);
/* Moments and percentiles together. For a CT in whole HU, one histogram gives all but the std. */
ctpipe_status ct_describe(ct_exec *exec, const ct_view *view, const ctpipe_volume *within,
                          const double *percents, size_t count, double *values,
                          ct_moments *moments);

/* Sums are added in one order everywhere: voxel i of a block goes to the running sum
 * i % CT_PARTIAL_SUMS, the sums are folded in halves, and the host adds the blocks in turn. */
enum { CT_PARTIAL_SUMS = 256, CT_SUM_BLOCK = 128 * CT_PARTIAL_SUMS };

typedef struct ct_block_sum {
    double sum, count;
} ct_block_sum;

CT_SHARED double ct_summand(double value, double center, bool squared) {
    return squared ? (value - center) * (value - center) : value;
}

ctpipe_status ct_block_sums_cuda(ct_exec *exec, const ctpipe_volume *volume,
                                 const ctpipe_volume *within, double center, bool squared,
                                 ct_block_sum *sums);
/* Adds to cleared counts on the device. */
ctpipe_status ct_histogram_cuda(ct_exec *exec, const ctpipe_volume *volume,
                                const ctpipe_volume *within, ct_bins bins, uint64_t *counts);

#endif
