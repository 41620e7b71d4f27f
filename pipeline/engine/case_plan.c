#include "pipeline/engine/case_plan.h"

#include "pipeline/engine/axis_order.h"
#include "pipeline/engine/call_state.h"
#include "pipeline/engine/cost.h"
#include "pipeline/engine/step.h"

/* The step whose result may be deferred, given the steps that have been planned so far. */
typedef struct deferral {
    const ct_step *step, *reader;
} deferral;

static bool is_worth_deferring(const ctpipe_call *call) {
    size_t pass = ct_deferred_bytes(&call->after.grid, call->threads) + call->maker.scratch_bytes;
    return call->maker.make && ct_volume_bytes(&call->after.grid, CTPIPE_FLOAT32) > 2 * pass;
}

/* A second reader would have the voxels made a second time. */
static void follow_deferral(deferral *self, const ctpipe_call *call) {
    if (call->image_use == CT_USE_WHOLE)
        *self = (deferral){is_worth_deferring(call) ? call->step : NULL, NULL};
    if (call->image_use != CT_USE_IN_ORDER)
        return;
    if (self->reader && self->reader != call->step)
        self->step = NULL;
    self->reader = call->step;
}

static ctpipe_status plan_step(ct_case *item, size_t index, const ct_step_report *last, int threads,
                               ct_footprint *footprint, deferral *found, ctpipe_error *error) {
    ct_step_report *report = &item->steps[index];
    ct_step_calls calls;
    CT_TRY(ct_step_begin(&calls, item, index, &last->layout.grid, last->types, threads, error));
    report->grid_is_provisional = calls.grid_is_provisional = last->grid_is_provisional;
    report->type_is_provisional = calls.type_is_provisional = last->type_is_provisional;
    for (int number = 0; number < calls.count; number++) {
        ctpipe_call call;
        if (ct_step_plan(&calls, number, &call) != CTPIPE_OK ||
            (number == 0 && ct_warn_of_permuted_axes(&call) != CTPIPE_OK) ||
            (item->input && ct_call_announce_paths(&call) != CTPIPE_OK))
            return ct_step_blame(&call);
        ct_step_note_layout(&call);
        ct_count_call(&call, footprint, &item->cost);
        follow_deferral(found, &call);
        report->grid_is_provisional = call.grid_is_provisional;
        if (call.channel == 0)
            report->type_is_provisional = call.type_is_provisional;
    }
    return CTPIPE_OK;
}

static ctpipe_status plan_steps(ct_case *item, int threads, deferral *found, ctpipe_error *error) {
    const ct_step_report start = {item->start, item->start_types,
                                  .type_is_provisional = item->scans[0].scan.type_is_provisional};
    ct_footprint footprint = {0};
    item->cost = (ct_case_cost){0};
    ct_count_reading(item, &footprint);
    for (size_t index = 0; index < item->config->step_count; index++) {
        const ct_step_report *last = index == 0 ? &start : &item->steps[index - 1];
        CT_TRY(plan_step(item, index, last, threads, &footprint, found, error));
        if (!last->grid_is_provisional)
            item->cost.cpu_certain_bytes = item->cost.cpu_host_bytes;
    }
    return CTPIPE_OK;
}

/* Only the steps after it show that a result can be deferred. That changes the memory from there
 * on, so the case is then planned again. */
ctpipe_status ct_case_plan(ct_case *item, int threads, ctpipe_error *error) {
    deferral found = {0};
    CT_TRY(plan_steps(item, threads, &found, error));
    size_t unwritten_bytes = item->cost.cpu_host_bytes;
    if (item->input && found.step && found.reader) {
        item->deferring_step = found.step;
        CT_TRY(plan_steps(item, threads, &found, error));
    }
    item->cost.cpu_unwritten_bytes = unwritten_bytes;
    return CTPIPE_OK;
}
