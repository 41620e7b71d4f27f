#include "kernels/statistics/distinct.h"

#include "kernels/statistics/distinct_set.h"

#include <stdalign.h>
#include <stdlib.h>

enum { RUN_VOXELS = 64, TILE_VOXELS = 32 * RUN_VOXELS, GRAIN_VOXELS = 128 * TILE_VOXELS };

typedef struct distinct_job {
    const ct_view *view;
    ct_key_set set;
} distinct_job;

/* Labels come in long stretches, so a vector comparison dismisses most runs whole. */
CT_INLINE void add_run(ct_key_set set, const void *voxels, ctpipe_type type, int first, int count,
                       int32_t *latest) {
    int32_t news = 0, known = *latest;
    for (int i = 0; i < count; i++) {
        int32_t key = ct_load_key(voxels, type, first + i);
        news |= (key != known) & (key != 0);
    }
    for (int i = 0; news && i < count; i++) {
        int32_t key = ct_load_key(voxels, type, first + i);
        if (key != known && key != 0)
            ct_key_set_add(set, known = key);
    }
    *latest = known;
}

CT_INLINE void add_tile(ct_key_set set, const void *voxels, ctpipe_type type, int count,
                        int32_t *latest) {
    int first = 0;
    for (; first + RUN_VOXELS <= count; first += RUN_VOXELS)
        add_run(set, voxels, type, first, RUN_VOXELS, latest);
    add_run(set, voxels, type, first, count - first, latest);
}

CT_TASK(distinct_task) {
    const distinct_job *job = context;
    alignas(64) float buffer[TILE_VOXELS];
    int32_t latest = 0;
    for (int64_t first = begin; first < end && !ct_key_set_is_over(job->set);
         first += TILE_VOXELS) {
        int count = (int)CT_MIN(end - first, TILE_VOXELS);
        const void *voxels = ct_view_read(job->view, first, count, buffer);
        CT_BY_TYPE(job->view->type, T, add_tile(job->set, voxels, T, count, &latest))
    }
}

static int compare_keys(const void *a, const void *b) {
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

ctpipe_status ct_find_distinct(ct_exec *exec, const ct_view *view, uint32_t limit,
                               ct_distinct *found) {
    int64_t span =
        (int64_t)ct_value_key(view->max, view->type) - ct_value_key(view->min, view->type) + 1;
    ct_key_set set = {.bits = 2, .limit = (int32_t)CT_MIN(limit, span)};
    while (1 << set.bits <= 2 * set.limit)
        set.bits++;
    /* The count follows the slots, so that one copy brings both from a device. */
    size_t slot_count = (size_t)1 << set.bits, bytes = (slot_count + 1) * sizeof *set.slots;
    int32_t *keys = ct_host_scratch(exec, bytes);
    set.slots = exec->stream ? ct_scratch(exec, bytes) : keys;
    if (!keys || !set.slots)
        return ct_failure(exec->error);
    set.count = set.slots + slot_count;
    CT_TRY(ct_fill(exec, set.slots, 0, bytes));
    if (exec->stream) {
        CT_TRY(CT_CUDA(ct_distinct_cuda(exec, &view->stored, &set)));
        CT_TRY(ct_fetch(exec, keys, set.slots, bytes));
    } else {
        CT_TRY(ct_parallel(exec, ct_voxel_count(&view->stored.grid), GRAIN_VOXELS,
                           distinct_task[exec->simd], &(distinct_job){view, set}));
    }
    *found = (ct_distinct){.keys = keys, .are_too_many = keys[slot_count] > set.limit};
    for (size_t slot = 0; slot < slot_count && !found->are_too_many; slot++)
        if (keys[slot] != 0)
            keys[found->count++] = keys[slot];
    qsort(keys, found->count, sizeof *keys, compare_keys);
    return CTPIPE_OK;
}
