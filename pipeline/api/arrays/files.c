/* One array from a file, and to a file or a picture. */
#include "pipeline/api/arrays/files.h"

#include "core/base/text.h"
#include "kernels/statistics/range.h"
#include "pipeline/api/arrays/array.h"
#include "pipeline/api/arrays/find_scan.h"
#include "pipeline/results/files/save.h"
#include "pipeline/results/files/thumbnail.h"

enum { MAX_PICTURE_SIDE = 4096 };

/* ---- Loading ---- */

static ctpipe_status read_on_host(ct_exec *exec, ct_scan *scan, ctpipe_array **array) {
    ct_exec host = ct_exec_on_host(exec);
    ct_held_volume held = {0};
    ctpipe_volume volume;
    ctpipe_status status = ct_scan_read_frames(&host, scan, &volume);
    ct_scratch_release(&host, NULL);
    CT_TRY(status);
    held = (ct_held_volume){ct_view_of(&volume), .owner = host.host};
    status = ct_held_bring(exec, &held);
    held.view.stored.grid = scan->grid;
    if (status == CTPIPE_OK)
        status = ct_array_adopt(&held, scan->frames, array, exec->error);
    ct_held_release(&held);
    return status;
}

static ctpipe_status load(ct_array_call *call, const char *path, const ct_read_settings *settings,
                          ct_case_list *found, ctpipe_array **array) {
    static const ct_input_settings select = {.modality = "CT", .min_slices = 3};
    ct_exec *exec = &call->exec, host = ct_exec_on_host(exec);
    ct_source source;
    ct_scan scan;
    ctpipe_status status = ct_find_one_scan(&host, path, &select, found, &source);
    ct_scratch_release(&host, NULL);
    CT_TRY(status);
    CT_TRY(ct_scan_open(&source, settings, &call->warnings, &scan, exec->error));
    ct_held_volume held = {.owner = exec->device, .stream = exec->stream};
    if (exec->stream && scan.frames == 1 && ct_scan_read_on_device(exec, &scan, &held.view))
        return ct_array_adopt(&held, 1, array, exec->error);
    return read_on_host(exec, &scan, array);
}

ctpipe_status ct_array_load(ctpipe_context *context, const char *path,
                            const ct_read_settings *settings, int device, ctpipe_array **array,
                            ctpipe_error *error) {
    *array = NULL;
    ct_array_call call;
    ct_case_list found = {0};
    ctpipe_status status = ct_array_call_begin(&call, context, device, error);
    if (status == CTPIPE_OK)
        status = load(&call, path, settings, &found, array);
    ct_case_list_free(&found);
    return ct_array_call_end(&call, status, array);
}

ctpipe_status ctpipe_array_load(ctpipe_context *context, const char *path, int device,
                                ctpipe_array **array, ctpipe_error *error) {
    static const ct_read_settings settings = {
        .has_frame = true, .keeps_non_finite = true, .takes_arrays = true};
    return ct_array_load(context, path, &settings, device, array, error);
}

/* ---- Saving ---- */

typedef struct frames {
    ct_exec *exec;
    const ctpipe_array *array;
} frames;

static ctpipe_status view_of_frame(void *context, int64_t index, ct_view *view) {
    const frames *self = context;
    ctpipe_volume frame = self->array->volume;
    size_t bytes = ct_volume_bytes(&frame.grid, frame.type);
    const char *voxels = (const char *)frame.voxels + (size_t)index * bytes;
    bool is_aligned = !self->exec->stream || (uintptr_t)voxels % 4 == 0;
    frame.voxels = is_aligned ? (void *)voxels : ct_scratch(self->exec, bytes);
    if (!frame.voxels)
        return ct_failure(self->exec->error);
    *view = ct_view_of(&frame);
    return is_aligned ? CTPIPE_OK : ct_copy(self->exec, frame.voxels, voxels, bytes);
}

static ctpipe_status save(ct_array_call *call, const ctpipe_array *array, const char *path) {
    ct_exec *exec = &call->exec;
    CT_TRY(ct_save_check_name(path, exec->error));
    CT_TRY(ct_array_await(exec, array));
    ct_view view = ct_view_of(&array->volume);
    if (array->frames == 1)
        return ct_save_file(exec, &view, path, &call->warnings);
    ct_stack stack = {array->frames, view_of_frame, &(frames){exec, array}, NULL};
    return ct_save_stack_file(exec, &array->volume.grid, view.type, &stack, path, &call->warnings);
}

ctpipe_status ctpipe_array_save(ctpipe_context *context, const ctpipe_array *array,
                                const char *path, ctpipe_error *error) {
    ct_array_call call;
    ctpipe_status status = ct_array_call_begin(&call, context, array->device, error);
    if (status == CTPIPE_OK)
        status = save(&call, array, path);
    return ct_array_call_end(&call, status, NULL);
}

/* ---- Pictures ---- */

static ctpipe_status view_for_picture(ct_exec *exec, const ctpipe_array *array, ct_view *view) {
    CT_TRY(ct_array_await(exec, array));
    *view = ct_view_of(&array->volume);
    CT_TRY(ct_find_range(exec, view));
    if (!isfinite(view->min) || !isfinite(view->max))
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT, "the array holds NaN or infinity");
    return CTPIPE_OK;
}

static ctpipe_status draw(ct_exec *exec, const ctpipe_array *array, const ctpipe_array *labels,
                          int side, ct_text *png) {
    if (side < 1 || side > MAX_PICTURE_SIDE)
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE, "the side must be 1 to %d pixels, not %d",
                       MAX_PICTURE_SIDE, side);
    if (labels && (labels->device != array->device || !ct_type_is_integer(labels->volume.type) ||
                   !ct_grid_matches(&labels->volume.grid, &array->volume.grid)))
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE,
                       "the labels must have an integer type, and the array's grid and device");
    ct_view image, overlay;
    CT_TRY(view_for_picture(exec, array, &image));
    if (labels)
        CT_TRY(view_for_picture(exec, labels, &overlay));
    return ct_three_planes(exec, &image, labels ? &overlay : NULL, side, png);
}

ctpipe_status ctpipe_array_picture(ctpipe_context *context, const ctpipe_array *array,
                                   const ctpipe_array *labels, int side, char **png, size_t *size,
                                   ctpipe_error *error) {
    *png = NULL;
    ct_array_call call;
    ct_text file = {0};
    ctpipe_status status = ct_array_call_begin(&call, context, array->device, error);
    if (status == CTPIPE_OK)
        status = draw(&call.exec, array, labels, side, &file);
    status = ct_array_call_end(&call, status, NULL);
    *size = file.length;
    if (status == CTPIPE_OK)
        status = ct_text_finish(&file, png, error);
    ct_text_free(&file);
    return status;
}
