#include "kernels/warp_voxel.h"
#include "kernels/zoom.h"

typedef struct warp_work {
    ct_warp_job job;
    const ctpipe_volume *out;
} warp_work;

CT_INLINE void warp_row(const warp_work *work, ctpipe_type type, ct_interpolation method,
                        int64_t row) {
    const ct_warp_job job = work->job;
    const int64_t *size = work->out->grid.size;
    int64_t nx = size[0], y = row % size[1], z = row / size[1];
    ctpipe_type out_type = method == CT_LINEAR ? CTPIPE_FLOAT32 : type;
    void *out = work->out->voxels;
    for (int64_t x = 0; x < nx; x++)
        ct_store_key(out, out_type, row * nx + x, ct_warp_voxel(&job, type, method, x, y, z));
}

static void warp_rows(void *context, int64_t begin, int64_t end, int lane) {
    const warp_work *work = context;
    ctpipe_type in_type = work->job.type;
    for (int64_t row = begin; row < end; row++)
        switch (work->job.method) {
        case CT_NEAREST: CT_BY_TYPE(in_type, type, warp_row(work, type, CT_NEAREST, row)); break;
        case CT_LINEAR: CT_BY_TYPE(in_type, type, warp_row(work, type, CT_LINEAR, row)); break;
        case CT_CUBIC: warp_row(work, CTPIPE_FLOAT32, CT_CUBIC, row); break;
        default: CT_BY_TYPE(in_type, type, warp_row(work, type, CT_INDICATOR, row)); break;
        }
}

static ctpipe_status prefilter(ct_exec *exec, const ct_view *in, ct_warp_job *job) {
    ctpipe_volume coefficients = {in->stored.grid, CTPIPE_FLOAT32, NULL};
    ct_sampling axes[3];
    for (int axis = 0; axis < 3; axis++) {
        coefficients.grid.size[axis] += 2 * CT_SPLINE_MARGIN;
        axes[axis] = (ct_sampling){.in_size = job->size[axis],
                                   .out_size = coefficients.grid.size[axis],
                                   .numerator = 1,
                                   .denominator = 1,
                                   .after = -CT_SPLINE_MARGIN,
                                   .method = CT_SPLINE_COEFFICIENTS};
    }
    coefficients.voxels = ct_scratch(exec, ct_volume_bytes(&coefficients.grid, CTPIPE_FLOAT32));
    if (!coefficients.voxels)
        return ct_failure(exec->error);
    job->voxels = coefficients.voxels;
    job->type = CTPIPE_FLOAT32;
    return ct_zoom(exec, in, axes, false, &coefficients);
}

ctpipe_status ct_warp(ct_exec *exec, const ct_view *in, const ct_warp_settings *settings,
                      const ctpipe_volume *out) {
    warp_work work = {.out = out};
    work.job = (ct_warp_job){.voxels = in->stored.voxels,
                             .type = in->type,
                             .method = settings->method,
                             .ballot = ct_ballot_for(in, settings->method),
                             .low = settings->clamp ? (float)in->min : -INFINITY,
                             .high = settings->clamp ? (float)in->max : INFINITY,
                             .fill_key = ct_value_key(settings->fill, out->type)};
    memcpy(work.job.size, in->stored.grid.size, sizeof work.job.size);
    memcpy(work.job.matrix, settings->matrix, sizeof work.job.matrix);
    if (settings->method == CT_CUBIC)
        CT_TRY(prefilter(exec, in, &work.job));
    if (exec->stream)
        return CT_CUDA(ct_warp_cuda(exec, &work.job, out));
    const int64_t *size = out->grid.size;
    return ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB / 2, size[0]), warp_rows,
                       &work);
}
