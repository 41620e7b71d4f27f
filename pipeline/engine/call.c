/* What a stage may ask of the engine, apart from files: see call_files.c. */
#include "core/base/text.h"
#include "pipeline/engine/held.h"
#include "pipeline/engine/step.h"

const ctpipe_value *ctpipe_call_parameter(const ctpipe_call *call, const char *name) {
    return ct_value_member(call->step->parameters, name);
}

double ctpipe_call_number(const ctpipe_call *call, const char *name) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    return value ? value->number : NAN;
}

bool ctpipe_call_triple(const ctpipe_call *call, const char *name, double triple[3]) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    if (!value || value->count != 3)
        return false;
    for (const ctpipe_value *member = value->first; member; member = member->next)
        *triple++ = member->number;
    return true;
}

int ct_call_choice(const ctpipe_call *call, const char *name) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    return value ? (int)value->number : -1;
}

bool ct_call_flag(const ctpipe_call *call, const char *name) {
    return ct_call_choice(call, name) > 0;
}

bool ct_call_role(const ctpipe_call *call, const char *name, ctpipe_role *role) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    for (ctpipe_role named = CTPIPE_IMAGE; value && named < CTPIPE_ROLE_COUNT; named++) {
        if (strcmp(value->text, ct_role_name(named)) == 0) {
            *role = named;
            return true;
        }
    }
    return false;
}

void *ctpipe_call_state(ctpipe_call *call) {
    return call->state;
}

ctpipe_status ctpipe_call_fail(ctpipe_call *call, const char *parameter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ct_set_error_list(call->error, call->item ? CTPIPE_ERROR_STAGE : CTPIPE_ERROR_USAGE, format,
                      arguments);
    va_end(arguments);
    if (call->item)
        return CTPIPE_ERROR_STAGE;
    const ctpipe_value *place = parameter ? ctpipe_call_parameter(call, parameter) : NULL;
    if (!place || place->line == 0)
        place = call->step->parameters;
    return ct_blame(call->error, "%s:%d:%d: %s", call->config->path, place->line, place->column,
                    call->step->stage->name);
}

ctpipe_status ctpipe_call_status(const ctpipe_call *call) {
    return call->error->status;
}

bool ct_call_is_running(ctpipe_call *call, const char *function) {
    if (!call->exec)
        ctpipe_call_fail(call, NULL, "%s is not for use in check or plan", function);
    return call->exec != NULL;
}

ctpipe_status ctpipe_call_warn(ctpipe_call *call, const char *code, const char *format, ...) {
    if (!call->item)
        return ctpipe_call_fail(call, NULL, "%s is not for use in check", __func__);
    va_list arguments;
    va_start(arguments, format);
    const char *message = ct_arena_vprintf(&call->item->arena, call->error, format, arguments);
    va_end(arguments);
    if (!message)
        return CTPIPE_ERROR_MEMORY;
    return ct_warn(&call->item->warnings, call->error, code, "%s: %s", call->step->stage->name,
                   message);
}

ctpipe_status ctpipe_call_record(ctpipe_call *call, const char *group, const char *name,
                                 double value) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    if (!isfinite(value))
        return ctpipe_call_fail(call, NULL, "its result %s is NaN or infinity", name);
    ct_arena *arena = &call->item->arena;
    ct_step_report *report = call->report;
    ct_recorded entry = {group ? ct_arena_copy(arena, group, strlen(group), call->error) : NULL,
                         ct_arena_copy(arena, name, strlen(name), call->error), value};
    ct_recorded *results =
        ct_arena_grow(arena, report->results, report->result_count, sizeof entry, call->error);
    if ((group && !entry.group) || !entry.name || !results)
        return CTPIPE_ERROR_MEMORY;
    results[report->result_count++] = entry;
    report->results = results;
    return CTPIPE_OK;
}

void ctpipe_call_expect(ctpipe_call *call, size_t scratch_bytes, double core_seconds) {
    call->scratch_bytes = scratch_bytes;
    call->core_seconds = core_seconds;
}

static bool has_role(ctpipe_call *call, const ctpipe_layout *layout, ctpipe_role role) {
    if ((unsigned)role < CTPIPE_ROLE_COUNT && layout->types[role] != CTPIPE_ABSENT)
        return true;
    ctpipe_call_fail(call, NULL, "the case has no %s", ct_role_name(role));
    return false;
}

const ct_view *ct_call_view(ctpipe_call *call, ctpipe_role role) {
    return has_role(call, &call->before, role) ? ct_case_view(call->item, call->exec, role) : NULL;
}

const ctpipe_volume *ctpipe_call_input(ctpipe_call *call, ctpipe_role role) {
    if (!ct_call_is_running(call, __func__) || !has_role(call, &call->before, role))
        return NULL;
    return ct_case_volume(call->item, call->exec, role);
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
    range[0] = is_known ? call->item->volumes[role].view.min : NAN;
    range[1] = is_known ? call->item->volumes[role].view.max : NAN;
}

const ctpipe_volume *ctpipe_call_output(ctpipe_call *call, ctpipe_role role) {
    if (!ct_call_is_running(call, __func__) || !has_role(call, &call->after, role))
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

void *ctpipe_call_scratch(ctpipe_call *call, size_t bytes) {
    return ct_call_is_running(call, __func__) ? ct_scratch(call->exec, bytes) : NULL;
}

typedef struct indexed_task {
    void (*task)(void *user, int64_t index);
    void *user;
} indexed_task;

static void run_indices(void *context, int64_t begin, int64_t end, int thread) {
    const indexed_task *job = context;
    for (int64_t index = begin; index < end; index++)
        job->task(job->user, index);
}

ctpipe_status ctpipe_call_parallel(ctpipe_call *call, int64_t count,
                                   void (*task)(void *user, int64_t index), void *user) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    return ct_parallel(call->exec, count, count / 4096 + 1, run_indices,
                       &(indexed_task){task, user});
}

bool ctpipe_call_cancelled(const ctpipe_call *call) {
    return call->exec && ct_cancelled(call->exec);
}

void *ctpipe_call_stream(const ctpipe_call *call) {
    return call->exec && call->exec->stream ? ct_stream_handle(call->exec->stream) : NULL;
}

ctpipe_status ct_call_before_blending(ctpipe_call *call) {
    if (!call->item->is_padded)
        return CTPIPE_OK;
    call->item->is_padded = false;
    return ctpipe_call_warn(call, "padding",
                            "the scan is padded with %s outside its field of view, which will "
                            "be mixed with real values: put clip: {min: -1024} first",
                            ct_rounded(call->item->input_min, 7).text);
}
