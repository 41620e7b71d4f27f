#include "kernels/filter/gaussian.h"
#include "pipeline/stages/common/image_type.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    const ctpipe_grid *grid = &layout->grid;
    double *sigma = ctpipe_call_state(call);
    ctpipe_call_triple(call, "sigma", sigma);
    if (ct_call_flag(call, "per_slice"))
        sigma[ct_grid_plane_axis(grid, CT_AXIAL)] = 0;
    for (int axis = 0; axis < 3; axis++)
        sigma[axis] = grid->size[axis] > 1 ? sigma[axis] / grid->spacing[axis] : 0;
    CT_TRY(ct_gaussian_check(sigma, ct_call_error(call)));

    double seconds_per_voxel = 2e-9 + 0.5e-9 * (sigma[0] + sigma[1] + sigma[2]);
    ctpipe_call_expect(call, ct_gaussian_scratch_bytes(grid, sigma, ctpipe_call_threads(call)),
                       seconds_per_voxel * ct_voxel_count(grid));
    ct_call_expect_on_device(call, ct_volume_bytes(grid, CTPIPE_FLOAT32));
    return ct_plan_float_image(call, layout);
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_view *in = ct_call_view(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    return ct_gaussian(ct_call_exec(call), in, ctpipe_call_state(call), out->voxels);
}

static const ctpipe_parameter parameters[] = {
    {.name = "sigma",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .flags = CTPIPE_FLAG_REQUIRED | CTPIPE_FLAG_TRIPLE,
     .help = "the standard deviation in mm; 0 leaves an axis alone",
     .max = 1000},
    {.name = "per_slice",
     .kind = CTPIPE_PARAMETER_BOOLEAN,
     .help = "smooth each axial slice on its own, whatever the storage order",
     .fallback = "false"},
    {0},
};

const ctpipe_stage ct_stage_gaussian = {
    .name = "gaussian",
    .summary = "Smooth the image with a Gaussian",
    .details =
        "The result is float32 and agrees with SciPy's "
        "`gaussian_filter(image, sigma / spacing, truncate=4, mode=\"nearest\")`. A constant "
        "region keeps its value exactly. Labels and masks are left alone. For a full width "
        "at half maximum, divide it by 2.3548 to get `sigma`.",
    .example = "gaussian: {sigma: 1.5}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_BLENDS,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .state_size = sizeof(double[3]),
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
