#include "pipeline/engine/step.h"

#include <string.h>

bool ct_stage_runs_on_device(const ctpipe_stage *stage) {
    return stage->map ? stage->map_cuda != NULL : stage->run_cuda != NULL;
}

ctpipe_status ct_step_outcome(ctpipe_call *call, ctpipe_status returned) {
    if (returned == CTPIPE_ERROR_CANCELLED)
        return ct_fail(call->error, CTPIPE_ERROR_CANCELLED, "interrupted");
    if (returned != CTPIPE_OK && call->error->status == CTPIPE_OK)
        ctpipe_call_fail(call, NULL, "failed without giving a reason");
    if (returned == CTPIPE_ERROR_DEVICE && call->exec)
        call->error->status = CTPIPE_ERROR_DEVICE;
    return call->error->status;
}

ctpipe_status ct_step_blame(const ctpipe_call *call) {
    const char *name = call->step->stage->name;
    if (call->error->status == CTPIPE_ERROR_CANCELLED)
        return CTPIPE_ERROR_CANCELLED;
    if (!call->item->input)
        return ct_blame(call->error, "%s", name);
    return ct_blame(call->error, "%s: %s", call->item->input->image.path, name);
}

ctpipe_status ct_step_check(const ct_config *config, const ct_step *step, ctpipe_error *error) {
    ctpipe_call call = {.config = config, .step = step, .error = error, .threads = 1};
    error->status = CTPIPE_OK;
    return step->stage->check ? ct_step_outcome(&call, step->stage->check(&call)) : CTPIPE_OK;
}

ctpipe_status ct_step_check_layout(ctpipe_call *call) {
    const ctpipe_type *types = call->after.types;
    bool is_valid = types[CTPIPE_IMAGE] >= CTPIPE_UINT8 && types[CTPIPE_IMAGE] <= CTPIPE_RGBA32 &&
                    (!types[CTPIPE_LABELS] || ct_type_is_integer(types[CTPIPE_LABELS])) &&
                    (!types[CTPIPE_MASK] || types[CTPIPE_MASK] == CTPIPE_UINT8);
    if (!is_valid)
        return ctpipe_call_fail(call, NULL, "planned a type that its volume cannot have");
    return ct_grid_check(&call->after.grid, CTPIPE_ERROR_STAGE, call->error);
}

static ctpipe_status plan(ctpipe_call *call) {
    const ctpipe_stage *stage = call->step->stage;
    if (ct_type_is_colour(call->before.types[CTPIPE_IMAGE]) &&
        !(stage->flags & CTPIPE_STAGE_TAKES_RGB))
        return ctpipe_call_fail(call, NULL, "the image is in colour: put grayscale first");
    if (!(call->state = ct_arena_alloc(&call->item->arena, 1, stage->state_size, call->error)))
        return CTPIPE_ERROR_MEMORY;
    if (stage->flags & CTPIPE_STAGE_MAKES_MASK)
        call->after.types[CTPIPE_MASK] = CTPIPE_UINT8;
    if (stage->plan)
        CT_TRY(ct_step_outcome(call, stage->plan(call, &call->after)));
    return ct_step_check_layout(call);
}

ctpipe_status ct_step_plan(ctpipe_call *call, ct_case *item, size_t index,
                           const ctpipe_layout *before, int threads, ctpipe_error *error) {
    *call = (ctpipe_call){.config = item->config,
                          .step = &item->config->steps[index],
                          .item = item,
                          .error = error,
                          .threads = threads,
                          .before = *before,
                          .after = *before,
                          .report = &item->steps[index]};
    call->report->planned_file_count = 0;
    error->status = CTPIPE_OK;
    return plan(call);
}
