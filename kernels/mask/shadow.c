#include "kernels/mask/shadow.h"

CT_TASK(shade) {
    ct_shadow job = *(const ct_shadow *)context;
    for (int64_t first = begin, count; first < end; first += count) {
        count = CT_MIN(CT_MIN(end - first, CT_MOST_SHADOW_LINES), job.stride - first % job.stride);
        ct_shade_lines(&job, first, (int)count);
    }
}

ctpipe_status ct_cast_shadow(ct_exec *exec, const ctpipe_grid *grid, int axis, bool backwards,
                             uint8_t *mask) {
    ct_shadow job = {.length = grid->size[axis], .stride = 1, .backwards = backwards};
    job.mask = mask;
    for (int below = 0; below < axis; below++)
        job.stride *= grid->size[below];
    int64_t lines = ct_voxel_count(grid) / job.length;
    if (exec->stream)
        return CT_CUDA(ct_cast_shadow_cuda(exec, &job, lines));
    return ct_parallel(exec, lines, 4 * CT_MOST_SHADOW_LINES, shade[exec->simd], &job);
}
