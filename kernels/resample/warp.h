/* Resampling through any affine map of indices: onto oblique and sheared grids. */
#ifndef CT_KERNELS_RESAMPLE_WARP_H
#define CT_KERNELS_RESAMPLE_WARP_H

#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "kernels/resample/interpolate.h"

/* A position is inside up to this far past the first and last voxel: half a voxel, and the
 * rounding of an affine that a file kept in float32. */
#define CT_WARP_REACH 0.5001

typedef struct ct_warp_settings {
    double matrix[3][4]; /* from the output's indices to the input's */
    ct_interpolation method;
    bool clamp;             /* to the view's range */
    double fill;            /* for positions outside; the output's type holds it */
    bool halves_go_down[3]; /* for nearest, which otherwise takes the higher index */
} ct_warp_settings;

/* The view has no maps. Linear and cubic give float32, the others keep the type. Cubic takes a
 * float volume of scratch. */
ctpipe_status ct_warp(ct_exec *exec, const ct_view *in, const ct_warp_settings *settings,
                      const ctpipe_volume *out);

struct ct_warp_job;
ctpipe_status ct_warp_cuda(ct_exec *exec, const struct ct_warp_job *job, const ctpipe_volume *out);

#endif
