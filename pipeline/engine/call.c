/* What a stage may ask of the engine, apart from volumes and files. */
#include "core/base/text.h"
#include "pipeline/engine/call_state.h"

#include <stdio.h>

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

ct_exec *ct_call_exec(const ctpipe_call *call) {
    return call->exec;
}

ctpipe_error *ct_call_error(const ctpipe_call *call) {
    return call->error;
}

ct_arena *ct_call_arena(const ctpipe_call *call) {
    return call->item ? &call->item->arena : &call->checked.config->arena;
}

ct_warnings *ct_call_warnings(const ctpipe_call *call) {
    return call->item ? &call->item->warnings : &call->checked.config->warnings;
}

bool ct_call_is_private(const ctpipe_call *call) {
    return call->config->is_private;
}

const char *ct_call_case_name(const ctpipe_call *call) {
    return call->item->input->name;
}

bool ct_call_has_capture(const ctpipe_call *call, const char *name) {
    return call->item->input && ct_is_bound(call->item->input->bindings, name);
}

ct_label_names *ct_call_label_names(const ctpipe_call *call) {
    return &call->item->label_names;
}

const char *ctpipe_call_channel(const ctpipe_call *call) {
    return call->item ? call->item->channels.names[call->channel] : ct_role_name(CTPIPE_IMAGE);
}

ct_call_name ct_call_name_of(const ctpipe_call *call) {
    ct_call_name name;
    snprintf(name.text, sizeof name.text, "%s%s%s", call->step->stage->name,
             call->channel ? " on " : "", call->channel ? ctpipe_call_channel(call) : "");
    return name;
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
    return ct_warn(&call->item->warnings, call->error, code, "%s: %s", ct_call_name_of(call).text,
                   message);
}

/* Where a step has a call for each of several channels, the groups of a further channel are
 * "channel:NAME" and "channel:NAME:GROUP". */
static const char *copy_group(ctpipe_call *call, const char *group) {
    ct_arena *arena = &call->item->arena;
    if (!call->tags_results)
        return ct_arena_printf(arena, call->error, "%s", group);
    return ct_arena_printf(arena, call->error, "channel:%s%s%s", ctpipe_call_channel(call),
                           group ? ":" : "", group ? group : "");
}

ctpipe_status ctpipe_call_record(ctpipe_call *call, const char *group, const char *name,
                                 double value) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    if (!isfinite(value))
        return ctpipe_call_fail(call, NULL, "its result %s is NaN or infinity", name);
    ct_arena *arena = &call->item->arena;
    ct_step_report *report = call->report;
    bool has_group = group || call->tags_results;
    ct_recorded entry = {has_group ? copy_group(call, group) : NULL,
                         ct_arena_printf(arena, call->error, "%s", name), value};
    ct_recorded *results =
        ct_arena_grow(arena, report->results, report->result_count, sizeof entry, call->error);
    if ((has_group && !entry.group) || !entry.name || !results)
        return CTPIPE_ERROR_MEMORY;
    results[report->result_count++] = entry;
    report->results = results;
    return CTPIPE_OK;
}

/* ---- Tables ---- */

void ct_call_declare_table(ctpipe_call *call, const char *name, const char *const *columns,
                           size_t count) {
    call->checked.step->table = (ct_rows){name, columns, .column_count = count};
}

bool ct_call_has_record(const ctpipe_call *call) {
    return call->item->input != NULL;
}

ctpipe_status ct_call_add_row(ctpipe_call *call, const ct_cell *cells) {
    ct_step_report *report = call->report;
    size_t width = call->step->table.column_count;
    ct_cell *all = ct_arena_grow(&call->item->arena, report->cells, report->row_count,
                                 width * sizeof *cells, call->error);
    if (!all)
        return CTPIPE_ERROR_MEMORY;
    memcpy(all + report->row_count++ * width, cells, width * sizeof *cells);
    report->cells = all;
    return CTPIPE_OK;
}

/* ---- The plan ---- */

void ctpipe_call_expect(ctpipe_call *call, size_t scratch_bytes, double core_seconds) {
    call->scratch_bytes = scratch_bytes;
    call->core_seconds = core_seconds;
}

void ct_call_expect_on_device(ctpipe_call *call, size_t bytes) {
    call->device_bytes += bytes;
}

const ctpipe_layout *ctpipe_call_incoming(const ctpipe_call *call) {
    return &call->before;
}

const ctpipe_layout *ct_call_planned(const ctpipe_call *call) {
    return &call->after;
}

bool ct_call_follows(const ctpipe_call *call) {
    return call->follows;
}

bool ct_call_grid_is_provisional(const ctpipe_call *call) {
    return call->grid_was_provisional;
}

void ct_call_fix_grid(ctpipe_call *call) {
    call->grid_is_provisional = call->grid_was_provisional;
}

void ct_call_set_type_provisional(ctpipe_call *call, bool is_provisional) {
    call->type_is_provisional = is_provisional;
}

void ct_call_not_monotonic(ctpipe_call *call) {
    call->is_monotonic = false;
}

/* ---- Memory and threads ---- */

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

int ctpipe_call_threads(const ctpipe_call *call) {
    return call->threads;
}

ctpipe_status ctpipe_call_parallel_ranges(ctpipe_call *call, int64_t count, int64_t grain,
                                          void (*task)(void *user, int64_t begin, int64_t end,
                                                       int thread),
                                          void *user) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    return ct_parallel(call->exec, count, CT_MAX(grain, 1), task, user);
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
