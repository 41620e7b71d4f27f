#include "io/formats/dicom/labels/object.h"

#include "io/formats/dicom/stack.h"

#include <string.h>

bool ct_dicom_holds_object(const ct_opening *opening, ct_dicom_object_kind kind) {
    const ct_dicom_series *series = opening->source->series;
    return series && series->object_count > 0 && series->objects[0].kind == kind;
}

/* A series may hold several, such as the versions of a structure set. The path then says which. */
static ctpipe_status choose_file(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    const ct_dicom_series *series = opening->source->series;
    const ct_dicom_object *best = series->object_count == 1 ? series->objects : NULL;
    for (size_t i = 0; i < series->object_count; i++)
        if (strcmp(series->objects[i].path, opening->source->path) == 0)
            best = &series->objects[i];
    if (!best)
        return ct_fail_input(error, CT_CAUSE_BAD_SETTING,
                             "%s: the labels could be %s or %s; name one of these files",
                             scan->path, series->objects[0].path, series->objects[1].path);
    ct_arena *arena = scan->warnings->arena;
    scan->files = ct_arena_alloc(arena, 1, sizeof *scan->files, error);
    const char *path = ct_arena_copy(arena, best->path, strlen(best->path), error);
    if (!scan->files || !path)
        return CTPIPE_ERROR_MEMORY;
    scan->path = path;
    CT_TRY(ct_file_stat(path, scan->files, error));
    scan->file_count = 1;
    return CTPIPE_OK;
}

static ctpipe_status ask(ct_exec *exec, const ct_scan *scan, ct_arena *arena, ct_dicom_call *call) {
    ct_dicom_worker worker = {0};
    call->path = scan->path;
    ctpipe_status status = ct_dicom_make_call(exec, &worker, arena, call);
    ct_dicom_stop(&worker, 1);
    return status == CTPIPE_ERROR_INPUT ? ct_blame(exec->error, "%s", scan->path) : status;
}

ctpipe_status ct_dicom_open_object(const ct_opening *opening, ct_scan *scan, ct_dicom_call *call,
                                   ctpipe_error *error) {
    CT_TRY(choose_file(opening, scan, error));
    return ask(&(ct_exec){.error = error}, scan, scan->warnings->arena, call);
}

ctpipe_status ct_dicom_read_object(ct_exec *exec, ct_scan *scan, ct_arena *arena,
                                   ct_dicom_call *call) {
    CT_TRY(ask(exec, scan, arena, call));
    ct_infile *file = NULL;
    CT_TRY(ct_infile_open(scan->path, &file, exec->error));
    ctpipe_status status = ct_infile_check_same(file, scan->files, exec->error);
    if (status == CTPIPE_OK)
        status = ct_infile_finish(file, scan->files, exec->error);
    ct_infile_close(file);
    return status;
}

ctpipe_status ct_dicom_refuse_answer(const ct_scan *scan, ctpipe_error *error) {
    return ct_fail_input(error, CT_CAUSE_BAD_HEADER, "%s: it is damaged: GDCM made no sense of it",
                         scan->path);
}

const char *ct_dicom_frame_problem(const ct_opening *opening, const char *frame_uid) {
    const ct_dicom_series *image = opening->image_series;
    if (!image || !*image->frame_uid || !*frame_uid || strcmp(image->frame_uid, frame_uid) == 0)
        return NULL;
    return "it is in another frame of reference than the image, so its positions mean nothing "
           "there; give the series that it was drawn on as the image";
}

ctpipe_status ct_dicom_planes(ct_arena *arena, const ct_dicom_series *series, ct_planes *planes,
                              ctpipe_error *error) {
    const ct_dicom_stack *stack = series->stack;
    *planes = ct_planes_of_grid(&stack->grid);
    if (!stack->blends)
        return CTPIPE_OK;
    double *heights = ct_arena_alloc(arena, stack->slice_count, sizeof *heights, error);
    int64_t *nearest = ct_arena_alloc(arena, (size_t)stack->grid.size[2], sizeof *nearest, error);
    if (!heights || !nearest)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < stack->slice_count; i++) {
        double index[3];
        ct_planes_index(planes, stack->slices[i].position, index);
        heights[i] = index[2];
    }
    for (int64_t z = 0; z < stack->grid.size[2]; z++)
        nearest[z] = (int64_t)ct_dicom_nearest_slice(stack, z);
    planes->count = (int64_t)stack->slice_count;
    planes->heights = heights;
    planes->nearest = nearest;
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_image_planes(const ct_opening *opening, ct_arena *arena, ct_planes *planes,
                                    ctpipe_error *error) {
    if (opening->image_series && opening->image_series->stack)
        return ct_dicom_planes(arena, opening->image_series, planes, error);
    *planes = ct_planes_of_grid(opening->image_grid);
    return CTPIPE_OK;
}
