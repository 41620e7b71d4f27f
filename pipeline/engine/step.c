#include "pipeline/engine/step.h"

#include "pipeline/engine/call_state.h"

ctpipe_status ct_step_outcome(ctpipe_call *call, ctpipe_status returned) {
    if (returned == CTPIPE_ERROR_CANCELLED)
        return ct_fail(call->error, CTPIPE_ERROR_CANCELLED, "interrupted");
    if (returned != CTPIPE_OK && call->error->status == CTPIPE_OK)
        ctpipe_call_fail(call, NULL, "failed without giving a reason");
    if (returned == CTPIPE_ERROR_DEVICE && call->exec)
        call->error->status = CTPIPE_ERROR_DEVICE;
    return call->error->status != CTPIPE_OK ? call->error->status
                                            : ctpipe_call_select_channel(call, 0);
}

ctpipe_status ct_step_blame(const ctpipe_call *call) {
    const char *path = call->item->scans[0].source.file.path;
    if (call->error->status == CTPIPE_ERROR_CANCELLED)
        return CTPIPE_ERROR_CANCELLED;
    if (!path)
        return ct_blame(call->error, "%s", ct_call_name_of(call).text);
    return ct_blame(call->error, "%s: %s", path, ct_call_name_of(call).text);
}

ctpipe_status ct_step_check(ct_config *config, ct_step *step, ctpipe_error *error) {
    ctpipe_call call = {
        .config = config, .step = step, .checked = {config, step}, .error = error, .threads = 1};
    error->status = CTPIPE_OK;
    return step->stage->check ? ct_step_outcome(&call, step->stage->check(&call)) : CTPIPE_OK;
}

static bool changes_grid(const ctpipe_call *call) {
    const ctpipe_grid *before = &call->before.grid, *after = &call->after.grid;
    return (call->step->stage->flags & CTPIPE_STAGE_MEASURES_GRID) ||
           !ct_grid_same_size(before, after) || ct_grid_distance(before, after) > 0;
}

ctpipe_status ct_step_check_layout(ctpipe_call *call) {
    const ctpipe_type *types = call->after.types;
    bool is_valid = types[CTPIPE_IMAGE] >= CTPIPE_UINT8 && types[CTPIPE_IMAGE] <= CTPIPE_RGBA32 &&
                    (!types[CTPIPE_LABELS] || ct_type_is_integer(types[CTPIPE_LABELS])) &&
                    (!types[CTPIPE_MASK] || types[CTPIPE_MASK] == CTPIPE_UINT8);
    if (!is_valid)
        return ctpipe_call_fail(call, NULL, "planned a type that its volume cannot have");
    CT_TRY(ct_grid_check(&call->after.grid, CTPIPE_ERROR_STAGE, call->error));
    if (call->item->channels.count > 1 &&
        !(call->step->stage->flags & CTPIPE_STAGE_MOVES_VOLUMES) && changes_grid(call))
        return ctpipe_call_fail(call, NULL,
                                "it changes the grid, and would leave the case's other channels "
                                "behind: run it without channels, or rebuild its plugin with "
                                "CTPIPE_STAGE_MOVES_VOLUMES");
    if (call->follows && !ct_grid_matches(&call->after.grid, &call->report->layout.grid))
        return ctpipe_call_fail(call, NULL, "planned another grid than for the image");
    return CTPIPE_OK;
}

ctpipe_status ct_step_begin(ct_step_calls *calls, ct_case *item, size_t index,
                            const ctpipe_grid *grid, const ctpipe_type *types, int threads,
                            ctpipe_error *error) {
    *calls = (ct_step_calls){item, index, .threads = threads, .grid = *grid, .error = error};
    ct_step_report *report = &item->steps[index];
    size_t bytes = (size_t)item->volume_count * sizeof *types;
    if (!report->types && !(report->types = ct_arena_alloc(&item->arena, 1, bytes, error)))
        return CTPIPE_ERROR_MEMORY;
    memcpy(report->types, types, bytes);
    memcpy(report->layout.types, types, sizeof report->layout.types);
    report->layout.grid = *grid;
    report->planned_file_count = 0;
    const ct_step *step = &item->config->steps[index];
    if (!item->input && (step->stage->flags & CTPIPE_STAGE_ONLY_WRITES))
        return CTPIPE_OK;
    CT_TRY(ct_step_choose_channels(item->config, step, &item->channels,
                                   item->input ? item->input->bindings : NULL, &calls->chosen,
                                   error));
    calls->count = calls->chosen.are_joined ? 1 : calls->chosen.count;
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call) {
    const ctpipe_stage *stage = call->step->stage;
    if (ct_type_is_colour(call->before.types[CTPIPE_IMAGE]) &&
        !(stage->flags & CTPIPE_STAGE_TAKES_RGB))
        return ctpipe_call_fail(call, NULL, "the image is in colour: put %s first",
                                call->channel == 0 ? "grayscale" : "grayscale: {channel: all}");
    if (!(call->state = ct_arena_alloc(&call->item->arena, 1, stage->state_size, call->error)))
        return CTPIPE_ERROR_MEMORY;
    if (stage->flags & CTPIPE_STAGE_MAKES_MASK)
        call->after.types[CTPIPE_MASK] = CTPIPE_UINT8;
    if (!call->step->plugin && !ct_stage_reads(stage, CTPIPE_IMAGE) &&
        !ct_stage_replaces(stage, CTPIPE_IMAGE))
        call->image_use = CT_USE_NOTHING;
    if (stage->plan)
        CT_TRY(ct_step_outcome(call, stage->plan(call, &call->after)));
    /* A plugin that picks a new type is taken to pick it whatever comes in. */
    if (call->step->plugin && call->after.types[CTPIPE_IMAGE] != call->before.types[CTPIPE_IMAGE])
        call->type_is_provisional = false;
    if (call->follows && stage->measure)
        call->after.grid = call->report->layout.grid;
    call->defers = call->step == call->item->deferring_step && call->maker.make;
    return ct_step_check_layout(call);
}

ctpipe_status ct_step_plan(const ct_step_calls *calls, int number, ctpipe_call *call) {
    ct_case *item = calls->item;
    const ct_step *step = &item->config->steps[calls->index];
    ct_step_report *report = &item->steps[calls->index];
    unsigned flags = step->stage->flags;
    bool moves = flags & CTPIPE_STAGE_MOVES_VOLUMES;
    bool reaches_all = calls->chosen.are_joined || (moves && number == 0);
    int channel = calls->chosen.indices[number];
    *call = (ctpipe_call){.config = item->config,
                          .step = step,
                          .item = item,
                          .error = calls->error,
                          .threads = calls->threads,
                          .report = report,
                          .channels = calls->chosen.indices + number,
                          .channel_count = reaches_all ? calls->chosen.count : 1,
                          .channel = channel,
                          .types = report->types,
                          .follows = moves && number > 0,
                          .tags_results = calls->count > 1 && channel != 0,
                          .before = {calls->grid, {report->types[ct_channel_volume(channel)]}},
                          .is_monotonic = flags & CTPIPE_STAGE_MONOTONIC,
                          .grid_was_provisional = calls->grid_is_provisional,
                          .grid_is_provisional =
                              calls->grid_is_provisional || (flags & CTPIPE_STAGE_MEASURES_GRID),
                          .type_is_provisional = calls->type_is_provisional};
    for (ctpipe_role role = CTPIPE_LABELS; role < CTPIPE_ROLE_COUNT && !call->follows; role++)
        call->before.types[role] = report->types[role];
    call->after = call->before;
    call->error->status = CTPIPE_OK;
    return plan(call);
}

void ct_step_note_layout(const ctpipe_call *call) {
    ct_step_report *report = call->report;
    for (ctpipe_role role = CTPIPE_IMAGE; role < (call->follows ? 1 : CTPIPE_ROLE_COUNT); role++)
        report->types[ct_call_volume(call, role)] = call->after.types[role];
    memcpy(report->layout.types, report->types, sizeof report->layout.types);
    report->layout.grid = call->after.grid;
}
