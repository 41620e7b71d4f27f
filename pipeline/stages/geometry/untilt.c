#include "kernels/resample/warp.h"
#include "pipeline/engine/axis_order.h"
#include "pipeline/stages/common/moving.h"

/* In voxels, from the first slice to the last. Less is the rounding of an affine. */
#define LEAST_SHIFT 0.01

typedef struct untilt_state {
    bool is_tilted;
    bool is_backward[3]; /* whether an axis counts from its high end */
    double matrix[3][4];
} untilt_state;

/* Within half a degree, which allows for directions that a header gives to few digits. */
static bool has_rectangular_slices(const ctpipe_grid *grid, int across) {
    int u = (across + 1) % 3, v = (across + 2) % 3;
    return fabs(ct_grid_column_dot(grid, u, v)) <
           1e-2 * ct_grid_column_length(grid, u) * ct_grid_column_length(grid, v);
}

/* Square pixels, or else a step that is well above both their sides. */
static bool has_spacing_of_slices(const ctpipe_grid *grid, int across) {
    double u = ct_grid_column_length(grid, (across + 1) % 3);
    double v = ct_grid_column_length(grid, (across + 2) % 3);
    return fabs(u - v) < 1e-3 * u || ct_grid_column_length(grid, across) > 1.5 * fmax(u, v);
}

/* The storage order says nothing once a scan has been reordered, so the shape of the grid decides.
 * A scanner's slices are rectangles. A tilt about one axis leaves two planes of those, which the
 * spacing tells apart. Where that fails too, the slices are taken to be axial. */
static int slice_axis(const ctpipe_grid *grid) {
    int best = 0, best_rank = -1;
    for (ct_plane plane = CT_AXIAL; plane <= CT_SAGITTAL; plane++) {
        int axis = ct_grid_plane_axis(grid, plane);
        int rank = has_rectangular_slices(grid, axis) ? 1 + has_spacing_of_slices(grid, axis) : 0;
        if (rank > best_rank) {
            best = axis;
            best_rank = rank;
        }
    }
    return best;
}

/* The first slice stays where it is, and halves round to the higher index. After a `reorient`,
 * those are counted as in RAS, so that the order that it chose makes no difference. */
static void find_backward_axes(const ctpipe_call *call, bool is_backward[3]) {
    char code[4];
    ct_grid_orientation(&ctpipe_call_incoming(call)->grid, code);
    for (int axis = 0; axis < 3; axis++)
        is_backward[axis] = ct_call_axes_are_ordered(call) && strchr("LPI", code[axis]);
}

/* How many voxels along the other two axes each slice lies beside the one before it. */
static void find_drift(const ctpipe_grid *grid, int across, double drift[3]) {
    int u = (across + 1) % 3, v = (across + 2) % 3;
    double uu = ct_grid_column_dot(grid, u, u), vv = ct_grid_column_dot(grid, v, v),
           uv = ct_grid_column_dot(grid, u, v);
    double uw = ct_grid_column_dot(grid, u, across), vw = ct_grid_column_dot(grid, v, across);
    drift[u] = (uw * vv - vw * uv) / (uu * vv - uv * uv);
    drift[v] = (vw * uu - uw * uv) / (uu * vv - uv * uv);
    drift[across] = 0;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    untilt_state *state = ctpipe_call_state(call);
    const ctpipe_grid tilted = layout->grid;
    int across = slice_axis(&tilted);
    double drift[3], start[3], wanted[3], steps = (double)(tilted.size[across] - 1);
    find_drift(&tilted, across, drift);
    find_backward_axes(call, state->is_backward);
    for (int axis = 0; axis < 3; axis++) {
        double growth = ceil(fabs(drift[axis]) * steps - LEAST_SHIFT);
        state->is_tilted |= fabs(drift[axis]) * fmax(steps, 1) > LEAST_SHIFT;
        if (state->is_backward[across])
            start[axis] = drift[axis] * steps - (drift[axis] > 0 ? growth : 0);
        else
            start[axis] = drift[axis] < 0 ? -growth : 0;
        wanted[axis] = (double)tilted.size[axis] + growth;
        state->matrix[axis][across] = -drift[axis];
        state->matrix[axis][axis] = 1;
        state->matrix[axis][3] = start[axis];
    }
    if (!state->is_tilted)
        return CTPIPE_OK;

    int64_t size[3];
    CT_TRY(ct_plan_size(call, wanted, size));
    layout->grid = ct_grid_box(&tilted, start, size);
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++)
            layout->grid.affine[row][across] -= drift[axis] * tilted.affine[row][axis];
    layout->grid.spacing[across] = ct_grid_column_length(&layout->grid, across);
    size_t mapped = ct_volume_bytes(&tilted, layout->types[CTPIPE_IMAGE]);
    ct_plan_float_image(call, layout);
    ctpipe_call_expect(call, mapped, 10 * ct_copy_seconds(layout));
    return CTPIPE_OK;
}

static ctpipe_status shift_slices(ctpipe_call *call, ctpipe_role role, const ct_view *in,
                                  const ctpipe_volume *out) {
    const untilt_state *state = ctpipe_call_state(call);
    ct_warp_settings settings = {.method = CT_NEAREST};
    if (role == CTPIPE_IMAGE)
        settings = (ct_warp_settings){.method = CT_LINEAR, .fill = ct_call_fill(call)};
    memcpy(settings.halves_go_down, state->is_backward, sizeof settings.halves_go_down);
    memcpy(settings.matrix, state->matrix, sizeof settings.matrix);
    return ct_warp(ct_call_exec(call), in, &settings, out);
}

static ctpipe_status run(ctpipe_call *call) {
    const untilt_state *state = ctpipe_call_state(call);
    if (!state->is_tilted)
        return CTPIPE_OK;
    CT_TRY(ct_call_before_blending(call));
    return ct_move_stored_volumes(call, shift_slices);
}

static const ctpipe_parameter parameters[] = {
    CT_FILL_PARAMETER("beside a shifted slice"),
    {0},
};

const ctpipe_stage ct_stage_untilt = {
    .name = "untilt",
    .summary = "Remove the shear of a scan taken with a tilted gantry",
    .details =
        "The two axes within a slice stay as they are. The slice axis becomes perpendicular to "
        "them, so its spacing is the true distance between slices. Each slice is shifted within "
        "its plane, and the grid grows to hold them all. The image is interpolated linearly and "
        "becomes float32; labels and masks take the nearest voxel. Nothing is interpolated across "
        "slices, and a scan without tilt passes unchanged.\n\n"
        "The slices are found in any storage order. They are rectangles that have square pixels, "
        "or a much larger step across them. In doubt, they are the axial ones. The first slice is "
        "not shifted. After a `reorient` that is the lowest slice, so that every orientation gives "
        "the same result. A grid with no right angle at all needs `untilt` twice.",
    .example = "untilt: {fill: -1000}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_REMOVES_SHEAR,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(untilt_state),
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
