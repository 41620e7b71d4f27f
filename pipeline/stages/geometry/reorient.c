#include "kernels/resample/permute.h"
#include "pipeline/stages/common/moving.h"

static bool find_axes(const ctpipe_call *call, const ctpipe_grid *grid, ct_axes *axes) {
    return ct_grid_axes_to(grid, ctpipe_call_parameter(call, "to")->text, axes);
}

static ctpipe_status check(ctpipe_call *call) {
    ctpipe_grid any = ct_grid_make((int64_t[]){1, 1, 1}, (double[]){1, 1, 1});
    ct_axes axes;
    if (find_axes(call, &any, &axes))
        return CTPIPE_OK;
    return ctpipe_call_fail(call, "to",
                            "'%s' is not an orientation: give one of R or L, one of A or P and one "
                            "of S or I, in any order, such as RAS or LPS",
                            ctpipe_call_parameter(call, "to")->text);
}

static bool only_flips(const ct_axes *axes) {
    return axes->from[0] == 0 && axes->from[1] == 1;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ct_axes *axes = ctpipe_call_state(call);
    find_axes(call, &layout->grid, axes);
    layout->grid = ct_grid_permuted(&layout->grid, axes);
    if (only_flips(axes))
        ct_call_expect_in_place(call);
    if (!ct_axes_are_identity(axes))
        ctpipe_call_expect(call, ct_permute_scratch_bytes(&layout->grid, ctpipe_call_threads(call)),
                           ct_copy_seconds(layout) * (axes->from[0] == 0 ? 1 : 3));
    return CTPIPE_OK;
}

static ctpipe_status reorder(ctpipe_call *call, ctpipe_role role, const ct_axes *axes) {
    const ctpipe_volume *own = ct_call_in_place(call, role);
    if (own)
        return ct_flip_in_place(ct_call_exec(call), own, axes);
    const ct_view *in = ct_call_view(call, role);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, role) : NULL;
    return out ? ct_permute_view(ct_call_exec(call), in, axes, out) : ct_call_failure(call);
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_axes *axes = ctpipe_call_state(call);
    for (ctpipe_role role = 0; role < CTPIPE_ROLE_COUNT && !ct_axes_are_identity(axes); role++)
        if (ctpipe_call_incoming(call)->types[role] != CTPIPE_ABSENT)
            CT_TRY(reorder(call, role, axes));
    return CTPIPE_OK;
}

static const ctpipe_parameter parameters[] = {
    {"to", CTPIPE_PARAMETER_TEXT, .fallback = "RAS",
     .help = "where the three axes point, as in nibabel: any of the 48 codes, such as RAS or LPS"},
    {0},
};

const ctpipe_stage ct_stage_reorient = {
    .name = "reorient",
    .summary = "Reorder and flip the axes into one anatomical orientation",
    .details = "No value changes and every voxel keeps its world position; an oblique scan stays "
               "oblique. Later stages settle ties by storage order, so put this stage first to get "
               "the same result however a scan is stored.",
    .example = "reorient: {to: RAS}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_MOVES_VOLUMES |
             CTPIPE_STAGE_ORDERS_AXES,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(ct_axes),
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
