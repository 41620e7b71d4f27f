#include "kernels/labels/labelled_slices.h"

#include "kernels/labels/stretches.h"

enum { GRAIN_ROWS = 1024 };

typedef struct flag_job {
    const ctpipe_volume *labels;
    int axis;
    uint8_t *flags;
} flag_job;

CT_INLINE void flag_row(const flag_job *job, ctpipe_type type, int64_t row) {
    const int64_t *size = job->labels->grid.size;
    const char *labels = (const char *)job->labels->voxels + row * size[0] * ct_type_size(type);
    for (int64_t x = 0, end; x < size[0]; x = end) {
        end = ct_stretch_end(labels, ct_type_size(type), x, size[0]);
        if (ct_load_key(labels, type, x) == 0)
            continue;
        const int64_t first[3] = {x, row % size[1], row / size[1]};
        uint8_t *flags = job->flags + first[job->axis];
        for (int64_t i = 0; i < (job->axis == 0 ? end - x : 1); i++)
            if (!__atomic_load_n(&flags[i], __ATOMIC_RELAXED))
                __atomic_store_n(&flags[i], 1, __ATOMIC_RELAXED);
    }
}

static void flag_rows(void *context, int64_t begin, int64_t end, int thread) {
    const flag_job *job = context;
    for (int64_t row = begin; row < end; row++)
        CT_BY_TYPE(job->labels->type, T, flag_row(job, T, row))
}

ctpipe_status ct_find_labelled_slices(ct_exec *exec, const ctpipe_volume *labels, int axis,
                                      uint8_t *flags) {
    const int64_t *size = labels->grid.size;
    size_t bytes = (size_t)size[axis];
    uint8_t *made = exec->stream ? ct_scratch(exec, bytes) : flags;
    if (!made)
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, made, 0, bytes));
    if (!exec->stream)
        return ct_parallel(exec, size[1] * size[2], GRAIN_ROWS, flag_rows,
                           &(flag_job){labels, axis, flags});
    CT_TRY(CT_CUDA(ct_labelled_slices_cuda(exec, labels, axis, made)));
    return ct_fetch(exec, flags, made, bytes);
}
