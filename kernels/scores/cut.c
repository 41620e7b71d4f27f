#include "kernels/scores/cut.h"

#include "core/volume/grid.h"

static void cut_rows(void *context, int64_t begin, int64_t end, int thread) {
    const ct_cut_job job = *(const ct_cut_job *)context;
    for (int64_t row = begin; row < end; row++)
        ct_cut_row(&job, row, 0, 1);
}

/* A grid is convex, so it holds the whole volume if it holds the four outermost rows. */
static bool keeps_all(const ct_cut_job *job) {
    const int64_t *size = job->out.grid.size;
    for (int edge = 0; edge < 4; edge++) {
        ct_stretch kept = ct_cut_kept(job, edge & 1 ? size[1] - 1 : 0, edge & 2 ? size[2] - 1 : 0);
        if (kept.first > 0 || kept.last < (double)(size[0] - 1))
            return false;
    }
    return true;
}

ctpipe_status ct_cut(ct_exec *exec, const ctpipe_grid *kept, double fill, const ctpipe_volume *out,
                     int64_t count) {
    ct_cut_job job = {.out = *out, .fill_key = ct_value_key(fill, out->type)};
    memcpy(job.size, kept->size, sizeof job.size);
    ct_grid_transform(&out->grid, kept, job.matrix);
    if (keeps_all(&job))
        return CTPIPE_OK;
    int64_t rows = out->grid.size[1] * out->grid.size[2] * count;
    if (exec->stream)
        return CT_CUDA(ct_cut_cuda(exec, &job, rows));
    return ct_parallel(exec, rows, 4096, cut_rows, &job);
}
