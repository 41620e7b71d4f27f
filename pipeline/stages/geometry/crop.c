#include "core/base/text.h"
#include "kernels/render/project.h"
#include "pipeline/stages/common/moving.h"
#include "pipeline/stages/common/no_effect.h"

#include <inttypes.h>

enum { IF_EMPTY_FAIL, IF_EMPTY_KEEP };

/* Voxel indices, `end` excluded. */
typedef struct box {
    int64_t begin[3], end[3];
} box;

static ctpipe_status check(ctpipe_call *call) {
    bool has_start = ctpipe_call_parameter(call, "start");
    if (has_start != (ctpipe_call_parameter(call, "size") != NULL))
        return ctpipe_call_fail(call, has_start ? "start" : "size",
                                "'start' and 'size' go together; for a centred box use 'fit'");
    int ways = has_start + (ctpipe_call_parameter(call, "above") != NULL) +
               (ctpipe_call_parameter(call, "to") != NULL);
    if (ways != 1)
        return ctpipe_call_fail(call, NULL, "give one of 'above', 'to', or 'start' and 'size'");
    double mm[3] = {0};
    ctpipe_call_triple(call, "margin", mm);
    if (ctpipe_call_parameter(call, "margin_voxels") && mm[0] + mm[1] + mm[2] > 0)
        return ctpipe_call_fail(call, "margin_voxels",
                                "give 'margin' or 'margin_voxels', not both");
    return CTPIPE_OK;
}

/* Grows the box by the margin, cuts it at the edges unless `pad` is set, grows it to a multiple,
 * and makes it the layout's grid. */
static ctpipe_status settle(ctpipe_call *call, const box *found, ctpipe_layout *layout) {
    const ctpipe_grid *grid = &ctpipe_call_incoming(call)->grid;
    int64_t *start = ctpipe_call_state(call), size[3];
    double mm[3] = {0}, voxels[3] = {0}, multiple[3] = {1, 1, 1}, corner[3], wanted[3];
    ctpipe_call_triple(call, "margin", mm);
    ctpipe_call_triple(call, "margin_voxels", voxels);
    ctpipe_call_triple(call, "multiple_of", multiple);
    for (int axis = 0; axis < 3; axis++) {
        double margin = voxels[axis] + ct_voxels_to_cover(mm[axis] / grid->spacing[axis]);
        double begin = (double)found->begin[axis] - margin, end = (double)found->end[axis] + margin;
        if (!ct_call_flag(call, "pad")) {
            begin = fmax(begin, 0);
            end = fmin(end, (double)grid->size[axis]);
        }
        wanted[axis] = ceil((end - begin) / multiple[axis]) * multiple[axis];
        corner[axis] = begin - floor((wanted[axis] - (end - begin)) / 2);
    }
    CT_TRY(ct_plan_size(call, wanted, size));
    for (int axis = 0; axis < 3; axis++)
        start[axis] = (int64_t)corner[axis];
    layout->grid = ct_grid_box(grid, corner, size);
    return CTPIPE_OK;
}

/* Sets the box from `start` and `size`; false if they are not given. */
static bool given_box(const ctpipe_call *call, box *given) {
    double start[3], size[3];
    if (!ctpipe_call_triple(call, "start", start) || !ctpipe_call_triple(call, "size", size))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        given->begin[axis] = (int64_t)start[axis];
        given->end[axis] = (int64_t)(start[axis] + size[axis]);
    }
    return true;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    if (ct_call_flag(call, "pad") || ctpipe_call_parameter(call, "multiple_of"))
        ct_plan_padding(call, layout);
    else
        CT_TRY(ct_warn_if_given(call, "fill", "without 'pad' or 'multiple_of'"));
    if (ctpipe_call_parameter(call, "start"))
        CT_TRY(ct_warn_if_given(call, "if_empty", "with 'start' and 'size'"));
    ctpipe_call_expect(call, 0, 2 * ct_copy_seconds(layout));
    /* Until the voxels are read, the box may be the whole volume. */
    box largest = {0};
    memcpy(largest.end, layout->grid.size, sizeof largest.end);
    if (!given_box(call, &largest))
        return settle(call, &largest, layout);
    /* A given box leaves nothing to the voxels, unless an earlier stage did. */
    ct_call_fix_grid(call);
    const int64_t *start = largest.begin;
    /* After another crop the size is only a bound, but a start past it is past any size. */
    for (int axis = 0; axis < 3; axis++)
        if (start[axis] >= layout->grid.size[axis])
            return ctpipe_call_fail(
                call, "start", "voxel [%" PRId64 ", %" PRId64 ", %" PRId64 "] is outside %s",
                start[0], start[1], start[2], ct_grid_describe(&layout->grid).text);
    return settle(call, &largest, layout);
}

static ctpipe_status warn_if_smaller(ctpipe_call *call, const box *given, const int64_t made[3]) {
    const int64_t *first = ctpipe_call_state(call);
    int64_t asked[3];
    bool is_cut = false;
    for (int axis = 0; axis < 3; axis++) {
        asked[axis] = given->end[axis] - given->begin[axis];
        is_cut |= first[axis] + made[axis] < given->end[axis];
    }
    if (!is_cut)
        return CTPIPE_OK;
    return ctpipe_call_warn(call, "crop_smaller",
                            "the box runs past the edge, so the result is %" PRId64 "x%" PRId64
                            "x%" PRId64 ", not %" PRId64 "x%" PRId64 "x%" PRId64
                            ": set pad: true to fill it up",
                            made[0], made[1], made[2], asked[0], asked[1], asked[2]);
}

static ctpipe_status fail_as_empty(ctpipe_call *call, ctpipe_role role) {
    static const char advice[] = "; if_empty: keep leaves such a case whole";
    double range[2];
    ctpipe_call_range(call, role, range);
    const ctpipe_value *above = ctpipe_call_parameter(call, "above");
    if (above)
        return ct_call_fail_for(call, CT_CAUSE_EMPTY_REGION,
                                "no voxel is above %s: the maximum is %s%s", above->text,
                                ct_rounded(range[1], 7).text, advice);
    return ct_call_fail_for(call, CT_CAUSE_EMPTY_REGION,
                            "nothing to crop to: every voxel of the %s is 0%s", ct_role_name(role),
                            role == CTPIPE_IMAGE ? "" : advice);
}

/* Grows the box, which is empty while its `end` is 0, to hold what is wanted of one volume. */
static ctpipe_status grow_box(ctpipe_call *call, ctpipe_role role, box *found) {
    const ct_view *view = ct_call_view(call, role);
    if (!view)
        return ctpipe_call_status(call);
    double above = ctpipe_call_number(call, "above");
    /* As NumPy compares: a float32 voxel of 0.1 is not above 0.1. */
    if (view->type == CTPIPE_FLOAT32)
        above = (float)above;

    for (int axis = 0; axis < 3; axis++) {
        ct_slice_ranges slices;
        CT_TRY(ct_find_slice_ranges(ct_call_exec(call), view, axis, &slices));
        for (int64_t i = 0; i < view->stored.grid.size[axis]; i++) {
            double low = ct_key_value(slices.low[i], view->type);
            double high = ct_key_value(slices.high[i], view->type);
            if (isnan(above) ? low == 0 && high == 0 : high <= above)
                continue;
            found->begin[axis] = found->end[axis] == 0 ? i : CT_MIN(found->begin[axis], i);
            found->end[axis] = CT_MAX(found->end[axis], i + 1);
        }
    }
    return CTPIPE_OK;
}

static ctpipe_status find_box(ctpipe_call *call, box *found) {
    ctpipe_role role = CTPIPE_IMAGE;
    bool is_nonzero = !ct_call_role(call, "to", &role) && ctpipe_call_parameter(call, "to");
    for (int i = is_nonzero ? ctpipe_call_channel_count(call) - 1 : 0; i >= 0; i--) {
        CT_TRY(ctpipe_call_select_channel(call, i));
        CT_TRY(grow_box(call, role, found));
    }
    if (found->end[0] == 0 && ct_call_choice(call, "if_empty") == IF_EMPTY_KEEP)
        memcpy(found->end, ctpipe_call_incoming(call)->grid.size, sizeof found->end);
    return found->end[0] > 0 ? CTPIPE_OK : fail_as_empty(call, role);
}

static ctpipe_status measure(ctpipe_call *call, ctpipe_layout *layout) {
    box wanted = {0};
    if (given_box(call, &wanted)) {
        CT_TRY(warn_if_smaller(call, &wanted, layout->grid.size));
    } else {
        CT_TRY(find_box(call, &wanted));
        CT_TRY(settle(call, &wanted, layout));
    }
    const int64_t *start = ctpipe_call_state(call);
    const char *const names[3] = {"x", "y", "z"};
    for (int axis = 0; axis < 3; axis++)
        CT_TRY(ctpipe_call_record(call, "start", names[axis], (double)start[axis]));
    return CTPIPE_OK;
}

static const ctpipe_parameter parameters[] = {
    {"above", CTPIPE_PARAMETER_NUMBER, .min = -3e38, .max = 3e38,
     .help = "crop to the image's voxels above this value"},
    {"to", CTPIPE_PARAMETER_CHOICE, CTPIPE_FLAG_NAMES_ROLE, .choices = "labels|mask|nonzero",
     .help = "crop to the voxels that are not 0 in the labels, the mask, or any channel"},
    {"start", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 0, .max = CT_MAX_AXIS,
     .help = "the first voxel of a fixed box, from 0"},
    {"size", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 1, .max = CT_MAX_AXIS,
     .help = "the size of that box, in voxels"},
    {"margin", CTPIPE_PARAMETER_NUMBER, CTPIPE_FLAG_TRIPLE, .fallback = "0", .min = 0, .max = 1e6,
     .help = "mm to keep on each side of the box"},
    {"margin_voxels", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 0, .max = CT_MAX_AXIS,
     .help = "the same in voxels, in place of `margin`"},
    {"pad", CTPIPE_PARAMETER_BOOLEAN, .fallback = "false",
     .help = "pad the box and its margin where they run past the volume's edge"},
    {"multiple_of", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_TRIPLE, .min = 1, .max = CT_MAX_AXIS,
     .help = "then grow each axis to the next multiple of this many voxels, padding if need be"},
    CT_FILL_PARAMETER("in the padding"),
    {"if_empty", CTPIPE_PARAMETER_CHOICE, .choices = "fail|keep", .fallback = "fail",
     .help = "where `above` or `to` finds nothing: fail the case, or keep the whole volume"},
    {0},
};

const ctpipe_stage ct_stage_crop = {
    .name = "crop",
    .summary = "Cut down to a bounding box",
    .details = "Give `above`, or `to`, or both `start` and `size`. The box grows on each side by "
               "the fewest voxels that cover the margin. It is cut at the volume's edges, unless "
               "`pad` is set. `multiple_of` then grows it on both sides, and an odd voxel goes to "
               "the high end. The record keeps the box's "
               "first voxel as `start`, which padding can make negative.",
    .example = "crop: {above: -500, margin: 5}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_MEASURES_GRID | CTPIPE_STAGE_MOVES_VOLUMES,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_ALL,
    .state_size = sizeof(int64_t[3]),
    .check = check,
    .plan = plan,
    .measure = measure,
    .run = ct_move_box,
    .run_cuda = ct_move_box,
};
