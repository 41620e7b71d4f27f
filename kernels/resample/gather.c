#include "kernels/resample/gather.h"

typedef struct gather_job {
    const ct_view *in;
    const ctpipe_volume *out;
    ct_picks picks;
    /* Output voxels begin..end of a row come from the `span` input voxels from `first` on. */
    int64_t begin, end, first, span;
    bool is_run;
    uint32_t fill;
    char *buffers;
    size_t pitch;
} gather_job;

CT_INLINE void fill_run(const gather_job *job, size_t width, int64_t count, char *out) {
    uint32_t fill = job->fill;
    for (int64_t x = 0; x < count; x++)
        memcpy(out + x * width, &fill, width);
}

CT_INLINE void gather_row(const gather_job *job, size_t width, int64_t row, char *buffer) {
    const int64_t *size = job->out->grid.size, *in_size = job->in->stored.grid.size;
    int64_t y = job->picks.axis[1][row % size[1]], z = job->picks.axis[2][row / size[1]];
    char *restrict out = (char *)job->out->voxels + row * size[0] * width;
    if (y == CT_GATHER_FILL || z == CT_GATHER_FILL || job->span == 0) {
        fill_run(job, width, size[0], out);
        return;
    }
    int64_t begin = job->begin, end = job->end, first = job->first;
    const char *in =
        ct_view_read(job->in, (z * in_size[1] + y) * in_size[0] + first, job->span, buffer);
    const int32_t *picks = job->picks.axis[0];
    fill_run(job, width, begin, out);
    if (job->is_run)
        memcpy(out + begin * width, in, job->span * width);
    else
        for (int64_t x = begin; x < end; x++)
            memcpy(out + x * width, in + (picks[x] - first) * width, width);
    fill_run(job, width, size[0] - end, out + end * width);
}

CT_TASK(gather_rows) {
    const gather_job *job = context;
    char *buffer = job->buffers + thread * job->pitch;
    for (int64_t row = begin; row < end; row++)
        switch (ct_type_size(job->out->type)) {
        case 1: gather_row(job, 1, row, buffer); break;
        case 2: gather_row(job, 2, row, buffer); break;
        default: gather_row(job, 4, row, buffer); break;
        }
}

static void find_span(gather_job *job) {
    const int32_t *picks = job->picks.axis[0];
    job->end = job->out->grid.size[0];
    while (job->begin < job->end && picks[job->begin] == CT_GATHER_FILL)
        job->begin++;
    while (job->begin < job->end && picks[job->end - 1] == CT_GATHER_FILL)
        job->end--;
    if (job->begin == job->end)
        return;
    job->first = picks[job->begin];
    job->span = picks[job->end - 1] - job->first + 1;
    job->is_run = true;
    for (int64_t x = job->begin + 1; x < job->end; x++)
        job->is_run &= picks[x] == picks[x - 1] + 1;
}

ctpipe_status ct_gather(ct_exec *exec, const ct_view *in, const ct_picks *picks, double fill,
                        const ctpipe_volume *out) {
    gather_job job = {.in = in, .out = out};
    const int64_t *size = out->grid.size;
    void *voxel = ct_host_scratch(exec, sizeof job.fill);
    if (!voxel)
        return ct_failure(exec->error);
    ct_store_key(voxel, out->type, 0, ct_value_key(fill, out->type));
    memcpy(&job.fill, voxel, ct_type_size(out->type));
    for (int axis = 0; axis < 3; axis++)
        if (!(job.picks.axis[axis] = ct_table(exec, picks->axis[axis], size[axis] * 4)))
            return ct_failure(exec->error);
    if (exec->stream)
        return CT_CUDA(ct_gather_cuda(exec, &in->stored, job.picks, &job.fill, out));

    find_span(&job);
    job.pitch = (job.span / 16 + 1) * 64;
    job.buffers = ct_scratch(exec, job.pitch * ct_threads(exec));
    if (!job.buffers)
        return ct_failure(exec->error);
    return ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB, size[0]),
                       gather_rows[exec->simd], &job);
}

ctpipe_status ct_gather_box(ct_exec *exec, const ct_view *in, const int64_t start[3], double fill,
                            const ctpipe_volume *out) {
    ct_picks picks;
    for (int axis = 0; axis < 3; axis++) {
        int32_t *table = ct_host_scratch(exec, out->grid.size[axis] * sizeof *table);
        if (!table)
            return ct_failure(exec->error);
        for (int64_t j = 0; j < out->grid.size[axis]; j++) {
            int64_t index = start[axis] + j;
            bool inside = index >= 0 && index < in->stored.grid.size[axis];
            table[j] = inside ? (int32_t)index : CT_GATHER_FILL;
        }
        picks.axis[axis] = table;
    }
    return ct_gather(exec, in, &picks, fill, out);
}

ctpipe_status ct_gather_keys(ct_exec *exec, const ctpipe_volume *in, const int64_t *indices,
                             size_t count, int32_t *keys) {
    if (!exec->stream) {
        for (size_t i = 0; i < count; i++)
            keys[i] = ct_load_key(in->voxels, in->type, indices[i]);
        return CTPIPE_OK;
    }
    const int64_t *table = ct_table(exec, indices, count * sizeof *indices);
    int32_t *gathered = table ? ct_scratch(exec, count * sizeof *keys) : NULL;
    if (!gathered)
        return ct_failure(exec->error);
    CT_TRY(CT_CUDA(ct_gather_keys_cuda(exec, in, table, count, gathered)));
    return ct_fetch(exec, keys, gathered, count * sizeof *keys);
}
