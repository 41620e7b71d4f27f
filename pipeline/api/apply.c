/* Running a pipeline on volumes in the caller's memory. */
#include "core/base/text.h"
#include "pipeline/api/context.h"
#include "pipeline/engine/case.h"
#include "pipeline/engine/held.h"

struct ctpipe_result {
    ct_case item;
    size_t step_count; /* the pipeline may be freed first */
};

/* With `auto` the volumes stay on the CPU: they are there already, and a device would have to
 * start and copy them both ways. */
static ctpipe_status use_device(ctpipe_context *context, ct_exec *exec) {
    if (context->options.device != CT_DEVICE_CUDA)
        return CTPIPE_OK;
    return ct_context_use_device(context, CT_MAX(context->options.device_index, 0), exec);
}

/* What follows a crop is planned as if nothing were cut, so a case is refused here only for what is
 * certain, and its later steps are held to the limit as they come to run. */
static ctpipe_status hold_to_memory(ct_case *item, size_t limit, const ct_exec *exec) {
    const ct_case_cost *cost = &item->cost;
    size_t needed = exec->stream ? cost->cuda_host_bytes : cost->cpu_certain_bytes;
    if (limit > 0 && needed > limit)
        return ct_fail(exec->error, CTPIPE_ERROR_MEMORY,
                       "needs %s of memory, and the option memory is %s", ct_byte_size(needed).text,
                       ct_byte_size(limit).text);
    if (!exec->stream && cost->cpu_host_bytes > limit)
        item->host_limit = limit;
    return CTPIPE_OK;
}

static ctpipe_status own_on_host(ct_case *item, ct_exec *exec, ctpipe_role role) {
    ct_exec host = ct_exec_on_host(exec);
    const ctpipe_volume *volume = ct_case_volume(item, &host, role);
    if (!volume)
        return ct_failure(exec->error);
    if (item->volumes[role].owner)
        return CTPIPE_OK;
    const void *borrowed = volume->voxels;
    ct_held_volume copy;
    CT_TRY(ct_held_new(&host, &volume->grid, volume->type, &copy));
    ct_held_replace(&item->volumes[role], &copy);
    return ct_copy(&host, volume->voxels, borrowed, ct_volume_bytes(&volume->grid, volume->type));
}

static ctpipe_status run_borrowed(ctpipe_pipeline *pipeline, const ctpipe_volume *image,
                                  const ctpipe_volume *labels, ct_case *item, ctpipe_error *error) {
    ct_exec exec;
    CT_TRY(ct_context_exec(pipeline->context, &exec, error));
    CT_TRY(use_device(pipeline->context, &exec));
    CT_TRY(ct_case_borrow(item, &pipeline->config, image, labels, &exec));
    CT_TRY(hold_to_memory(item, pipeline->context->options.memory, &exec));
    CT_TRY(ct_case_run(item, &exec, NULL));
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++)
        if (ct_case_has(item, role))
            CT_TRY(own_on_host(item, &exec, role));
    return CTPIPE_OK;
}

ctpipe_status ctpipe_pipeline_apply(ctpipe_pipeline *pipeline, const ctpipe_volume *image,
                                    const ctpipe_volume *labels, ctpipe_result **result,
                                    ctpipe_error *error) {
    ctpipe_result *made = ct_alloc(1, sizeof *made, error);
    *result = NULL;
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    made->step_count = pipeline->config.step_count;
    ctpipe_status status = run_borrowed(pipeline, image, labels, &made->item, error);
    ct_device_leave();
    ct_context_emit_warnings(pipeline->context, NULL, &made->item.warnings);
    if (status == CTPIPE_OK)
        *result = made;
    else
        ctpipe_result_free(made);
    return status;
}

const ctpipe_volume *ctpipe_result_volume(const ctpipe_result *result, ctpipe_role role) {
    bool exists = (unsigned)role < CTPIPE_ROLE_COUNT && ct_case_has(&result->item, role);
    return exists ? &result->item.volumes[role].view.stored : NULL;
}

double ctpipe_result_number(const ctpipe_result *result, int stage_index, const char *group,
                            const char *name) {
    if ((size_t)stage_index >= result->step_count)
        return NAN;
    const ct_step_report *report = &result->item.steps[stage_index];
    for (size_t i = 0; i < report->result_count; i++) {
        const ct_recorded *entry = &report->results[i];
        if (strcmp(entry->group ? entry->group : "", group ? group : "") == 0 &&
            strcmp(entry->name, name) == 0)
            return entry->value;
    }
    return NAN;
}

void ctpipe_result_free(ctpipe_result *result) {
    if (result)
        ct_case_close(&result->item);
    ct_free(result);
}
