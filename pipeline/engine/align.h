/* Putting labels and channels on the image's grid. */
#ifndef CT_PIPELINE_ENGINE_ALIGN_H
#define CT_PIPELINE_ENGINE_ALIGN_H

#include "pipeline/config/config.h"
#include "pipeline/engine/held.h"

/* How a volume gets there. */
typedef struct ct_alignment {
    bool is_labels, is_interpolated;
    ctpipe_grid grid; /* its own, as far as that is believed */
    /* If it is not interpolated, it is put in the image's storage order and pasted in. */
    ct_axes axes;
    int64_t corner[3];
    double offset; /* how far its header is from that place, in voxels */
} ct_alignment;

/* The image's grid as its header gives it, and as it is after `input.spacing`. */
typedef struct ct_image_grids {
    ctpipe_grid header, corrected;
} ct_image_grids;

/* The same origin and directions with another spacing. */
ctpipe_grid ct_grid_respaced(const ctpipe_grid *grid, const double spacing[3]);
/* `name` is "labels" or a channel's. A volume that `align` cannot place is CTPIPE_ERROR_INPUT. */
ctpipe_status ct_find_alignment(const ct_scan *scan, const char *name, ct_align align,
                                const ct_image_grids *image, ct_alignment *alignment,
                                ctpipe_error *error);
ctpipe_type ct_aligned_type(const ct_alignment *alignment, ctpipe_type type);
/* `exec` runs where the voxels are. Their range must be known, and is known afterwards. */
ctpipe_status ct_align_volume(ct_exec *exec, const ct_alignment *alignment, const ctpipe_grid *grid,
                              ct_held_volume *held);

#endif
