/* Reductions along the axes of a volume. */
#ifndef CT_KERNELS_RENDER_PROJECT_H
#define CT_KERNELS_RENDER_PROJECT_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

/* In the order of the stage's choices. */
typedef enum ct_projection { CT_PROJECT_MAX, CT_PROJECT_MIN, CT_PROJECT_MEAN } ct_projection;

/* `out` has one voxel along `axis`. It has the view's type, or float32 for the mean, which is
 * summed in double from the first slice to the last. */
ctpipe_status ct_project(ct_exec *exec, const ct_view *in, int axis, ct_projection method,
                         const ctpipe_volume *out);

/* The lowest and highest key (see ct_load_key) of each slice. */
typedef struct ct_slice_ranges {
    int32_t *low, *high;
} ct_slice_ranges;

/* For the slices across `axis`. The arrays are host scratch. */
ctpipe_status ct_find_slice_ranges(ct_exec *exec, const ct_view *in, int axis,
                                   ct_slice_ranges *ranges);

ctpipe_status ct_project_cuda(ct_exec *exec, const ctpipe_volume *in, int axis,
                              ct_projection method, const ctpipe_volume *out);
/* Widens `ranges`, which is on the device. */
ctpipe_status ct_find_slice_ranges_cuda(ct_exec *exec, const ctpipe_volume *in, int axis,
                                        ct_slice_ranges ranges);

#endif
