/* Gaussian smoothing, as SciPy's gaussian_filter(truncate=4, mode="nearest"). Sigmas are in voxels,
 * and 0 leaves an axis alone. */
#ifndef CT_KERNELS_FILTER_GAUSSIAN_H
#define CT_KERNELS_FILTER_GAUSSIAN_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

#define CT_GAUSSIAN_MAX_SIGMA 128
#define CT_GAUSSIAN_MAX_RADIUS (4 * CT_GAUSSIAN_MAX_SIGMA)

/* For a sigma within the limit. */
int ct_gaussian_radius(double sigma);
/* Fails with CTPIPE_ERROR_STAGE past the limit. */
ctpipe_status ct_gaussian_check(const double sigma[3], ctpipe_error *error);
/* On the CPU. A device takes at most one float volume. */
size_t ct_gaussian_scratch_bytes(const ctpipe_grid *grid, const double sigma[3], int threads);
/* `out` is apart from the input. Where all the voxels in reach are equal, that value stays. */
ctpipe_status ct_gaussian(ct_exec *exec, const ct_view *in, const double sigma[3], float *out);

#endif
