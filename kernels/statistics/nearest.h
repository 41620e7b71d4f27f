/* The distance from a voxel to the nearest of a set of voxels, on the host. */
#ifndef CT_KERNELS_STATISTICS_NEAREST_H
#define CT_KERNELS_STATISTICS_NEAREST_H

#include "core/exec/exec.h"

typedef struct ct_point {
    int32_t at[3];
} ct_point;

typedef struct ct_points {
    ct_point *items;
    int64_t count;
} ct_points;

/* Gives a distance in mm for each of `from`. `to` has at least one point, and is reordered. */
ctpipe_status ct_nearest_distances(ct_exec *exec, ct_points from, ct_points to,
                                   const double spacing[3], float *distances);

#endif
