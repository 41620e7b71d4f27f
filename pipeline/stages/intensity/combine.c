#include "kernels/intensity/intensity.h"
#include "pipeline/stages/common/image_type.h"

static const ctpipe_parameter parameters[] = {
    {"with", CTPIPE_PARAMETER_VOLUME_FILE, CTPIPE_FLAG_REQUIRED,
     .help = "a file on the current grid, in any storage order; may use {case}"},
    {"op", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_REQUIRED,
     .help = "the operation; subtract gives the image minus the file",
     .choices = "add|subtract|multiply|min|max"},
    {0},
};

/* Called in `plan` for the header, and in `measure` for the type that the voxels settle on. */
static ctpipe_status choose_type(ctpipe_call *call, ctpipe_layout *layout) {
    if (ct_call_exec(call) || !ct_call_grid_is_provisional(call))
        CT_TRY(ct_call_check_file_grid(call, "with"));
    const ctpipe_volume *other = ctpipe_call_file(call, "with");
    if (!other)
        return ctpipe_call_status(call);
    if (ct_type_is_colour(other->type))
        return ctpipe_call_fail(call, NULL, "the file %s is in colour",
                                ctpipe_call_parameter(call, "with")->text);
    if (ct_call_choice(call, "op") < CT_LESSER)
        return ct_plan_float_image(call, layout);
    bool keeps_type = other->type == ctpipe_call_incoming(call)->types[CTPIPE_IMAGE];
    layout->types[CTPIPE_IMAGE] = keeps_type ? other->type : CTPIPE_FLOAT32;
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ctpipe_volume *other = ctpipe_call_file(call, "with");
    const ct_view *image = other ? ct_call_view(call, CTPIPE_IMAGE) : NULL;
    const ctpipe_volume *out = image ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    ct_view right = ct_view_of(other);
    return ct_combine(ct_call_exec(call), ct_call_choice(call, "op"), image, &right, out);
}

const ctpipe_stage ct_stage_combine = {
    .name = "combine",
    .summary = "Combine the image with a second file, voxel by voxel",
    .details = "The result is float32, so integers cannot overflow. `min` and `max` keep the type "
               "if both volumes have the same one.",
    .example = "combine: {with: other.nii.gz, op: subtract}",
    .parameters = parameters,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .plan = choose_type,
    .measure = choose_type,
    .run = run,
    .run_cuda = run,
};
