#include "pipeline/commands/restore/file.h"

#include "pipeline/results/files/save.h"

ctpipe_status ct_prediction_open(const char *path, const ct_record *record,
                                 const ctpipe_restore_options *options, ct_warnings *warnings,
                                 ct_prediction_file *file, ctpipe_error *error) {
    *file = (ct_prediction_file){.options = options};
    ct_scan *scan = &file->scan;
    ct_read_settings settings = {.as_labels = options->as == CTPIPE_RESTORE_LABELS,
                                 .takes_arrays = true};
    CT_TRY(ct_scan_open(&(ct_source){.path = path}, &settings, warnings, scan, error));
    if (ct_type_is_colour(scan->type))
        return ct_fail(error, CTPIPE_ERROR_INPUT, "%s: a colour volume cannot be restored", path);
    CT_TRY(ct_route_find(warnings->arena, record, scan, &file->route, error));
    file->peak_bytes = ct_volume_bytes(&file->route.grids[0], CTPIPE_FLOAT32) + scan->peak_bytes +
                       ct_volume_bytes(&scan->grid, CTPIPE_FLOAT32);
    return CTPIPE_OK;
}

/* The readers name the file in their errors, and the kernels do not. */
static ctpipe_status blame(const ct_prediction_file *file, ctpipe_status status,
                           ctpipe_error *error) {
    return status == CTPIPE_ERROR_INPUT ? ct_blame(error, "%s", file->scan.path) : status;
}

static ctpipe_status restore_volume(ct_exec *exec, ct_prediction_file *file,
                                    ct_restored *restored) {
    ctpipe_volume volume;
    CT_TRY(ct_scan_read(exec, &file->scan, NULL, &volume));
    ct_array array = ct_array_packed(volume.voxels, (ct_element)volume.type, 1, volume.grid.size);
    ctpipe_status status =
        ct_restore(exec, &file->route, &array, file->options, exec->host, restored);
    exec->host->give(exec->host, volume.voxels);
    return blame(file, status, exec->error);
}

ctpipe_status ct_prediction_restore(ct_exec *exec, ct_prediction_file *file,
                                    const char *destination) {
    ct_restored restored;
    CT_TRY(restore_volume(exec, file, &restored));
    ct_view view = ct_view_of(&restored.volume);
    ctpipe_status status = ct_save_nifti(exec, &view, destination, file->scan.warnings);
    exec->host->give(exec->host, restored.volume.voxels);
    return status;
}
