/* The volumes that a stage reads and makes. */
#include "core/base/text.h"
#include "kernels/resample/warp.h"
#include "pipeline/engine/call_state.h"

struct ctpipe_view {
    const ct_view *view;
    ct_simd simd;
};

static bool may_use(ctpipe_call *call, ctpipe_role role, bool to_replace) {
    const ctpipe_layout *layout = to_replace ? &call->after : &call->before;
    const ctpipe_stage *stage = call->step->stage;
    if ((unsigned)role >= CTPIPE_ROLE_COUNT || layout->types[role] == CTPIPE_ABSENT)
        ctpipe_call_fail(call, NULL, "the case has no %s", ct_role_name(role));
    else if (!(to_replace ? ct_stage_replaces : ct_stage_reads)(stage, role))
        ctpipe_call_fail(call, NULL, "its descriptor's `%s` does not have the %s",
                         to_replace ? "replaces" : "reads", ct_role_name(role));
    else
        return true;
    return false;
}

const ct_view *ct_call_view(ctpipe_call *call, ctpipe_role role) {
    if (!may_use(call, role, false))
        return NULL;
    return ct_case_view(call->item, call->exec, ct_call_volume(call, role));
}

const ctpipe_volume *ctpipe_call_input(ctpipe_call *call, ctpipe_role role) {
    if (!ct_call_is_running(call, __func__) || !may_use(call, role, false))
        return NULL;
    return ct_case_volume(call->item, call->exec, ct_call_volume(call, role));
}

void ct_call_expect_in_place(ctpipe_call *call) {
    call->works_in_place = true;
}

const ctpipe_volume *ct_call_in_place(ctpipe_call *call, ctpipe_role role) {
    const ct_held_volume *held = ct_call_held(call, role);
    bool may = call->works_in_place && !call->exec->stream && held->owner && !held->stream &&
               !held->deferred;
    return may ? &held->view.stored : NULL;
}

void ct_call_declare_use(ctpipe_call *call, ct_image_use use) {
    call->image_use = use;
}

void ct_call_offer_maker(ctpipe_call *call, const ct_slice_maker *maker) {
    call->maker = *maker;
}

bool ct_call_defers(const ctpipe_call *call) {
    return call->defers;
}

ct_deferred *ct_call_deferred(const ctpipe_call *call, ctpipe_role role, ct_view *view) {
    const ct_held_volume *held = ct_call_held(call, role);
    *view = held->view;
    return held->deferred;
}

ctpipe_status ct_call_within(ctpipe_call *call, const ctpipe_volume **within) {
    ctpipe_role role;
    *within = NULL;
    if (ct_call_role(call, "within", &role) && !(*within = ctpipe_call_input(call, role)))
        return ct_failure(call->error);
    return CTPIPE_OK;
}

void ctpipe_call_range(const ctpipe_call *call, ctpipe_role role, double range[2]) {
    bool is_known = call->exec && (unsigned)role < CTPIPE_ROLE_COUNT;
    range[0] = is_known ? ct_call_held(call, role)->view.min : NAN;
    range[1] = is_known ? ct_call_held(call, role)->view.max : NAN;
}

const ctpipe_volume *ctpipe_call_output(ctpipe_call *call, ctpipe_role role) {
    if (!ct_call_is_running(call, __func__) || !may_use(call, role, true))
        return NULL;
    ct_held_volume *held = &call->outputs[role];
    bool exists = held->view.type == call->after.types[role] &&
                  ct_grid_same_size(&held->view.stored.grid, &call->after.grid);
    if (exists)
        return &held->view.stored;
    ct_held_release(held);
    ctpipe_status status =
        ct_held_new(call->exec, &call->after.grid, call->after.types[role], held);
    return status == CTPIPE_OK ? &held->view.stored : NULL;
}

int ctpipe_call_channel_count(const ctpipe_call *call) {
    return call->item ? call->channel_count : 1;
}

ctpipe_status ctpipe_call_select_channel(ctpipe_call *call, int channel) {
    if (channel < 0 || channel >= ctpipe_call_channel_count(call))
        return ctpipe_call_fail(call, NULL, "asked for channel %d of %d", channel,
                                ctpipe_call_channel_count(call));
    if (call->item) {
        call->channel = call->channels[channel];
        call->before.types[CTPIPE_IMAGE] = call->types[ct_call_volume(call, CTPIPE_IMAGE)];
    }
    return CTPIPE_OK;
}

const ct_metadata *ct_call_metadata(const ctpipe_call *call) {
    const ct_case_scan *entry = call->item->scans;
    while (entry->volume != ct_call_volume(call, CTPIPE_IMAGE))
        entry++;
    return &entry->scan.metadata;
}

const ctpipe_view *ctpipe_call_view(ctpipe_call *call, ctpipe_role role) {
    if (!ct_call_is_running(call, __func__))
        return NULL;
    if (call->exec->stream) {
        ctpipe_call_fail(call, NULL, "%s is for the host: on a device, use ctpipe_call_input",
                         __func__);
        return NULL;
    }
    const ct_view *view = ct_call_view(call, role);
    ctpipe_view *handle = view ? ct_host_scratch(call->exec, sizeof *handle) : NULL;
    if (handle)
        *handle = (ctpipe_view){view, call->exec->simd};
    return handle;
}

const void *ctpipe_view_read(const ctpipe_view *view, int64_t first, int64_t count, void *buffer) {
    return ct_view_read(view->view, first, count, buffer);
}

const float *ctpipe_view_floats(const ctpipe_view *view, int64_t first, int64_t count,
                                float *buffer) {
    return ct_view_floats(view->view, view->simd, first, count, buffer);
}

ctpipe_status ctpipe_call_resample(ctpipe_call *call, const ctpipe_volume *from,
                                   const ctpipe_volume *to, ctpipe_interpolation interpolation,
                                   double fill) {
    static const ct_interpolation methods[] = {CT_NEAREST, CT_LINEAR, CT_CUBIC};
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    if ((unsigned)interpolation >= CT_COUNT(methods))
        return ctpipe_call_fail(call, NULL, "%d is no ctpipe_interpolation", (int)interpolation);
    if (from->type < CTPIPE_UINT8 || from->type > CTPIPE_FLOAT32 ||
        to->type != (interpolation == CTPIPE_NEAREST ? from->type : CTPIPE_FLOAT32))
        return ctpipe_call_fail(call, NULL,
                                "%s takes a numeric volume, and gives its type with "
                                "CTPIPE_NEAREST and float32 otherwise",
                                __func__);
    if (to->type != CTPIPE_FLOAT32 && !ct_type_holds(to->type, fill))
        return ctpipe_call_fail(call, NULL, "%s cannot hold the fill %s", ct_type_name(to->type),
                                ct_rounded(fill, 7).text);
    CT_TRY(ct_grid_check(&from->grid, CTPIPE_ERROR_STAGE, call->error));
    CT_TRY(ct_grid_check(&to->grid, CTPIPE_ERROR_STAGE, call->error));
    ct_warp_settings settings = {.method = methods[interpolation], .fill = fill};
    ct_grid_transform(&to->grid, &from->grid, settings.matrix);
    ct_view view = ct_view_of(from);
    const struct ct_scratch_entry *mark = call->exec->scratch;
    ctpipe_status status = ct_warp(call->exec, &view, &settings, to);
    ct_scratch_release(call->exec, mark);
    return status;
}

ctpipe_status ct_call_before_blending(ctpipe_call *call) {
    if (!call->item->is_padded || call->channel != 0)
        return CTPIPE_OK;
    call->item->is_padded = false;
    return ctpipe_call_warn(call, "padding",
                            "the scan is padded with %s outside its field of view, which will "
                            "be mixed with real values: put clip: {min: -1024} first",
                            ct_rounded(call->item->input_values[0].min, 7).text);
}
