/* What the geometry stages share: the channels, the labels and the mask move together. */
#ifndef CT_PIPELINE_STAGES_COMMON_MOVING_H
#define CT_PIPELINE_STAGES_COMMON_MOVING_H

#include "pipeline/stages/common/image_type.h"

#define CT_FILL_PARAMETER(where)                                                                   \
    {                                                                                              \
        "fill", CTPIPE_PARAMETER_NUMBER,                                                           \
            .min = -3e38, .max = 3e38,                                                             \
            .help = "the image's value " where "; by default its minimum. Other channels get "     \
                    "their own minimum, and labels and masks 0"                                    \
    }

/* The same axes with another size, and with voxel 0 where the index `start` was. */
ctpipe_grid ct_grid_box(const ctpipe_grid *grid, const double start[3], const int64_t size[3]);
/* Rounds a length in voxels up, but not for an excess that comes from a spacing kept as float32. */
double ct_voxels_to_cover(double voxels);
/* Turns the sizes that a plan has worked out into integers, or refuses them. */
ctpipe_status ct_plan_size(ctpipe_call *call, const double wanted[3], int64_t size[3]);
/* Makes the image float32 if its type cannot hold `fill`. */
void ct_plan_fill(ctpipe_call *call, ctpipe_layout *layout);
/* For ctpipe_call_expect: the core-seconds to copy every volume of a layout. */
double ct_copy_seconds(const ctpipe_layout *layout);
/* The parameter `fill`, or the image's minimum. */
double ct_call_fill(ctpipe_call *call);

/* Fills `out` from one of the case's volumes. */
typedef ctpipe_status ct_mover(ctpipe_call *call, ctpipe_role role, const ct_view *in,
                               const ctpipe_volume *out);
/* Runs `move` for each volume that is to be made now, and frees the scratch in between. */
ctpipe_status ct_move_volumes(ctpipe_call *call, ct_mover *move);
/* The same once their pending maps have been applied, for movers that read voxels in any order. */
ctpipe_status ct_move_stored_volumes(ctpipe_call *call, ct_mover *move);

/* For the `plan` of a stage that may pad a box: the type that `fill` needs, and its cost. */
void ct_plan_padding(ctpipe_call *call, ctpipe_layout *layout);
/* The `run` of a stage whose state is int64_t start[3]: copies the planned box from there. */
ctpipe_status ct_move_box(ctpipe_call *call);

#endif
