#include "pipeline/engine/axis_order.h"

#include "core/base/text.h"
#include "pipeline/engine/call_state.h"

bool ct_call_axes_are_ordered(const ctpipe_call *call) {
    for (const ct_step *step = call->config->steps; step < call->step; step++)
        if (step->stage->flags & CTPIPE_STAGE_ORDERS_AXES)
            return true;
    return false;
}

ctpipe_status ct_warn_of_permuted_axes(ctpipe_call *call) {
    const ctpipe_grid *grid = &call->before.grid;
    for (const ctpipe_parameter *row = call->step->stage->parameters; row && row->name; row++) {
        double given[3];
        if (!(row->flags & CTPIPE_FLAG_TRIPLE) || !ctpipe_call_triple(call, row->name, given) ||
            (given[0] == given[1] && given[1] == given[2]) || ct_call_axes_are_ordered(call))
            continue;
        int x = ct_grid_plane_axis(grid, CT_SAGITTAL), y = ct_grid_plane_axis(grid, CT_CORONAL);
        if (x == 0 && y == 1)
            break;
        char code[4];
        ct_grid_orientation(grid, code);
        CT_TRY(ctpipe_call_warn(call, "axes_permuted",
                                "the scan is stored as %s, so '%s' gives %s to left-right, %s to "
                                "front-back and %s to head-foot: put reorient first",
                                code, row->name, ct_number(given[x]).text, ct_number(given[y]).text,
                                ct_number(given[3 - x - y]).text));
    }
    return CTPIPE_OK;
}
