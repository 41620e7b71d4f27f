#include "kernels/mask/components.h"
#include "pipeline/stages/common/masks.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_call_expect(call, ct_components_scratch_bytes(&layout->grid),
                       0.7e-9 * ct_voxel_count(&layout->grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    ct_mask_change mask;
    CT_TRY(ct_call_change_mask(call, &mask));
    unsigned axes = ct_call_flag(call, "per_slice") ? ct_axial_axes(mask.grid) : CT_ALL_AXES;
    return ct_fill_holes(ct_call_exec(call), mask.grid, axes, mask.in, mask.out);
}

static const ctpipe_parameter parameters[] = {
    {.name = "per_slice",
     .kind = CTPIPE_PARAMETER_BOOLEAN,
     .help = "fill each axial slice on its own, whatever the storage order",
     .fallback = "false"},
    {0},
};

const ctpipe_stage ct_stage_fill_holes = {
    .name = "fill_holes",
    .summary = "Fill the holes in the mask",
    .details = "A hole is background with no path to the border through the faces of voxels, as in "
               "SciPy's `binary_fill_holes`. A cavity that the first or last slice cuts open, such "
               "as a lung, counts as a hole only with `per_slice`. A volume of just one slice has "
               "holes only with `per_slice`, too.",
    .example = "fill_holes: {per_slice: true}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_NEEDS_MASK,
    .reads = CTPIPE_USES_MASK,
    .replaces = CTPIPE_USES_MASK,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
