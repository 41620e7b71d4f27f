#include "pipeline/stages/common/convert.h"
#include "pipeline/stages/common/pointwise.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    if (ct_type_is_colour(layout->types[CTPIPE_IMAGE]))
        layout->types[CTPIPE_IMAGE] = CTPIPE_UINT8;
    return CTPIPE_OK;
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_type type = ctpipe_call_incoming(call)->types[CTPIPE_IMAGE];
    return ct_pointwise_use(call, ct_type_is_colour(type) ? (ct_intensity){.op = CT_GRAYSCALE}
                                                          : ct_cast_formula(type));
}

const ctpipe_stage ct_stage_grayscale = {
    .name = "grayscale",
    .summary = "Turn an RGB or RGBA image into uint8",
    .details = "The gray value is `(299 R + 587 G + 114 B) / 1000`, rounded down. An image that is "
               "gray already stays as it is.",
    .example = "grayscale",
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .plan = plan,
    .measure = measure,
    CT_POINTWISE,
};
