#include "kernels/filter/median.h"
#include "pipeline/engine/call.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    const ctpipe_grid *grid = &layout->grid;
    double given[3];
    ctpipe_call_triple(call, "radius", given);
    if (ct_call_flag(call, "per_slice"))
        given[ct_grid_plane_axis(grid, CT_AXIAL)] = 0;
    int *radius = ctpipe_call_state(call);
    for (int axis = 0; axis < 3; axis++)
        radius[axis] = grid->size[axis] > 1 ? (int)given[axis] : 0;

    /* Radius 1 has a network; larger boxes are searched, at a step for each bit of a voxel. */
    double bytes = (double)ct_type_size(layout->types[CTPIPE_IMAGE]);
    double seconds_per_voxel = CT_MAX(CT_MAX(radius[0], radius[1]), radius[2]) <= 1
                                   ? 1e-9 * bytes
                                   : 0.06e-9 * bytes * bytes * ct_median_box_voxels(radius);
    ctpipe_call_expect(call, ct_median_scratch_bytes(grid, radius, ctpipe_call_threads(call)),
                       seconds_per_voxel * ct_voxel_count(grid));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_view *in = ct_call_view(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    return ct_median(ct_call_exec(call), in, ctpipe_call_state(call), out->voxels);
}

static const ctpipe_parameter parameters[] = {
    {.name = "radius",
     .kind = CTPIPE_PARAMETER_INTEGER,
     .flags = CTPIPE_FLAG_TRIPLE,
     .help = "in voxels: 1 is a box of 3x3x3, and 0 leaves an axis alone",
     .fallback = "1",
     .max = CT_MEDIAN_MAX_RADIUS},
    {.name = "per_slice",
     .kind = CTPIPE_PARAMETER_BOOLEAN,
     .help = "filter each axial slice on its own, whatever the storage order",
     .fallback = "false"},
    {0},
};

const ctpipe_stage ct_stage_median = {
    .name = "median",
    .summary = "Replace each voxel by the median of the box around it",
    .details =
        "The result is exact, keeps the type and equals SciPy's `median_filter(image, size=2 * "
        "radius + 1, mode=\"nearest\")`. It counts -0 as less than +0. Radius 1 is by far the "
        "fastest. For larger radii, the time grows with the number of voxels in the box.",
    .example = "median: {radius: 1}",
    .parameters = parameters,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_IMAGE,
    .state_size = sizeof(int[3]),
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
