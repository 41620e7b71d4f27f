#include "kernels/mask/morphology.h"
#include "pipeline/stages/common/masks.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ct_morphology_op op = ct_call_choice(call, "op");
    int passes = op == CT_OPEN || op == CT_CLOSE ? 2 : 1;
    ctpipe_call_expect(call, ct_morphology_scratch_bytes(&layout->grid),
                       1e-9 * passes * ct_voxel_count(&layout->grid));
    ct_call_expect_on_device(call, ct_morphology_device_bytes(&layout->grid));
    return ct_morphology_check(&layout->grid, ctpipe_call_number(call, "radius"),
                               ct_call_error(call));
}

static ctpipe_status run(ctpipe_call *call) {
    ct_mask_change mask;
    CT_TRY(ct_call_change_mask(call, &mask));
    return ct_morphology(ct_call_exec(call), mask.grid, ct_call_choice(call, "op"),
                         ctpipe_call_number(call, "radius"), mask.in, mask.out);
}

static const ctpipe_parameter parameters[] = {
    {.name = "op",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .flags = CTPIPE_FLAG_REQUIRED,
     .help = "open erodes and then dilates; close does the reverse",
     .choices = CT_MORPHOLOGY_CHOICES},
    {.name = "radius",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .flags = CTPIPE_FLAG_REQUIRED,
     .help = "the ball's radius in mm",
     .max = 10000},
    {0},
};

const ctpipe_stage ct_stage_morphology = {
    .name = "morphology",
    .summary = "Erode, dilate, open or close the mask with a ball",
    .details =
        "The ball holds the voxel centres at most `radius` mm away. A centre within one part in a "
        "million of `radius` counts as inside, so 2.4 mm reaches three voxels of 0.8 mm however "
        "the header rounded that spacing. A radius below the spacing does nothing along that axis. "
        "The axes count as perpendicular, so put `untilt` first on a sheared grid.\n\n"
        "Outside the volume the edge voxel repeats, so a mask does not erode where the edge of the "
        "scan cuts it. This equals SciPy's `binary_erosion(border_value=1)` and `binary_dilation`. "
        "A large ball is computed by an exact distance transform, so it takes only a few steps for "
        "each voxel that it can reach.",
    .example = "morphology: {op: close, radius: 3}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_NEEDS_MASK,
    .reads = CTPIPE_USES_MASK,
    .replaces = CTPIPE_USES_MASK,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
