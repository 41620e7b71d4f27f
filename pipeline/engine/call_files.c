/* The files that a stage reads and writes. */
#include "pipeline/engine/held.h"
#include "pipeline/engine/step.h"

static ct_case_scan *find_scan(ctpipe_call *call, const char *name) {
    ct_case *item = call->item;
    for (size_t i = 0; item && i < item->scan_count; i++)
        if (item->scans[i].step == call->step - call->config->steps &&
            strcmp(item->scans[i].role, name) == 0)
            return &item->scans[i];
    ctpipe_call_fail(call, NULL, "%s names no file", name);
    return NULL;
}

const ctpipe_volume *ctpipe_call_file(ctpipe_call *call, const char *name) {
    ct_case_scan *entry = find_scan(call, name);
    if (!entry)
        return NULL;
    bool wants_voxels = call->exec && !entry->grid_only;
    for (struct ct_call_file *file = call->files; file; file = file->next)
        if (file->scan == entry && (file->held.view.stored.voxels != NULL) == wants_voxels)
            return &file->held.view.stored;

    struct ct_call_file *file = ct_arena_alloc(&call->item->arena, 1, sizeof *file, call->error);
    if (!file)
        return NULL;
    *file = (struct ct_call_file){.next = call->files, .scan = entry};
    file->held.view.stored = (ctpipe_volume){entry->scan.grid, entry->scan.type, NULL};
    call->files = file;
    if (wants_voxels &&
        (ct_held_read(call->exec, &entry->scan, &call->before.grid, &file->held) != CTPIPE_OK ||
         ct_held_bring(call->exec, &file->held) != CTPIPE_OK))
        return NULL;
    return &file->held.view.stored;
}

ctpipe_status ct_call_check_file_grid(ctpipe_call *call, const char *name) {
    const ct_case_scan *entry = find_scan(call, name);
    if (!entry)
        return ctpipe_call_status(call);
    ct_axes axes;
    if (ct_grid_axes_onto(&entry->scan.grid, &call->before.grid, &axes))
        return CTPIPE_OK;
    return ct_fail_other_grid(call->error, &entry->scan, "file", &call->before.grid);
}

const char *ct_call_output_path(ctpipe_call *call, const char *text, const ct_binding *extra) {
    ct_arena *arena = &call->item->arena;
    const ct_binding *bindings = call->item->input ? call->item->input->bindings : NULL;
    for (; extra; extra = extra->next) {
        ct_binding *joined = ct_arena_alloc(arena, 1, sizeof *joined, call->error);
        if (!joined)
            return NULL;
        *joined = (ct_binding){extra->name, extra->value, bindings};
        bindings = joined;
    }
    char *path = ct_template_expand(arena, text, bindings, call->error);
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

static bool is_output_path(const ctpipe_stage *stage, const char *name) {
    for (const ctpipe_parameter *row = stage->parameters; row && row->name; row++)
        if (strcmp(row->name, name) == 0)
            return row->kind == CTPIPE_PARAMETER_OUTPUT_PATH;
    return false;
}

ctpipe_status ctpipe_call_write(ctpipe_call *call, const char *name, const void *bytes,
                                size_t size) {
    if (!ct_call_is_running(call, __func__))
        return ctpipe_call_status(call);
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    if (!value || !is_output_path(call->step->stage, name))
        return ctpipe_call_fail(call, NULL, "%s gives no output path", name);
    if (!call->item->staging_folder)
        return CTPIPE_OK;
    const char *path = ct_call_output_path(call, value->text, NULL);
    for (size_t i = 0; path && i < call->item->output_count; i++)
        if (strcmp(call->item->outputs[i].facts.path, path) == 0)
            return ctpipe_call_fail(call, NULL, "%s is written twice", path);
    ct_case_output *output = path ? ct_call_stage_files(call, &path, 1) : NULL;
    if (!output)
        return ct_failure(call->error);
    ct_outfile *file;
    CT_TRY(ct_outfile_create(output->staged_path, path, &file, call->error));
    return ct_outfile_finish(file, ct_outfile_append(file, bytes, size, call->error),
                             &output->facts, call->error);
}
