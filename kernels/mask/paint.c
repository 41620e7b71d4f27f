#include "kernels/mask/paint.h"

#include "core/volume/volume.h"

#include <stdatomic.h>

typedef struct paint_job {
    const ctpipe_volume *mask, *labels;
    int32_t value;
    _Atomic int64_t overlap;
} paint_job;

CT_INLINE int paint(const void *restrict mask, ctpipe_type mask_type, int32_t value,
                    void *restrict labels, ctpipe_type type, int64_t begin, int64_t end) {
    int overlap = 0;
    for (int64_t i = begin; i < end; i++) {
        int32_t old = ct_load_key(labels, type, i);
        bool inside = ct_load_key(mask, mask_type, i) != 0;
        overlap += inside & (old != 0) & (old != value);
        ct_store_key(labels, type, i, inside ? value : old);
    }
    return overlap;
}

CT_TASK(paint_task) {
    paint_job *job = context;
    const ctpipe_volume *mask = job->mask, *labels = job->labels;
    /* Nearly every mask and label volume is uint8, which is worth its own vectorised loop. */
    job->overlap +=
        mask->type == CTPIPE_UINT8 && labels->type == CTPIPE_UINT8
            ? paint(mask->voxels, CTPIPE_UINT8, job->value, labels->voxels, CTPIPE_UINT8, begin,
                    end)
            : paint(mask->voxels, mask->type, job->value, labels->voxels, labels->type, begin, end);
}

ctpipe_status ct_paint_label(ct_exec *exec, const ctpipe_volume *mask, int32_t value,
                             const ctpipe_volume *labels, int64_t *overlap) {
    paint_job job = {mask, labels, value, 0};
    CT_TRY(ct_parallel(exec, ct_voxel_count(&labels->grid), 1 << 20, paint_task[exec->simd], &job));
    *overlap = job.overlap;
    return CTPIPE_OK;
}
