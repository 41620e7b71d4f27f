#include "pipeline/stages/common/pointwise.h"

static const ctpipe_parameter parameters[] = {
    {"scale", CTPIPE_PARAMETER_NUMBER, .help = "the factor", .fallback = "1"},
    {"offset", CTPIPE_PARAMETER_NUMBER, .help = "added afterwards", .fallback = "0"},
    {0},
};

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    return ct_pointwise_use(
        call, (ct_intensity){CT_RESCALE, .scale = (float)ctpipe_call_number(call, "scale"),
                             .offset = (float)ctpipe_call_number(call, "offset")});
}

const ctpipe_stage ct_stage_rescale = {
    .name = "rescale",
    .summary = "Multiply and add: v * scale + offset, in float32",
    .example = "rescale: {scale: 0.001, offset: 1}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .plan = ct_plan_fixed_formula,
    .measure = measure,
    CT_POINTWISE,
};
