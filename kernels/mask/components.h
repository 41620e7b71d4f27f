/* Connected components of a mask, and the holes in it. `out` may be `in` or the marker. */
#ifndef CT_KERNELS_MASK_COMPONENTS_H
#define CT_KERNELS_MASK_COMPONENTS_H

#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"

/* The limit on a mask's runs, the stretches of set voxels along a row. */
#define CT_MAX_RUNS ((int64_t)1 << 29)

/* Sets of axes have bit `axis` for each. */
#define CT_ALL_AXES 7U

static inline unsigned ct_axial_axes(const ctpipe_grid *grid) {
    return CT_ALL_AXES & ~(1U << ct_grid_plane_axis(grid, CT_AXIAL));
}

typedef struct ct_component_rule {
    int connectivity;     /* 6, 18 or 26 */
    unsigned axes;        /* the axes along which voxels are joined; 0 is all of them */
    unsigned drop_border; /* drop those that touch either end of these axes */
    int64_t min_voxels;
    /* Unless NULL, drop those with no voxel in this mask, or under `marked_percent` of theirs. */
    const uint8_t *marker;
    unsigned marked_percent;
    int64_t keep; /* the largest of the rest, a tie going to the first in memory; 0 keeps all */
} ct_component_rule;

typedef struct ct_component_counts {
    int64_t found, kept;
} ct_component_counts;

/* The fewest voxels that hold `cubic_mm`, give or take the rounding of float32 spacings. */
int64_t ct_voxels_to_fill(const ctpipe_grid *grid, double cubic_mm);
/* Allows for a few runs in each row. Noise takes up to 10 bytes a voxel, on a device and where
 * ct_can_spare allows it; otherwise it stays within this, and takes longer. */
size_t ct_components_scratch_bytes(const ctpipe_grid *grid);
/* `counts` may be NULL. */
ctpipe_status ct_keep_components(ct_exec *exec, const ctpipe_grid *grid,
                                 const ct_component_rule *rule, const uint8_t *in, uint8_t *out,
                                 ct_component_counts *counts);
/* Sets the background that cannot leave the volume by steps along `axes`: all three for holes in
 * the volume, two for holes in its slices, one for gaps in its lines. */
ctpipe_status ct_fill_holes(ct_exec *exec, const ctpipe_grid *grid, unsigned axes,
                            const uint8_t *in, uint8_t *out);

#endif
