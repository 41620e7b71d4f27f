#include "kernels/statistics/range.h"

#include <stdalign.h>

enum { TILE_VOXELS = 4096, GRAIN_VOXELS = 64 * TILE_VOXELS };

/* Compares in the voxels' own width, which fits the most of them in a vector. */
#define WIDEN(Key, key_at_i)                                                                       \
    do {                                                                                           \
        int64_t i = 0;                                                                             \
        Key min = (key_at_i), max = min;                                                           \
        for (; i < count; i++) {                                                                   \
            Key key = (key_at_i);                                                                  \
            min = CT_MIN(min, key);                                                                \
            max = CT_MAX(max, key);                                                                \
        }                                                                                          \
        *range = (ct_key_range){CT_MIN(range->min, min), CT_MAX(range->max, max)};                 \
    } while (0)

CT_VECTORISED(widen, (const void *voxels, ctpipe_type type, int64_t count, ct_key_range *range),
              (voxels, type, count, range)) {
    switch (type) {
    case CTPIPE_UINT8: WIDEN(uint8_t, ((const uint8_t *)voxels)[i]); break;
    case CTPIPE_INT16: WIDEN(int16_t, ((const int16_t *)voxels)[i]); break;
    case CTPIPE_UINT16: WIDEN(uint16_t, ((const uint16_t *)voxels)[i]); break;
    case CTPIPE_INT32: WIDEN(int32_t, ((const int32_t *)voxels)[i]); break;
    default: WIDEN(int32_t, ct_float_key(((const float *)voxels)[i])); break;
    }
}

void ct_range_add(ct_simd simd, const void *voxels, ctpipe_type type, int64_t count,
                  ct_key_range *range) {
    if (count > 0)
        widen[simd](voxels, type, count, range);
}

typedef struct range_job {
    const ct_view *view;
    ct_simd simd;
    ct_key_range *threads;
} range_job;

static void range_task(void *context, int64_t begin, int64_t end, int thread) {
    const range_job *job = context;
    alignas(64) unsigned char tile[TILE_VOXELS * sizeof(float)];
    ct_key_range range = job->threads[thread];
    for (int64_t first = begin; first < end; first += TILE_VOXELS) {
        int64_t count = CT_MIN(end - first, TILE_VOXELS);
        ct_range_add(job->simd, ct_view_read(job->view, first, count, tile), job->view->type, count,
                     &range);
    }
    job->threads[thread] = range;
}

static ctpipe_status range_on_cpu(ct_exec *exec, const ct_view *view, ct_key_range *range) {
    int threads = ct_threads(exec);
    range_job job = {view, exec->simd, ct_scratch(exec, (size_t)threads * sizeof *range)};
    if (!job.threads)
        return ct_failure(exec->error);
    for (int thread = 0; thread < threads; thread++)
        job.threads[thread] = *range;
    CT_TRY(ct_parallel(exec, ct_voxel_count(&view->stored.grid), GRAIN_VOXELS, range_task, &job));
    for (int thread = 0; thread < threads; thread++) {
        range->min = CT_MIN(range->min, job.threads[thread].min);
        range->max = CT_MAX(range->max, job.threads[thread].max);
    }
    return CTPIPE_OK;
}

static ctpipe_status range_on_device(ct_exec *exec, const ct_view *view, ct_key_range *range) {
    uint32_t distances[2], *on_device = ct_scratch(exec, sizeof distances);
    if (!on_device)
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, on_device, 0, sizeof distances));
    CT_TRY(CT_CUDA(ct_range_cuda(exec, &view->stored, on_device)));
    CT_TRY(ct_fetch(exec, distances, on_device, sizeof distances));
    range->min = (int32_t)(range->min - (int64_t)distances[0]);
    range->max = (int32_t)(range->max + (int64_t)distances[1]);
    return CTPIPE_OK;
}

ctpipe_status ct_find_range(ct_exec *exec, ct_view *view) {
    view->min = view->max = 0;
    if (ct_type_is_colour(view->type))
        return CTPIPE_OK;
    const struct ct_scratch_entry *mark = exec->scratch;
    ct_key_range range = CT_EMPTY_RANGE;
    ctpipe_status status =
        exec->stream ? range_on_device(exec, view, &range) : range_on_cpu(exec, view, &range);
    ct_scratch_release(exec, mark);
    view->min = ct_key_value(range.min, view->type);
    view->max = ct_key_value(range.max, view->type);
    return status;
}
