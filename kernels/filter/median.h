/* The exact median over a box of 2 * radius + 1 voxels along each axis. */
#ifndef CT_KERNELS_FILTER_MEDIAN_H
#define CT_KERNELS_FILTER_MEDIAN_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

/* The voxels of the largest box can still be counted in an int16. */
#define CT_MEDIAN_MAX_RADIUS 15

static inline int ct_median_box_voxels(const int radius[3]) {
    return (2 * radius[0] + 1) * (2 * radius[1] + 1) * (2 * radius[2] + 1);
}

/* On the CPU. A device takes none. */
size_t ct_median_scratch_bytes(const ctpipe_grid *grid, const int radius[3], int threads);
/* `out` has the view's type and is apart from the input. -0 orders below +0. */
ctpipe_status ct_median(ct_exec *exec, const ct_view *in, const int radius[3], void *out);

#endif
