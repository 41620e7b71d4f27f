#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/formats/dicom/geometry/frames.h"
#include "io/voxels/block.h"

#include <stdlib.h>

#define NIFTI_SCANNER_SPACE 1

static int by_height(const void *left, const void *right) {
    const ct_placed_frame *a = left, *b = right;
    if (a->height != b->height)
        return a->height < b->height ? -1 : 1;
    if (a->header != b->header)
        return a->header < b->header ? -1 : 1;
    return (a->tags > b->tags) - (a->tags < b->tags);
}

static ctpipe_grid grid_of(const ct_lattice *lps, const ct_placed_frame *first, size_t count) {
    const ct_dicom_layout *layout = &first->header->storage.layout;
    ctpipe_grid grid = {.size = {layout->columns, layout->rows, (int64_t)count},
                        .space_code = NIFTI_SCANNER_SPACE};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 4; axis++) {
            double value = axis < 3 ? lps->steps[axis][i] : lps->origin[i];
            grid.affine[i][axis] = i < 2 ? 0 - value : 0 + value; /* neither gives -0 */
        }
    for (int axis = 0; axis < 2; axis++)
        grid.spacing[axis] = ct_block_spacing(&grid, axis, first->tags->pixel_spacing[1 - axis]);
    grid.spacing[2] = ct_grid_column_length(&grid, 2);
    return grid;
}

static ctpipe_status arrange(ct_arena *arena, ct_placed_frame *frames, size_t count,
                             ct_dicom_stack *stack, ctpipe_error *error) {
    CT_TRY(ct_frames_check(frames, count, error));
    for (size_t i = 0; i < count; i++)
        frames[i].height = ct_dicom_height(frames[i].tags, frames[0].tags);
    qsort(frames, count, sizeof *frames, by_height);
    ct_lattice lps;
    int64_t depth;
    CT_TRY(ct_frames_place(arena, frames, count, &lps, &depth, stack, error));
    stack->grid = grid_of(&lps, &frames[0], (size_t)depth);
    stack->slice_count = count;
    CT_TRY(ct_grid_check(&stack->grid, CTPIPE_ERROR_INPUT, error));
    return ct_frames_doubt(frames, count, stack, error);
}

static ctpipe_status keep_order(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                const ct_placed_frame *frames, ct_dicom_stack *stack,
                                ctpipe_error *error) {
    size_t slice_count = stack->slice_count;
    ct_dicom_storage *storage = ct_arena_alloc(arena, count, sizeof *storage, error);
    ct_dicom_slice *slices = ct_arena_alloc(arena, slice_count, sizeof *slices, error);
    if (!storage || !slices)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        storage[i] = headers[i].storage;
    for (size_t i = 0; i < slice_count; i++) {
        const ct_placed_frame *frame = &frames[i];
        const char *uid = frame->header->instance_uid;
        slices[i] = (ct_dicom_slice){.file = (size_t)(frame->header - headers),
                                     .frame = frame->tags - frame->header->frames,
                                     .slope = frame->tags->slope,
                                     .intercept = frame->tags->intercept,
                                     .instance_uid = ct_arena_copy(arena, uid, strlen(uid), error)};
        if (!slices[i].instance_uid)
            return ct_failure(error);
        memcpy(slices[i].position, frame->tags->position, sizeof slices[i].position);
    }
    memcpy(stack->orientation, frames->tags->orientation, sizeof stack->orientation);
    memcpy(stack->pixel_spacing, frames->tags->pixel_spacing, sizeof stack->pixel_spacing);
    stack->thickness = frames->tags->thickness;
    stack->storage = storage;
    stack->slices = slices;
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_stack_make(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                  int32_t acquisition, ct_dicom_stack *stack, ctpipe_error *error) {
    size_t frame_count = 0;
    for (size_t i = 0; i < count; i++)
        frame_count += (size_t)headers[i].storage.frame_count;
    if (frame_count == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "it holds no images");
    ct_placed_frame *frames = ct_alloc(frame_count, sizeof *frames, error), *next = frames;
    if (!frames)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        for (int64_t k = 0; k < headers[i].storage.frame_count; k++)
            if (ct_dicom_frame_is_in(&headers[i], k, acquisition))
                *next++ = (ct_placed_frame){&headers[i], &headers[i].frames[k], 0};
    stack->doubts.arena = arena;
    ctpipe_status status = arrange(arena, frames, (size_t)(next - frames), stack, error);
    if (status == CTPIPE_OK)
        status = keep_order(arena, headers, count, frames, stack, error);
    ct_free(frames);
    return status;
}
