/* The files that a stage reads. */
#include "io/file/path.h"
#include "pipeline/engine/call_state.h"

static ct_case_scan *find_scan(ctpipe_call *call, const char *name) {
    ct_case *item = call->item;
    for (size_t i = 0; item && i < item->scan_count; i++)
        if (item->scans[i].step == call->step - call->config->steps &&
            strcmp(item->scans[i].role, name) == 0)
            return &item->scans[i];
    ctpipe_call_fail(call, NULL, "%s names no file", name);
    return NULL;
}

/* A file that is on the call's grid in another storage order is put in the call's. */
static ctpipe_status read_file(ctpipe_call *call, ct_scan *scan, ct_held_volume *held) {
    ct_exec host = ct_exec_on_host(call->exec);
    ct_axes axes;
    ctpipe_status status = ct_held_read(&host, scan, held);
    if (status == CTPIPE_OK && ct_grid_axes_onto(&scan->grid, &call->before.grid, &axes))
        status = ct_held_permute(&host, &axes, &call->before.grid, held);
    ct_scratch_release(&host, NULL);
    return status == CTPIPE_OK ? ct_held_bring(call->exec, held) : status;
}

const ctpipe_volume *ctpipe_call_file(ctpipe_call *call, const char *name) {
    ct_case_scan *entry = find_scan(call, name);
    if (!entry)
        return NULL;
    bool wants_voxels = call->exec && !entry->grid_only;
    for (ct_call_file *file = call->files; file; file = file->next)
        if (file->scan == entry && (file->held.view.stored.voxels != NULL) == wants_voxels)
            return &file->held.view.stored;

    ct_call_file *file = ct_arena_alloc(&call->item->arena, 1, sizeof *file, call->error);
    if (!file)
        return NULL;
    *file = (ct_call_file){.next = call->files, .scan = entry};
    file->held.view.stored = (ctpipe_volume){entry->scan.grid, entry->scan.type, NULL};
    call->files = file;
    if (wants_voxels && read_file(call, &entry->scan, &file->held) != CTPIPE_OK)
        return NULL;
    return &file->held.view.stored;
}

ctpipe_status ct_call_check_file_grid(ctpipe_call *call, const char *name) {
    const ct_case_scan *entry = find_scan(call, name);
    if (!entry)
        return ctpipe_call_status(call);
    const ctpipe_grid *own = &entry->scan.grid, *wanted = &call->before.grid;
    ct_axes axes;
    if (ct_grid_axes_onto(own, wanted, &axes))
        return CTPIPE_OK;
    return ct_fail_input(
        call->error, CT_CAUSE_GRID_MISMATCH,
        "%s: the grid of the file (%s) is not the image's (%s)%s; resample: {like: FILE} puts the "
        "image on the file's grid",
        entry->scan.path, ct_grid_describe(own).text, ct_grid_describe(wanted).text,
        ct_grid_same_size(own, wanted) ? ", and their corners are over 0.01 voxel apart" : "");
}

/* ---- A file for all cases ---- */

const char *ct_call_resolve_path(ctpipe_call *call, const char *name) {
    return ct_path_join(ct_call_arena(call), call->config->folder,
                        ctpipe_call_parameter(call, name)->text, call->error);
}

void ct_call_keep_loaded(ctpipe_call *call, const char *name, const char *path,
                         const void *loaded) {
    call->checked.step->loaded_parameter = name;
    call->checked.step->loaded_path = path;
    call->checked.step->loaded = loaded;
}

const void *ct_call_loaded(const ctpipe_call *call) {
    return call->step->loaded;
}

void ct_call_depend_on(ctpipe_call *call, const ct_checksum *checksum) {
    call->report->depends_on = *checksum;
}
