/* Running a case's steps, and keeping each volume's range known between them. */
#include "core/base/system.h"
#include "kernels/statistics/range.h"
#include "pipeline/engine/held.h"
#include "pipeline/engine/step.h"

bool ct_case_has(const ct_case *item, ctpipe_role role) {
    return item->volumes[role].view.type != CTPIPE_ABSENT;
}

const ct_view *ct_case_view(ct_case *item, ct_exec *exec, ctpipe_role role) {
    ct_held_volume *held = &item->volumes[role];
    return ct_held_bring(exec, held) == CTPIPE_OK ? &held->view : NULL;
}

const ctpipe_volume *ct_case_volume(ct_case *item, ct_exec *exec, ctpipe_role role) {
    ct_held_volume *held = &item->volumes[role];
    bool is_ready =
        ct_held_bring(exec, held) == CTPIPE_OK && ct_held_settle(exec, held) == CTPIPE_OK;
    return is_ready ? &held->view.stored : NULL;
}

static ctpipe_layout current_layout(const ct_case *item) {
    ctpipe_layout layout = {.grid = item->volumes[CTPIPE_IMAGE].view.stored.grid};
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        layout.types[role] = item->volumes[role].view.type;
    return layout;
}

/* Padding stands out for as long as the stages keep it apart from the lowest real value. */
static void follow_padding(ct_case *item, const ct_map *map, ctpipe_type in_type) {
    ct_map_range(map, in_type, &item->padding_value, &item->padding_limit);
    item->is_padded = item->padding_value != item->padding_limit;
}

static ctpipe_status map_on_device(ctpipe_call *call, const ct_map *map) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ct_failure(call->error);
    ctpipe_tile tile = {map->state, in->voxels, out->voxels, ct_voxel_count(&in->grid),
                        in->type,   out->type};
    CT_TRY(ct_step_outcome(call, call->step->stage->map_cuda(call, &tile)));
    ct_held_replace(&call->item->volumes[CTPIPE_IMAGE], &call->outputs[CTPIPE_IMAGE]);
    return CTPIPE_OK;
}

static ctpipe_status run_map(ctpipe_call *call) {
    ct_case *item = call->item;
    ct_held_volume *image = &item->volumes[CTPIPE_IMAGE];
    ct_map map = {call->step->stage->map, call->state, call->after.types[CTPIPE_IMAGE]};
    ct_view before = image->view;
    CT_TRY(ct_held_bring(call->exec, image));
    CT_TRY(call->exec->stream ? map_on_device(call, &map)
                              : ct_view_push(&image->view, &map, &item->arena, call->error));
    if (!(call->step->stage->flags & CTPIPE_STAGE_MONOTONIC) || ct_type_is_colour(before.type))
        return ct_find_range(call->exec, &image->view);
    ct_map_range(&map, before.type, &before.min, &before.max);
    image->view.min = before.min;
    image->view.max = before.max;
    if (item->is_padded)
        follow_padding(item, &map, before.type);
    return CTPIPE_OK;
}

static ctpipe_status adopt_output(ctpipe_call *call, ctpipe_role role) {
    ct_held_volume *held = &call->item->volumes[role], *made = &call->outputs[role];
    if (call->after.types[role] == CTPIPE_ABSENT) {
        ct_held_release(held);
        return CTPIPE_OK;
    }
    if (made->view.type == CTPIPE_ABSENT) {
        if (call->after.types[role] != held->view.type ||
            !ct_grid_same_size(&call->after.grid, &call->before.grid))
            return ctpipe_call_fail(call, NULL, "did not make the %s that it planned",
                                    ct_role_name(role));
        held->view.stored.grid = call->after.grid;
        return CTPIPE_OK;
    }
    bool keeps_range =
        (call->step->stage->flags & CTPIPE_STAGE_KEEPS_RANGE) && ct_case_has(call->item, role);
    made->view.min = held->view.min;
    made->view.max = held->view.max;
    ct_held_replace(held, made);
    return keeps_range ? CTPIPE_OK : ct_find_range(call->exec, &held->view);
}

static ctpipe_status run_whole(ctpipe_call *call) {
    const ctpipe_stage *stage = call->step->stage;
    ctpipe_status (*run)(ctpipe_call *) = call->exec->stream ? stage->run_cuda : stage->run;
    if (run)
        CT_TRY(ct_step_outcome(call, run(call)));
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        CT_TRY(adopt_output(call, role));
    return CTPIPE_OK;
}

static ctpipe_status run_planned(ctpipe_call *call) {
    const ctpipe_stage *stage = call->step->stage;
    ct_case *item = call->item;
    if (item->host_limit > 0)
        CT_TRY(ct_step_check_memory(call));
    if (stage->measure) {
        CT_TRY(ct_step_outcome(call, stage->measure(call, &call->after)));
        CT_TRY(ct_step_check_layout(call));
    }
    CT_TRY(stage->map ? run_map(call) : run_whole(call));
    /* So that a kernel's failure, and its time, go to this step. */
    if (call->exec->stream)
        CT_TRY(ct_stream_wait(call->exec->stream, call->error));
    const ct_view *image = &item->volumes[CTPIPE_IMAGE].view;
    if (!isfinite(image->min) || !isfinite(image->max))
        return ctpipe_call_fail(call, NULL, "the result holds NaN or infinity");
    item->is_padded &= image->min == item->padding_value || image->max == item->padding_limit;
    return CTPIPE_OK;
}

static ctpipe_status run_step(ct_case *item, ct_exec *exec, size_t index) {
    double started = ct_seconds();
    ct_exec host = ct_exec_on_host(exec);
    ctpipe_layout before = current_layout(item);
    ctpipe_call call;
    ctpipe_status status = ct_step_plan(&call, item, index, &before, ct_threads(exec), exec->error);
    call.exec = ct_stage_runs_on_device(call.step->stage) ? exec : &host;
    const struct ct_scratch_entry *mark = call.exec->scratch;
    if (status == CTPIPE_OK)
        status = run_planned(&call);

    ct_scratch_release(call.exec, mark);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        ct_held_release(&call.outputs[role]);
    for (struct ct_call_file *file = call.files; file; file = file->next)
        ct_held_release(&file->held);
    call.report->seconds = ct_seconds() - started;
    if (status != CTPIPE_OK)
        return ct_step_blame(&call);
    call.report->layout = call.after;
    call.report->has_run = true;
    return CTPIPE_OK;
}

ctpipe_status ct_case_run(ct_case *item, ct_exec *exec, const char *staging_folder) {
    item->staging_folder = staging_folder;
    if (exec->stream)
        CT_TRY(ct_stream_bind(exec->stream, exec->error));
    for (size_t index = 0; index < item->config->step_count; index++) {
        CT_TRY(ct_poll(exec));
        if (staging_folder || !(item->config->steps[index].stage->flags & CTPIPE_STAGE_ONLY_WRITES))
            CT_TRY(run_step(item, exec, index));
    }
    return CTPIPE_OK;
}
