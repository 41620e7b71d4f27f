#include "kernels/statistics/distinct.h"

#include "kernels/statistics/distinct_set.h"

#include <stdalign.h>
#include <stdlib.h>

enum { TILE_VOXELS = 2048, GRAIN_VOXELS = 128 * TILE_VOXELS };

typedef struct distinct_job {
    const ct_view *view;
    ct_key_set set;
} distinct_job;

/* A tile, and the same moved back by one voxel, one row and one slice. */
typedef struct tile_and_earlier {
    const void *here, *earlier[3];
} tile_and_earlier;

/* The first voxel of each value differs from all that come before it. So only those that differ
 * from three earlier neighbours go to the set, which in labels is a few corners of each region. */
CT_INLINE void add_tile(ct_key_set set, tile_and_earlier tile, ctpipe_type type, int count) {
    alignas(64) uint8_t is_new[TILE_VOXELS];
    uint8_t any = 0;
    for (int i = 0; i < count; i++) {
        int32_t key = ct_load_key(tile.here, type, i);
        int32_t first = ct_load_key(tile.earlier[0], type, i);
        int32_t second = ct_load_key(tile.earlier[1], type, i);
        int32_t third = ct_load_key(tile.earlier[2], type, i);
        is_new[i] = (key != 0) & (key != first) & (key != second) & (key != third);
        any |= is_new[i];
    }
    const uint8_t *at = is_new, *end = is_new + count;
    for (; any && (at = memchr(at, 1, (size_t)(end - at))); at++)
        ct_key_set_add(set, ct_load_key(tile.here, type, at - is_new));
}

CT_TASK(distinct_task) {
    const distinct_job *job = context;
    const ct_view *view = job->view;
    const int64_t *size = view->stored.grid.size, strides[3] = {1, size[0], size[0] * size[1]};
    alignas(64) float buffers[4][TILE_VOXELS];
    if (begin == 0) {
        int32_t key = ct_load_key(ct_view_read(view, begin++, 1, buffers[0]), view->type, 0);
        if (key != 0)
            ct_key_set_add(job->set, key);
    }
    for (int64_t first = begin; first < end && !ct_key_set_is_over(job->set);
         first += TILE_VOXELS) {
        int count = (int)CT_MIN(end - first, TILE_VOXELS);
        tile_and_earlier tile = {.here = ct_view_read(view, first, count, buffers[3])};
        for (int axis = 0; axis < 3; axis++)
            tile.earlier[axis] =
                ct_view_read(view, first - CT_MIN(strides[axis], first), count, buffers[axis]);
        CT_BY_TYPE(view->type, T, add_tile(job->set, tile, T, count))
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
