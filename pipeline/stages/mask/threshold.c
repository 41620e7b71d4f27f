#include "kernels/mask/masks.h"
#include "pipeline/engine/call.h"

enum { WITHIN_LABELS, WITHIN_MASK };

static double bound(const ctpipe_call *call, const char *name, double unset) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    return value ? value->number : unset;
}

static ctpipe_status check(ctpipe_call *call) {
    double min = bound(call, "min", -INFINITY), max = bound(call, "max", INFINITY);
    if (isinf(min) && isinf(max))
        return ctpipe_call_fail(call, NULL, "give min, max or both");
    if (min > max)
        return ctpipe_call_fail(call, "max", "max is below min");
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    int64_t count = ct_voxel_count(&layout->grid);
    bool needs_spare = ct_call_flag(call, "invert") && ctpipe_call_parameter(call, "within");
    ctpipe_call_expect(call, needs_spare ? (size_t)count : 0, 0.3e-9 * (double)count);
    return CTPIPE_OK;
}

/* The mask that `within` names, made in `spare` if it names the labels; NULL if it is unset. */
static ctpipe_status find_region(ctpipe_call *call, uint8_t *spare, const uint8_t **region) {
    const ctpipe_volume *within;
    CT_TRY(ct_call_within(call, &within));
    if (!within || ct_call_choice(call, "within") == WITHIN_MASK) {
        *region = within ? within->voxels : NULL;
        return CTPIPE_OK;
    }
    ct_view labels = ct_view_of(within);
    *region = spare;
    return ct_threshold(ct_call_exec(call), &labels, 1, INFINITY, NULL, spare);
}

static ctpipe_status run(ctpipe_call *call) {
    ctpipe_role role = CTPIPE_IMAGE;
    ct_call_role(call, "volume", &role);
    const ct_view *in = ct_call_view(call, role);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_MASK) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    const uint8_t *region;
    CT_TRY(find_region(call, out->voxels, &region));
    ct_exec *exec = ct_call_exec(call);
    double min = bound(call, "min", -INFINITY), max = bound(call, "max", INFINITY);
    if (!ct_call_flag(call, "invert"))
        return ct_threshold(exec, in, min, max, region, out->voxels);
    int64_t count = ct_voxel_count(&out->grid);
    uint8_t *in_range = region ? ct_scratch(exec, (size_t)count) : out->voxels;
    if (!in_range)
        return ct_call_failure(call);
    CT_TRY(ct_threshold(exec, in, min, max, NULL, in_range));
    return region ? ct_combine_masks(exec, CT_A_NOT_B, region, in_range, count, out->voxels)
                  : ct_combine_masks(exec, CT_NOT_A, in_range, in_range, count, out->voxels);
}

static const ctpipe_parameter parameters[] = {
    {.name = "min", .kind = CTPIPE_PARAMETER_NUMBER, .help = "the lowest value in the mask"},
    {.name = "max", .kind = CTPIPE_PARAMETER_NUMBER, .help = "the highest value in the mask"},
    {.name = "volume",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .flags = CTPIPE_FLAG_NAMES_ROLE,
     .help = "the volume whose values are tested",
     .fallback = "image",
     .choices = "image|labels"},
    {.name = "within",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .flags = CTPIPE_FLAG_NAMES_ROLE,
     .help = "take only voxels with a label above 0, or in the mask so far",
     .choices = "labels|mask"},
    {.name = "invert",
     .kind = CTPIPE_PARAMETER_BOOLEAN,
     .help = "take the values outside the range instead",
     .fallback = "false"},
    {0},
};

const ctpipe_stage ct_stage_threshold = {
    .name = "threshold",
    .summary = "Make the mask from a range of values",
    .details = "The mask is 1 where `min <= v <= max`, and replaces any earlier one. For a float32 "
               "image the bounds are rounded to float32 first, as NumPy does, so `max: 0.1` "
               "includes a voxel that holds 0.1.",
    .example = "threshold: {min: -1000, max: -400}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MAKES_MASK,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_MASK,
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
