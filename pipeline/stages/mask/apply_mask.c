#include "kernels/mask/masks.h"
#include "pipeline/stages/common/moving.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ct_plan_fill(call, layout);
    ctpipe_call_expect(call, 0, ct_copy_seconds(layout));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ctpipe_volume *mask = ctpipe_call_input(call, CTPIPE_MASK);
    const ct_view *in = mask ? ct_call_view(call, CTPIPE_IMAGE) : NULL;
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    double range[2];
    ctpipe_call_range(call, CTPIPE_MASK, range);
    if (range[1] == 0)
        CT_TRY(
            ctpipe_call_warn(call, "empty_mask", "the mask is empty, so the whole image is blank"));
    return ct_apply_mask(ct_call_exec(call), in, mask->voxels, ct_call_fill(call), out);
}

static const ctpipe_parameter parameters[] = {
    {.name = "fill",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .help = "the value outside the mask; by default the image's minimum",
     .min = -3e38,
     .max = 3e38},
    {0},
};

const ctpipe_stage ct_stage_apply_mask = {
    .name = "apply_mask",
    .summary = "Blank the image outside the mask",
    .details = "The image keeps its type if that type can hold `fill`, and otherwise becomes "
               "float32. Labels are left alone.",
    .example = "apply_mask: {fill: -1000}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_NEEDS_MASK,
    .reads = CTPIPE_USES_IMAGE | CTPIPE_USES_MASK,
    .replaces = CTPIPE_USES_IMAGE,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
