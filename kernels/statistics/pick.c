#include "kernels/statistics/pick_piece.h"

enum { GRAIN_PIECES = 1024 };

CT_TASK(count_pieces) {
    const ct_pick_job *job = context;
    CT_BY_TYPE(job->label_type, type,
               for (int64_t piece = begin; piece < end; piece++) job->places[piece] =
                   ct_count_in_piece(job, type, piece));
}

static void list_pieces(void *context, int64_t begin, int64_t end, int thread) {
    const ct_pick_job *job = context;
    CT_BY_TYPE(job->label_type, type,
               for (int64_t piece = begin; piece < end; piece++) ct_list_piece(*job, type, piece));
}

static ctpipe_status count_on_device(ct_exec *exec, ct_pick_job job) {
    int64_t *on_host = job.places;
    size_t bytes = (size_t)job.pieces * sizeof *job.places;
    if (!(job.places = ct_scratch(exec, bytes)))
        return ct_failure(exec->error);
    CT_TRY(CT_CUDA(ct_count_pieces_cuda(exec, &job)));
    return ct_fetch(exec, on_host, job.places, bytes);
}

static ctpipe_status list_on_device(ct_exec *exec, ct_pick_job job, const ct_pick_list *list) {
    size_t value_bytes = (size_t)list->count * ct_type_size(job.source_type);
    size_t index_bytes = (size_t)list->count * sizeof *job.indices;
    job.places = (int64_t *)ct_table(exec, job.places, (job.pieces + 1) * sizeof *job.places);
    job.values = job.places ? ct_scratch(exec, value_bytes) : NULL;
    if (!job.values || (list->indices && !(job.indices = ct_scratch(exec, index_bytes))))
        return ct_failure(exec->error);
    CT_TRY(CT_CUDA(ct_list_pieces_cuda(exec, &job)));
    if (list->indices)
        CT_TRY(ct_fetch(exec, list->indices, job.indices, index_bytes));
    return ct_fetch(exec, list->values, job.values, value_bytes);
}

ctpipe_status ct_pick_voxels(ct_exec *exec, ct_pick_test test, const ctpipe_volume *labels,
                             const ctpipe_volume *source, ct_pick_list *list) {
    int64_t voxels = ct_voxel_count(&labels->grid);
    ct_pick_job job = {.test = test,
                       .label_type = labels->type,
                       .source_type = source->type,
                       .labels = labels->voxels,
                       .source = source->voxels,
                       .voxels = voxels,
                       .pieces = ct_divide_up(voxels, CT_PICK_PIECE),
                       .indices = list->indices,
                       .values = list->values};
    if (!(job.places = ct_host_scratch(exec, (job.pieces + 1) * sizeof *job.places)))
        return ct_failure(exec->error);
    CT_TRY(exec->stream
               ? count_on_device(exec, job)
               : ct_parallel(exec, job.pieces, GRAIN_PIECES, count_pieces[exec->simd], &job));

    list->count = 0;
    for (int64_t piece = 0; piece < job.pieces; piece++) {
        int64_t count = job.places[piece];
        job.places[piece] = list->count;
        list->count += count;
    }
    job.places[job.pieces] = list->count;
    if (list->count == 0 || list->count > list->room)
        return CTPIPE_OK;
    return exec->stream ? list_on_device(exec, job, list)
                        : ct_parallel(exec, job.pieces, GRAIN_PIECES, list_pieces, &job);
}
