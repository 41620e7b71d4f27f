/* Connected components of a mask, and the holes in it. In both functions `out` may be `in`. */
#ifndef CT_KERNELS_COMPONENTS_H
#define CT_KERNELS_COMPONENTS_H

#include "core/exec.h"
#include "core/volume.h"

/* The limit on a mask's runs, the stretches of set voxels along a row. */
#define CT_MAX_RUNS ((int64_t)1 << 29)

/* For the axis of slices that are each on their own. */
#define CT_NO_AXIS (-1)

typedef struct ct_component_rule {
    int connectivity;    /* 6, 18 or 26 */
    bool drop_border[3]; /* first drop those that touch either end of these axes */
    int64_t min_voxels;
    int64_t keep; /* the largest so many, a tie going to the first in memory; 0 keeps all */
} ct_component_rule;

typedef struct ct_component_counts {
    int64_t found, kept;
} ct_component_counts;

/* The fewest voxels that hold `cubic_mm`, give or take the rounding of float32 spacings. */
int64_t ct_voxels_to_fill(const ctpipe_grid *grid, double cubic_mm);
/* Allows for a few runs in each row; noise can take up to 6 bytes a voxel. */
size_t ct_components_scratch_bytes(const ctpipe_grid *grid);
/* `counts` may be NULL. */
ctpipe_status ct_keep_components(ct_exec *exec, const ctpipe_grid *grid,
                                 const ct_component_rule *rule, const uint8_t *in, uint8_t *out,
                                 ct_component_counts *counts);
/* Sets the background that has no path through voxel faces to the border of the volume, or of
 * its slice across `slice_axis`. */
ctpipe_status ct_fill_holes(ct_exec *exec, const ctpipe_grid *grid, int slice_axis,
                            const uint8_t *in, uint8_t *out);

#endif
