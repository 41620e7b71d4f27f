#include "kernels/resample/warp_voxel.h"
#include "kernels/resample/zoom.h"

typedef struct warp_work {
    ct_warp_job job;
    const ctpipe_volume *out;
} warp_work;

enum { RUN = 64 };

/* The neighbours of a run of voxels, field by field: all but fetching them is vectorised. */
typedef struct cell_run {
    int32_t nearest[3][RUN], other[3][RUN], is_inside[RUN];
    float weights[3][RUN];
} cell_run;

CT_INLINE void locate_run(const ct_warp_job *job, int32_t x, int32_t y, int32_t z,
                          cell_run *restrict run) {
    for (int i = 0; i < RUN; i++)
        run->is_inside[i] = 1;
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < RUN; i++) {
            ct_place place = ct_warp_place(job, axis, x + i, y, z);
            ct_neighbours found = ct_place_neighbours(place, job->size[axis]);
            run->is_inside[i] &= place.is_inside;
            run->nearest[axis][i] = found.nearest;
            run->other[axis][i] = found.other;
            run->weights[axis][i] = found.weight;
        }
}

CT_INLINE int64_t corner_index(const int64_t size[3], const cell_run *run, int i, int corner) {
    int64_t z = (corner & 4 ? run->other : run->nearest)[2][i];
    int64_t y = (corner & 2 ? run->other : run->nearest)[1][i];
    return z * (size[0] * size[1]) + y * size[0] + (corner & 1 ? run->other : run->nearest)[0][i];
}

CT_INLINE void pick_run(ct_warp_job job, ctpipe_type type, const cell_run *run, int count,
                        void *restrict out) {
    for (int i = 0; i < count; i++) {
        int32_t key = ct_load_key(job.voxels, type, corner_index(job.size, run, i, 0));
        ct_store_key(out, type, i, run->is_inside[i] ? key : job.fill_key);
    }
}

CT_INLINE void fetch_corners(ct_warp_job job, ctpipe_type type, const cell_run *run, int count,
                             float *restrict corners) {
    for (int i = 0; i < count; i++)
        for (int corner = 0; corner < 8; corner++)
            corners[corner * RUN + i] =
                ct_load_float(job.voxels, type, corner_index(job.size, run, i, corner));
}

CT_INLINE void warp_run(const ct_warp_job *job, int32_t x, int32_t y, int32_t z, int count,
                        void *restrict out) {
    cell_run run;
    locate_run(job, x, y, z, &run);
    if (job->method == CT_NEAREST) {
        CT_BY_TYPE(job->type, type, pick_run(*job, type, &run, count, out));
        return;
    }
    float corners[8 * RUN], fill = ct_key_float(job->fill_key);
    CT_BY_TYPE(job->type, type, fetch_corners(*job, type, &run, count, corners));
    for (int i = 0; i < count; i++) {
        float value =
            ct_trilinear(corners + i, RUN, run.weights[0][i], run.weights[1][i], run.weights[2][i]);
        ((float *)out)[i] = run.is_inside[i] ? value : fill;
    }
}

CT_TASK(warp_in_runs) {
    const warp_work *work = context;
    int64_t nx = work->out->grid.size[0], ny = work->out->grid.size[1];
    size_t width = ct_type_size(work->out->type);
    for (int64_t row = begin; row < end; row++)
        for (int32_t x = 0; x < nx; x += RUN)
            warp_run(&work->job, x, row % ny, row / ny, CT_MIN(nx - x, RUN),
                     (char *)work->out->voxels + (row * nx + x) * width);
}

CT_INLINE void warp_row(const warp_work *work, ctpipe_type type, bool is_cubic, int64_t row) {
    const ct_warp_job job = work->job;
    const int64_t *size = work->out->grid.size;
    int32_t nx = size[0], y = row % size[1], z = row / size[1];
    void *out = work->out->voxels;
    for (int32_t x = 0; x < nx; x++)
        ct_store_key(out, type, row * nx + x, ct_warp_voxel(&job, type, is_cubic, x, y, z));
}

static void warp_by_voxel(void *context, int64_t begin, int64_t end, int thread) {
    const warp_work *work = context;
    for (int64_t row = begin; row < end; row++)
        if (work->job.method == CT_CUBIC)
            warp_row(work, CTPIPE_FLOAT32, true, row);
        else
            CT_BY_TYPE(work->job.type, type, warp_row(work, type, false, row));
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
                             .first = -CT_WARP_REACH,
                             .method = settings->method,
                             .low = settings->clamp ? (float)in->min : -INFINITY,
                             .high = settings->clamp ? (float)in->max : INFINITY,
                             .fill_key = ct_value_key(settings->fill, out->type)};
    for (int axis = 0; axis < 3; axis++) {
        work.job.size[axis] = in->stored.grid.size[axis];
        work.job.last[axis] = (double)(work.job.size[axis] - 1) + CT_WARP_REACH;
    }
    memcpy(work.job.matrix, settings->matrix, sizeof work.job.matrix);
    for (int axis = 0; axis < 3; axis++)
        if (settings->method == CT_NEAREST && settings->halves_go_down[axis])
            work.job.matrix[axis][3] -= 1.0 / (1 << CT_POSITION_BITS);
    CT_TRY(ct_ballot_for(exec, in, settings->method, &work.job.ballot));
    if (settings->method == CT_CUBIC)
        CT_TRY(prefilter(exec, in, &work.job));
    if (exec->stream)
        return CT_CUDA(ct_warp_cuda(exec, &work.job, out));
    const int64_t *size = out->grid.size;
    return ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB / 2, size[0]),
                       settings->method <= CT_LINEAR ? warp_in_runs[exec->simd] : warp_by_voxel,
                       &work);
}
