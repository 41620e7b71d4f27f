#include "kernels/render/project.h"
#include "pipeline/stages/common/moving.h"

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    int *axis = ctpipe_call_state(call);
    *axis = ct_grid_plane_axis(&layout->grid, (ct_plane)ct_call_choice(call, "plane"));
    ctpipe_call_expect(call, 0, ct_copy_seconds(layout));

    int64_t size[3];
    double middle[3] = {0};
    memcpy(size, layout->grid.size, sizeof size);
    middle[*axis] = (double)(size[*axis] - 1) / 2;
    size[*axis] = 1;
    layout->grid = ct_grid_box(&layout->grid, middle, size);
    if (ct_call_choice(call, "method") == CT_PROJECT_MEAN)
        ct_plan_float_image(call, layout);
    return CTPIPE_OK;
}

static ctpipe_status project(ctpipe_call *call, ctpipe_role role, const ct_view *in,
                             const ctpipe_volume *out) {
    const int *axis = ctpipe_call_state(call);
    int method = role == CTPIPE_IMAGE ? ct_call_choice(call, "method") : CT_PROJECT_MAX;
    return ct_project(ct_call_exec(call), in, *axis, (ct_projection)method, out);
}

static ctpipe_status run(ctpipe_call *call) {
    if (ct_call_choice(call, "method") == CT_PROJECT_MEAN)
        CT_TRY(ct_call_before_blending(call));
    return ct_move_volumes(call, project);
}

static const ctpipe_parameter parameters[] = {
    {"plane", CTPIPE_PARAMETER_CHOICE, .choices = CT_PLANE_CHOICES, .fallback = "axial",
     .help = "the plane of the one slice that is left"},
    {"method", CTPIPE_PARAMETER_CHOICE, .choices = "max|min|mean", .fallback = "max",
     .help = "how the voxels behind each pixel are combined"},
    {0},
};

const ctpipe_stage ct_stage_project = {
    .name = "project",
    .summary = "Collapse the volume into one slice, such as a maximum intensity projection",
    .details = "The projection runs along the storage axis that is closest to perpendicular to the "
               "plane. The resulting slice is placed in the middle of the volume. `max` and `min` "
               "keep the type; `mean` gives float32. Labels and masks take the maximum.",
    .example = "project: {plane: coronal, method: max}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_IRREVERSIBLE,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(int),
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
