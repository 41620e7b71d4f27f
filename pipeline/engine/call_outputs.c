/* The files that a stage writes. */
#include "pipeline/engine/call_state.h"

#include <inttypes.h>
#include <stdio.h>

enum { HIGHEST_FILE_NUMBER = 9999999 };

struct ctpipe_outfile {
    ctpipe_outfile *next;
    ct_outfile *file; /* NULL once it is closed, and where no files are written */
    size_t output;    /* its index among the case's */
    bool is_open;
};

const char *ct_call_output_template(const ctpipe_call *call, const char *name) {
    return ct_step_output_template(call->step, name);
}

const char *ct_call_output_path(ctpipe_call *call, const char *name, const ct_binding *extra) {
    ct_arena *arena = &call->item->arena;
    const ct_binding *bindings =
        ct_bind_channel(arena, ctpipe_call_channel(call),
                        call->item->input ? call->item->input->bindings : NULL, call->error);
    bool yields =
        ct_parameter_find(call->step->stage->parameters, name)->flags & CTPIPE_FLAG_CAPTURES_FIRST;
    for (; bindings && extra; extra = extra->next)
        if (!yields || !ct_is_bound(bindings, extra->name))
            bindings = ct_bind(arena, extra->name, extra->value, bindings, call->error);
    if (!bindings)
        return NULL;
    char *path =
        ct_template_expand(arena, ct_call_output_template(call, name), bindings, call->error);
    return path && ct_output_path_check(path, call->error) == CTPIPE_OK ? path : NULL;
}

ctpipe_status ct_call_announce(ctpipe_call *call, const char *path) {
    ct_step_report *report = call->report;
    const char **paths = ct_arena_grow(&call->item->arena, report->planned_files,
                                       report->planned_file_count, sizeof *paths, call->error);
    if (!paths)
        return CTPIPE_ERROR_MEMORY;
    paths[report->planned_file_count++] = path;
    report->planned_files = paths;
    return CTPIPE_OK;
}

ctpipe_status ct_call_announce_paths(ctpipe_call *call) {
    static const ct_binding any_number = {"number", "{number}", NULL};
    CT_EACH_ROW(row, call->step->stage->parameters) {
        if (row->kind != CTPIPE_PARAMETER_OUTPUT_PATH || row->choices ||
            !ct_call_output_template(call, row->name))
            continue;
        const char *path = ct_call_output_path(
            call, row->name, row->flags & CTPIPE_FLAG_NUMBERED ? &any_number : NULL);
        CT_TRY(path ? ct_call_announce(call, path) : ct_failure(call->error));
    }
    return CTPIPE_OK;
}

ct_case_output *ct_call_stage_files(ctpipe_call *call, const char *const *paths, size_t count) {
    ct_case *item = call->item;
    size_t earlier = item->output_count;
    for (size_t i = 0; i < count; i++) {
        ct_case_output output = {.facts.path = paths[i],
                                 .step = (int)(call->step - call->config->steps)};
        output.staged_path = ct_arena_printf(&item->arena, call->error, "%s/%zu",
                                             item->staging_folder, item->output_count);
        ct_case_output *outputs = ct_arena_grow(&item->arena, item->outputs, item->output_count,
                                                sizeof output, call->error);
        if (!output.staged_path || !outputs)
            return NULL;
        outputs[item->output_count++] = output;
        item->outputs = outputs;
    }
    return item->outputs + earlier;
}

ctpipe_status ct_call_create(ctpipe_call *call, const ct_case_output *output, ct_outfile **file) {
    CT_TRY(ct_outfile_create(output->staged_path, output->facts.path, file, call->error));
    if (call->item->runs_alone)
        ct_outfile_sync_early(*file);
    return CTPIPE_OK;
}

/* ---- For plugins ---- */

static ctpipe_status check_is_new(ctpipe_call *call, const char *path) {
    for (size_t i = 0; i < call->item->output_count; i++)
        if (strcmp(call->item->outputs[i].facts.path, path) == 0)
            return ctpipe_call_fail(call, NULL, "%s is written twice", path);
    return CTPIPE_OK;
}

static ctpipe_status create(ctpipe_call *call, const ctpipe_parameter *row, int64_t number,
                            ctpipe_outfile *handle) {
    bool is_numbered = row->flags & CTPIPE_FLAG_NUMBERED;
    if (is_numbered && (number < 0 || number > HIGHEST_FILE_NUMBER))
        return ctpipe_call_fail(call, NULL, "a file's number is from 0 to %d, not %" PRId64,
                                HIGHEST_FILE_NUMBER, number);
    char digits[24];
    snprintf(digits, sizeof digits, "%04" PRId64, number);
    const ct_binding numbered = {"number", digits, NULL};
    const char *path = ct_call_output_path(call, row->name, is_numbered ? &numbered : NULL);
    if (!path)
        return ct_failure(call->error);
    /* Rising numbers cannot repeat a path, so thousands of files need no search for each. */
    if (is_numbered && number >= call->next_file_number &&
        ct_template_has(ct_call_output_template(call, row->name), "number"))
        call->next_file_number = number + 1;
    else
        CT_TRY(check_is_new(call, path));
    handle->output = call->item->output_count;
    const ct_case_output *output = ct_call_stage_files(call, &path, 1);
    return output ? ct_call_create(call, output, &handle->file) : ct_failure(call->error);
}

ctpipe_outfile *ctpipe_call_open(ctpipe_call *call, const char *name, int64_t number) {
    if (!ct_call_is_running(call, __func__))
        return NULL;
    const ctpipe_parameter *row = ct_parameter_find(call->step->stage->parameters, name);
    if (!row || row->kind != CTPIPE_PARAMETER_OUTPUT_PATH ||
        !ct_call_output_template(call, row->name)) {
        ctpipe_call_fail(call, NULL, "%s gives no output path", name);
        return NULL;
    }
    ctpipe_outfile *handle = ct_arena_alloc(&call->item->arena, 1, sizeof *handle, call->error);
    if (!handle || (call->item->staging_folder && create(call, row, number, handle) != CTPIPE_OK))
        return NULL;
    handle->is_open = true;
    handle->next = call->open_files;
    return call->open_files = handle;
}

ctpipe_status ctpipe_call_append(ctpipe_call *call, ctpipe_outfile *file, const void *bytes,
                                 size_t size) {
    if (!file->is_open)
        return ctpipe_call_fail(call, NULL, "appended to a file that it had closed");
    return file->file ? ct_outfile_append(file->file, bytes, size, call->error) : CTPIPE_OK;
}

static ctpipe_status finish(ctpipe_call *call, ctpipe_outfile *handle, ctpipe_status status) {
    ct_outfile *file = handle->file;
    handle->file = NULL;
    handle->is_open = false;
    return file ? ct_outfile_finish(file, status, &call->item->outputs[handle->output].facts,
                                    call->error)
                : status;
}

ctpipe_status ctpipe_call_close(ctpipe_call *call, ctpipe_outfile *file) {
    return finish(call, file, ctpipe_call_status(call));
}

ctpipe_status ct_call_close_files(ctpipe_call *call, ctpipe_status status) {
    for (; call->open_files; call->open_files = call->open_files->next)
        status = finish(call, call->open_files, status);
    return status;
}

ctpipe_status ctpipe_call_write(ctpipe_call *call, const char *name, const void *bytes,
                                size_t size) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    ctpipe_outfile *file = ctpipe_call_open(call, name, 0);
    if (!file)
        return ct_failure(call->error);
    return finish(call, file, ctpipe_call_append(call, file, bytes, size));
}
