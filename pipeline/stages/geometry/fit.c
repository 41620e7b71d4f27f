#include "pipeline/stages/common/moving.h"
#include "pipeline/stages/common/no_effect.h"

static ctpipe_status check(ctpipe_call *call) {
    if (!ctpipe_call_parameter(call, "size") == !ctpipe_call_parameter(call, "multiple_of"))
        return ctpipe_call_fail(call, NULL, "give either 'size' or 'multiple_of'");
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    int64_t *start = ctpipe_call_state(call), size[3];
    double wanted[3] = {0}, multiple[3] = {1, 1, 1}, corner[3];
    ctpipe_call_triple(call, "size", wanted);
    if (ctpipe_call_triple(call, "multiple_of", multiple))
        CT_TRY(ct_warn_if_given(call, "pad_only", "with 'multiple_of', which never crops"));
    for (int axis = 0; axis < 3; axis++) {
        double present = (double)layout->grid.size[axis];
        if (wanted[axis] == 0)
            wanted[axis] = ceil(present / multiple[axis]) * multiple[axis];
        if (ct_call_flag(call, "pad_only"))
            wanted[axis] = fmax(wanted[axis], present);
    }
    CT_TRY(ct_plan_size(call, wanted, size));
    for (int axis = 0; axis < 3; axis++) {
        /* Rounding toward zero leaves the odd voxel to the high end, cropping or padding. */
        start[axis] = (layout->grid.size[axis] - size[axis]) / 2;
        corner[axis] = (double)start[axis];
    }
    layout->grid = ct_grid_box(&layout->grid, corner, size);
    ct_plan_padding(call, layout);
    ctpipe_call_expect(call, 0, ct_copy_seconds(layout));
    return CTPIPE_OK;
}

static const ctpipe_parameter parameters[] = {
    {"size", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 0, .max = CT_MAX_AXIS,
     .help = "the size to crop or pad to, in voxels; 0 keeps an axis"},
    {"multiple_of", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 1, .max = CT_MAX_AXIS,
     .help = "pad each axis up to the next multiple of this many voxels"},
    CT_FILL_PARAMETER("in the padding"),
    {"pad_only", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "keep an axis that is longer than `size`"},
    {0},
};

const ctpipe_stage ct_stage_fit = {
    .name = "fit",
    .summary = "Crop or pad around the centre to a given size",
    .details = "Give `size` or `multiple_of`. If an odd number of voxels is added or removed, the "
               "extra one is at the high end. The image keeps its type, unless that cannot hold "
               "`fill`: then it becomes float32.",
    .example = "fit: {multiple_of: 16}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MOVES_VOLUMES,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(int64_t[3]),
    .check = check,
    .plan = plan,
    .run = ct_move_box,
    .run_cuda = ct_move_box,
};
