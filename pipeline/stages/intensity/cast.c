#include "pipeline/stages/common/convert.h"
#include "pipeline/stages/common/pointwise.h"

static const ctpipe_parameter parameters[] = {
    {"type", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_REQUIRED, .help = "the new voxel type",
     .choices = CT_TYPE_CHOICES},
    {0},
};

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    return ct_plan_image_type(call, layout, CTPIPE_UINT8 + ct_call_choice(call, "type"));
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    if (!image)
        return ctpipe_call_status(call);
    CT_TRY(ct_warn_of_conversion(call, image, layout->types[CTPIPE_IMAGE]));
    return ct_pointwise_use(call, ct_cast_formula(layout->types[CTPIPE_IMAGE]));
}

const ctpipe_stage ct_stage_cast = {
    .name = "cast",
    .summary = "Change the image's voxel type",
    .details = "For an integer type, values are rounded, and a half goes to the even number. A "
               "value that the type cannot hold becomes the nearest one that it can, and a warning "
               "counts those voxels. Rounding an image that lies within 16 of 0, such as a "
               "normalized one, draws a warning too.",
    .example = "cast: {type: uint8}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MONOTONIC,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .plan = plan,
    .measure = measure,
    CT_POINTWISE,
};
