/* Where one axis is sampled, and the tables that both back ends work from. Tables are scratch;
 * NULL or a status tells of a failure. */
#ifndef CT_KERNELS_RESAMPLE_SAMPLING_H
#define CT_KERNELS_RESAMPLE_SAMPLING_H

#include "core/exec/exec.h"
#include "kernels/resample/interpolate.h"

/* Output voxel j lies at input index (j + before) * numerator / denominator + after. The ratio is
 * kept in two parts so that a position that is a half on paper is one here. */
typedef struct ct_sampling {
    int64_t in_size, out_size;
    double before, numerator, denominator, after;
    ct_interpolation method;
} ct_sampling;

double ct_sampling_position(const ct_sampling *sampling, int64_t j);
/* In host memory. */
const int32_t *ct_sampling_nearest(ct_exec *exec, const ct_sampling *sampling);
/* Where the kernels run. With CT_NEAREST, each bracket is the nearest voxel twice. */
const ct_bracket *ct_sampling_brackets(ct_exec *exec, const ct_sampling *sampling);

/* The cubic spline's response to one voxel shrinks by 0.268 with each voxel of distance. Cut off
 * here, it is within 1e-5 of the value range even on the worst volume, and the recursive
 * prefilter and the interpolation become one short filter. */
#define CT_CUBIC_TAPS 20

/* Output j is voxel nearest[j] plus, summed for k below `count` in that order, its ct_pull toward
 * voxel first[j] + k by weights[j * count + k]. Those indices may lie outside the axis, where the
 * edge voxel repeats. */
typedef struct ct_taps {
    int count; /* 0 where voxels are only picked, 1 for linear, or CT_CUBIC_TAPS */
    bool is_identity;
    const int32_t *nearest, *first;
    const float *weights;
} ct_taps;

/* In host memory, as one block that begins with `weights`. */
ctpipe_status ct_sampling_taps(ct_exec *exec, const ct_sampling *sampling, ct_taps *taps);
/* Moves them to where the kernels run. */
ctpipe_status ct_taps_send(ct_exec *exec, int64_t out_size, ct_taps *taps);

#endif
