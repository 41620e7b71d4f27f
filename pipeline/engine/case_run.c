/* Running a case's steps.
 *
 * Each call is planned again on the volumes that are really there, may measure them, and then
 * runs in one of two ways. A voxel-wise stage has a map: on the CPU that is only added to the
 * image's view, for whoever reads it next, and on a device it runs at once. Any other stage fills
 * new volumes, which take the place of the old ones when it has returned.
 *
 * Between calls, the minimum and maximum of every volume are known. Stages rely on that for their
 * fills and windows, and it is how NaN and infinity are caught. A deferred channel
 * (deferred.h) has only bounds, and is made whole wherever those would not do. */
#include "core/base/system.h"
#include "kernels/intensity/intensity.h"
#include "kernels/statistics/range.h"
#include "pipeline/engine/call_state.h"
#include "pipeline/engine/cost.h"
#include "pipeline/engine/inspection.h"
#include "pipeline/engine/label_loss.h"
#include "pipeline/engine/step.h"

#include <float.h>

/* What the calls of one step hand on to each other. */
typedef struct step_run {
    ct_step_calls calls;
    const void *measured; /* the state of a geometry stage's first call */
    ct_held_volume mask;  /* the union of the masks that the calls so far have made */
} step_run;

/* ---- Voxel-wise stages ---- */

/* The engine warns when a stage blends a scan's padding with its real values. So it follows two
 * values through each map: the padding, and the limit between that and air. Once a map sends both
 * to one value, as `clip` does, the padding no longer stands out. */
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
    ct_held_replace(ct_call_held(call, CTPIPE_IMAGE), &call->outputs[CTPIPE_IMAGE]);
    return CTPIPE_OK;
}

static ctpipe_status run_map(ctpipe_call *call) {
    ct_case *item = call->item;
    ct_held_volume *image = ct_call_held(call, CTPIPE_IMAGE);
    ct_map map = {call->step->stage->map, call->state, call->after.types[CTPIPE_IMAGE]};
    ct_view before = image->view;
    if (!image->deferred)
        CT_TRY(ct_held_bring(call->exec, image));
    CT_TRY(call->exec->stream ? map_on_device(call, &map)
                              : ct_view_push(&image->view, &map, &item->arena, call->error));
    if (!call->is_monotonic || ct_type_is_colour(before.type))
        return ct_find_range(call->exec, &image->view);
    /* A monotonic map takes the two ends of the range to the new ends, so no voxel is read. */
    ct_map_range(&map, before.type, &before.min, &before.max);
    image->view.min = before.min;
    image->view.max = before.max;
    /* A bound that overflows does not tell whether any voxel does. */
    if (image->deferred && !(isfinite(before.min) && isfinite(before.max)))
        CT_TRY(ct_held_bring(call->exec, image));
    if (item->is_padded && call->channel == 0)
        follow_padding(item, &map, before.type);
    if (call->channel == 0)
        ct_case_follow_units(item, &map, before.type);
    return CTPIPE_OK;
}

/* ---- Stages that make whole volumes ---- */

/* Of the result's distance from 0. */
static double deferred_bound(const ctpipe_call *call) {
    const ct_view *input = &ct_call_held(call, CTPIPE_IMAGE)->view;
    return call->maker.gain * fmax(-input->min, input->max);
}

static ctpipe_status defer_image(ctpipe_call *call) {
    ct_held_volume *held = ct_call_held(call, CTPIPE_IMAGE);
    double bound = deferred_bound(call);
    CT_TRY(ct_held_bring(call->exec, held));
    held->deferred = ct_deferred_new(&call->maker, &held->view, &call->after.grid,
                                     &call->item->arena, call->error);
    if (!held->deferred)
        return CTPIPE_ERROR_MEMORY;
    held->view = (ct_view){.stored = {call->after.grid, CTPIPE_FLOAT32, NULL},
                           .type = CTPIPE_FLOAT32,
                           .min = -bound,
                           .max = bound};
    return CTPIPE_OK;
}

static ctpipe_status adopt_output(ctpipe_call *call, ctpipe_role role) {
    ct_held_volume *held = ct_call_held(call, role), *made = &call->outputs[role];
    if (call->after.types[role] == CTPIPE_ABSENT) {
        ct_held_release(held);
        return CTPIPE_OK;
    }
    /* Without an output the voxels stay, though the stage may have given them another place. */
    if (made->view.type == CTPIPE_ABSENT) {
        if (call->after.types[role] != held->view.type ||
            !ct_grid_same_size(&call->after.grid, &call->before.grid))
            return ctpipe_call_fail(call, NULL, "did not make the %s that it planned",
                                    ct_role_name(role));
        held->view.stored.grid = call->after.grid;
        return CTPIPE_OK;
    }
    bool keeps_range =
        (call->step->stage->flags & CTPIPE_STAGE_KEEPS_RANGE) && held->view.type != CTPIPE_ABSENT;
    made->view.min = held->view.min;
    made->view.max = held->view.max;
    ct_held_replace(held, made);
    return keeps_range ? CTPIPE_OK : ct_find_range(call->exec, &held->view);
}

/* Replaces the call's new mask by its union with those of the step's earlier calls. */
static ctpipe_status join_masks(step_run *step, ctpipe_call *call) {
    ct_held_volume *made = &call->outputs[CTPIPE_MASK], joined;
    if (step->mask.view.type == CTPIPE_ABSENT)
        return CTPIPE_OK;
    CT_TRY(ct_held_new(call->exec, &call->after.grid, CTPIPE_UINT8, &joined));
    ctpipe_status status =
        ct_combine(call->exec, CT_GREATER, &step->mask.view, &made->view, &joined.view.stored);
    ct_held_replace(made, &joined);
    return status;
}

static ctpipe_status run_whole(step_run *step, ctpipe_call *call, bool is_last) {
    const ctpipe_stage *stage = call->step->stage;
    ctpipe_status (*run)(ctpipe_call *) = call->exec->stream ? stage->run_cuda : stage->run;
    if (run)
        CT_TRY(ct_step_outcome(call, run(call)));
    CT_TRY(call->defers ? defer_image(call) : adopt_output(call, CTPIPE_IMAGE));
    if (call->follows)
        return CTPIPE_OK;
    ct_distinct labels;
    CT_TRY(ct_list_labels_at_risk(call, &labels));
    CT_TRY(adopt_output(call, CTPIPE_LABELS));
    CT_TRY(ct_warn_of_lost_labels(call, &labels));
    /* A mask that is made from several channels holds what any of them gives. Until the last call,
     * the case keeps its earlier mask, which the stage may be reading. */
    if ((stage->flags & CTPIPE_STAGE_MAKES_MASK) && call->outputs[CTPIPE_MASK].view.type) {
        CT_TRY(join_masks(step, call));
        if (!is_last) {
            ct_held_replace(&step->mask, &call->outputs[CTPIPE_MASK]);
            call->after.types[CTPIPE_MASK] = call->before.types[CTPIPE_MASK];
            return CTPIPE_OK;
        }
    }
    return adopt_output(call, CTPIPE_MASK);
}

/* ---- Calls and steps ---- */

/* The further channels of a geometry stage are moved by what was measured for the image. */
static ctpipe_status measure(step_run *step, ctpipe_call *call) {
    const ctpipe_stage *stage = call->step->stage;
    if (!stage->measure)
        return CTPIPE_OK;
    if (call->follows && step->measured) {
        memcpy(call->state, step->measured, stage->state_size);
        return CTPIPE_OK;
    }
    step->measured = call->state;
    CT_TRY(ct_step_outcome(call, stage->measure(call, &call->after)));
    return ct_step_check_layout(call);
}

static ctpipe_status run_planned(step_run *step, ctpipe_call *call, bool is_last) {
    const ctpipe_stage *stage = call->step->stage;
    ct_case *item = call->item;
    call->defers = call->defers && item->staging_folder && !call->exec->stream &&
                   deferred_bound(call) < FLT_MAX;
    if (item->host_limit > 0)
        CT_TRY(ct_check_call_memory(call));
    CT_TRY(measure(step, call));
    if (stage->flags & CTPIPE_STAGE_BLENDS)
        CT_TRY(ct_call_before_blending(call));
    unsigned reorders = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_KEEPS_RANGE;
    if (call->channel == 0 && !(stage->map && call->is_monotonic) &&
        (stage->flags & reorders) != reorders)
        item->units.can_be_mended = false;
    CT_TRY(stage->map ? run_map(call) : run_whole(step, call, is_last));
    /* Waiting here puts a kernel's failure, and its time, down to this step. */
    if (call->exec->stream)
        CT_TRY(ct_stream_wait(call->exec->stream, call->error));
    const ct_view *made = &ct_call_held(call, CTPIPE_IMAGE)->view;
    if (!isfinite(made->min) || !isfinite(made->max))
        return ctpipe_call_fail(call, NULL, "the result holds NaN or infinity");
    /* The padding is gone once it is at neither end of the range; a falling map swaps the two. */
    const ct_view *image = &item->volumes[CTPIPE_IMAGE].view;
    item->is_padded &= image->min == item->padding_value || image->max == item->padding_limit;
    return CTPIPE_OK;
}

static ctpipe_status run_call(step_run *step, int number, ct_exec *exec) {
    ct_exec host = ct_exec_on_host(exec);
    ctpipe_call call;
    ctpipe_status status = ct_step_plan(&step->calls, number, &call);
    call.exec = ct_stage_runs_on_device(call.step->stage) ? exec : &host;
    const struct ct_scratch_entry *mark = call.exec->scratch;
    if (status == CTPIPE_OK)
        status = run_planned(step, &call, number == step->calls.count - 1);

    status = ct_call_close_files(&call, status);
    ct_scratch_release(call.exec, mark);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        ct_held_release(&call.outputs[role]);
    for (ct_call_file *file = call.files; file; file = file->next)
        ct_held_release(&file->held);
    if (status != CTPIPE_OK)
        return ct_step_blame(&call);
    ct_step_note_layout(&call);
    return CTPIPE_OK;
}

static ctpipe_status run_step(ct_case *item, ct_exec *exec, size_t index) {
    double started = ct_seconds();
    ctpipe_type types[CTPIPE_ROLE_COUNT - 1 + CT_MAX_CHANNELS] = {0};
    for (int volume = 0; volume < item->volume_count; volume++)
        types[volume] = item->volumes[volume].view.type;
    step_run step = {0};
    ctpipe_status status =
        ct_step_begin(&step.calls, item, index, &item->volumes[CTPIPE_IMAGE].view.stored.grid,
                      types, ct_threads(exec), exec->error);
    for (int number = 0; status == CTPIPE_OK && number < step.calls.count; number++)
        status = run_call(&step, number, exec);
    ct_held_release(&step.mask);
    item->steps[index].seconds = ct_seconds() - started;
    item->steps[index].has_run = status == CTPIPE_OK;
    return status;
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
