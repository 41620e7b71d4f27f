/* Where write_patches cuts: around points, around lesions, or on a grid. */
#ifndef CT_PIPELINE_STAGES_WRITE_PATCHES_PLACES_H
#define CT_PIPELINE_STAGES_WRITE_PATCHES_PLACES_H

#include "kernels/labels/lesions.h"
#include "pipeline/engine/call.h"
#include "pipeline/stages/write/patches/points.h"

#define CT_MAX_PATCHES 100000

typedef struct ct_patch {
    int64_t centre[3];       /* a voxel's index, which may lie outside the volume */
    const ct_point *point;   /* what it is cut around, */
    const ct_lesion *lesion; /* or NULL */
} ct_patch;

typedef struct ct_patches {
    ct_patch *items; /* in scratch */
    size_t count;
} ct_patches;

void ct_patch_size(const ctpipe_call *call, int64_t size[3]);
bool ct_patch_is_outside(const ct_patch *patch, const ctpipe_grid *grid);
/* For `run`. Warns if there are none, and of points outside the volume. */
ctpipe_status ct_place_patches(ctpipe_call *call, ct_patches *patches);

#endif
