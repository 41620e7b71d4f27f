#include "pipeline/stages/common/moving.h"

#include "kernels/resample/gather.h"
#include "pipeline/stages/common/convert.h"

ctpipe_grid ct_grid_box(const ctpipe_grid *grid, const double start[3], const int64_t size[3]) {
    ctpipe_grid box = *grid;
    double origin[3];
    ct_grid_world(grid, start, origin);
    for (int axis = 0; axis < 3; axis++) {
        box.size[axis] = size[axis];
        box.affine[axis][3] = origin[axis];
    }
    return box;
}

double ct_voxels_to_cover(double voxels) {
    return ceil(voxels - fmax(1e-4, fmin(voxels, (double)CT_MAX_AXIS) * 0x1p-24));
}

ctpipe_status ct_plan_size(ctpipe_call *call, const double wanted[3], int64_t size[3]) {
    bool fits = wanted[0] * wanted[1] * wanted[2] <= (double)CT_MAX_VOXELS;
    for (int axis = 0; axis < 3; axis++)
        fits &= wanted[axis] <= (double)CT_MAX_AXIS;
    if (!fits)
        return ctpipe_call_fail(call, NULL,
                                "the result would be %.9gx%.9gx%.9g voxels, past the limit of 2^34 "
                                "in all and 2^20 along one axis; the input is %s",
                                wanted[0], wanted[1], wanted[2],
                                ct_grid_describe(&ctpipe_call_incoming(call)->grid).text);
    for (int axis = 0; axis < 3; axis++)
        size[axis] = (int64_t)wanted[axis];
    return CTPIPE_OK;
}

/* NaN if there is none. A geometry stage's `fill` is in the image's units, so it is not for the
 * channels that follow the image. */
static double given_fill(const ctpipe_call *call) {
    return ct_call_follows(call) ? NAN : ctpipe_call_number(call, "fill");
}

void ct_plan_fill(ctpipe_call *call, ctpipe_layout *layout) {
    double fill = given_fill(call);
    /* A planned float32 may stand for an integer type that the voxels have yet to choose. */
    ctpipe_type type = layout->types[CTPIPE_IMAGE];
    if (!isnan(fill) && !ct_type_holds(type == CTPIPE_FLOAT32 ? CTPIPE_INT32 : type, fill))
        ct_plan_float_image(call, layout);
}

double ct_copy_seconds(const ctpipe_layout *layout) {
    double bytes = 0;
    for (int role = 0; role < CTPIPE_ROLE_COUNT; role++)
        bytes += (double)ct_volume_bytes(&layout->grid, layout->types[role]);
    return bytes * 0.2e-9;
}

double ct_call_fill(ctpipe_call *call) {
    double fill = given_fill(call), range[2];
    ctpipe_call_range(call, CTPIPE_IMAGE, range);
    return isnan(fill) ? range[0] : fill;
}

ctpipe_status ct_move_volumes(ctpipe_call *call, ct_mover *move) {
    for (ctpipe_role role = 0; role < CTPIPE_ROLE_COUNT; role++) {
        if (ctpipe_call_incoming(call)->types[role] == CTPIPE_ABSENT ||
            (role == CTPIPE_IMAGE && ct_call_defers(call)))
            continue;
        const ct_view *in = ct_call_view(call, role);
        const ctpipe_volume *out = in ? ctpipe_call_output(call, role) : NULL;
        if (!out)
            return ctpipe_call_status(call);
        const struct ct_scratch_entry *mark = ct_call_exec(call)->scratch;
        CT_TRY(move(call, role, in, out));
        ct_scratch_release(ct_call_exec(call), mark);
    }
    return CTPIPE_OK;
}

ctpipe_status ct_move_stored_volumes(ctpipe_call *call, ct_mover *move) {
    if (!ctpipe_call_input(call, CTPIPE_IMAGE))
        return ctpipe_call_status(call);
    return ct_move_volumes(call, move);
}

static ctpipe_status copy_box(ctpipe_call *call, ctpipe_role role, const ct_view *in,
                              const ctpipe_volume *out) {
    ct_view converted = *in;
    if (in->type != out->type)
        CT_TRY(ct_convert_view(call, in, out->type, &converted));
    double fill = role == CTPIPE_IMAGE ? ct_call_fill(call) : 0;
    return ct_gather_box(ct_call_exec(call), &converted, ctpipe_call_state(call), fill, out);
}

void ct_plan_padding(ctpipe_call *call, ctpipe_layout *layout) {
    const ctpipe_layout *incoming = ctpipe_call_incoming(call);
    ct_plan_fill(call, layout);
    if (layout->types[CTPIPE_IMAGE] != incoming->types[CTPIPE_IMAGE])
        ct_call_expect_on_device(call, ct_volume_bytes(&incoming->grid, CTPIPE_FLOAT32));
}

ctpipe_status ct_move_box(ctpipe_call *call) {
    const int64_t *start = ctpipe_call_state(call);
    if (start[0] == 0 && start[1] == 0 && start[2] == 0 &&
        ct_grid_same_size(&ctpipe_call_incoming(call)->grid, &ct_call_planned(call)->grid) &&
        ctpipe_call_incoming(call)->types[CTPIPE_IMAGE] ==
            ct_call_planned(call)->types[CTPIPE_IMAGE])
        return CTPIPE_OK;
    return ct_move_volumes(call, copy_box);
}
