#include "kernels/render/project.h"

#include "kernels/statistics/range.h"

enum { VOXELS_PER_RANGE = 1 << 19 };

typedef struct reduce_job {
    const ct_view *in;
    int axis;
    ct_projection method;
    const ctpipe_volume *out;
    int32_t *ranges; /* for each thread, the lows and then the highs */
    char *buffers;
    int64_t pitch; /* a row's length, rounded up to whole cache lines */
} reduce_job;

/* One thread's memory: a row of voxels, and running results for each x. */
typedef struct row_buffers {
    double *sums;
    int32_t *low, *high;
    void *row;
} row_buffers;

enum { BYTES_PER_COLUMN = sizeof(double) + 3 * sizeof(int32_t) };

static row_buffers buffers_of(const reduce_job *job, int thread) {
    double *sums = (double *)(job->buffers + thread * job->pitch * BYTES_PER_COLUMN);
    int32_t *low = (int32_t *)(sums + job->pitch);
    return (row_buffers){sums, low, low + job->pitch, low + 2 * job->pitch};
}

static ctpipe_status take_buffers(ct_exec *exec, reduce_job *job) {
    job->pitch = ct_divide_up(job->in->stored.grid.size[0], 16) * 16;
    job->buffers = ct_scratch(exec, job->pitch * BYTES_PER_COLUMN * ct_threads(exec));
    return job->buffers ? CTPIPE_OK : ct_failure(exec->error);
}

CT_INLINE void empty_ranges(int32_t *low, int32_t *high, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        low[i] = INT32_MAX;
        high[i] = INT32_MIN;
    }
}

/* Widens one range for each voxel of the row. */
CT_INLINE void widen_each(const void *row, ctpipe_type type, int64_t count, int32_t *restrict low,
                          int32_t *restrict high) {
    for (int64_t x = 0; x < count; x++) {
        int32_t key = ct_load_key(row, type, x);
        low[x] = CT_MIN(low[x], key);
        high[x] = CT_MAX(high[x], key);
    }
}

CT_INLINE void widen_one(ct_simd simd, const void *row, ctpipe_type type, int64_t count,
                         int32_t *low, int32_t *high) {
    ct_key_range range = {*low, *high};
    ct_range_add(simd, row, type, count, &range);
    *low = range.min;
    *high = range.max;
}

CT_INLINE void fold_row(ct_simd simd, const reduce_job *job, ctpipe_type type, const void *row,
                        const row_buffers *running) {
    int64_t nx = job->in->stored.grid.size[0];
    double *restrict sums = running->sums;
    if (job->method != CT_PROJECT_MEAN && job->axis == 0)
        widen_one(simd, row, type, nx, running->low, running->high);
    else if (job->method != CT_PROJECT_MEAN)
        widen_each(row, type, nx, running->low, running->high);
    else if (job->axis == 0)
        for (int64_t x = 0; x < nx; x++)
            sums[0] += ct_load_double(row, type, x);
    else
        for (int64_t x = 0; x < nx; x++)
            sums[x] += ct_load_double(row, type, x);
}

/* An index stands for a row of the output, or for one voxel of it when x is projected away. */
CT_TASK(project_rows) {
    const reduce_job *job = context;
    const int64_t *size = job->in->stored.grid.size;
    row_buffers running = buffers_of(job, thread);
    int64_t width = job->out->grid.size[0], rows = job->axis == 0 ? 1 : size[job->axis];
    for (int64_t index = begin; index < end; index++) {
        empty_ranges(running.low, running.high, width);
        memset(running.sums, 0, width * sizeof *running.sums);
        for (int64_t k = 0; k < rows; k++) {
            int64_t number = job->axis == 2 ? k * size[1] + index : index * rows + k;
            const void *row = ct_view_read(job->in, number * size[0], size[0], running.row);
            CT_BY_TYPE(job->in->type, type, fold_row(compiled_for, job, type, row, &running));
        }
        for (int64_t x = 0; x < width; x++) {
            int32_t key = job->method == CT_PROJECT_MAX ? running.high[x]
                          : job->method == CT_PROJECT_MIN
                              ? running.low[x]
                              : ct_float_key((float)(running.sums[x] / (double)size[job->axis]));
            ct_store_key(job->out->voxels, job->out->type, index * width + x, key);
        }
    }
}

ctpipe_status ct_project(ct_exec *exec, const ct_view *in, int axis, ct_projection method,
                         const ctpipe_volume *out) {
    if (exec->stream)
        return CT_CUDA(ct_project_cuda(exec, &in->stored, axis, method, out));
    reduce_job job = {.in = in, .axis = axis, .method = method, .out = out};
    CT_TRY(take_buffers(exec, &job));
    int64_t count = out->grid.size[1] * out->grid.size[2];
    int64_t grain = ct_divide_up(VOXELS_PER_RANGE, ct_voxel_count(&in->stored.grid) / count);
    return ct_parallel(exec, count, grain, project_rows[exec->simd], &job);
}

CT_TASK(widen_by_rows) {
    const reduce_job *job = context;
    const int64_t *size = job->in->stored.grid.size;
    int32_t *low = job->ranges + 2 * size[job->axis] * thread, *high = low + size[job->axis];
    void *buffer = buffers_of(job, thread).row;
    for (int64_t number = begin; number < end; number++) {
        const void *row = ct_view_read(job->in, number * size[0], size[0], buffer);
        int64_t slice = job->axis == 1 ? number % size[1] : number / size[1];
        if (job->axis == 0) {
            CT_BY_TYPE(job->in->type, type, widen_each(row, type, size[0], low, high));
        } else {
            widen_one(compiled_for, row, job->in->type, size[0], low + slice, high + slice);
        }
    }
}

static ctpipe_status widen_on_device(ct_exec *exec, const reduce_job *job, int64_t slices) {
    size_t bytes = 2 * slices * sizeof *job->ranges;
    int32_t *keys = ct_scratch(exec, bytes);
    if (!keys)
        return ct_failure(exec->error);
    CT_TRY(ct_stream_upload(exec->stream, keys, job->ranges, bytes, exec->error));
    CT_TRY(CT_CUDA(ct_find_slice_ranges_cuda(exec, &job->in->stored, job->axis,
                                             (ct_slice_ranges){keys, keys + slices})));
    return ct_fetch(exec, job->ranges, keys, bytes);
}

ctpipe_status ct_find_slice_ranges(ct_exec *exec, const ct_view *in, int axis,
                                   ct_slice_ranges *ranges) {
    const int64_t *size = in->stored.grid.size;
    int64_t slices = size[axis], threads = exec->stream ? 1 : ct_threads(exec);
    reduce_job job = {.in = in, .axis = axis};
    job.ranges = ct_host_scratch(exec, 2 * slices * threads * sizeof *job.ranges);
    if (!job.ranges)
        return ct_failure(exec->error);
    for (int64_t thread = 0; thread < threads; thread++)
        empty_ranges(job.ranges + 2 * thread * slices, job.ranges + (2 * thread + 1) * slices,
                     slices);
    *ranges = (ct_slice_ranges){job.ranges, job.ranges + slices};
    if (exec->stream)
        return widen_on_device(exec, &job, slices);

    CT_TRY(take_buffers(exec, &job));
    CT_TRY(ct_parallel(exec, size[1] * size[2], ct_divide_up(VOXELS_PER_RANGE, size[0]),
                       widen_by_rows[exec->simd], &job));
    for (int64_t thread = 1; thread < threads; thread++)
        for (int64_t i = 0; i < slices; i++) {
            ranges->low[i] = CT_MIN(ranges->low[i], ranges->low[2 * thread * slices + i]);
            ranges->high[i] = CT_MAX(ranges->high[i], ranges->high[2 * thread * slices + i]);
        }
    return CTPIPE_OK;
}
