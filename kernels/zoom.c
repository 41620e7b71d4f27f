#include "kernels/zoom.h"

#include "kernels/gather.h"
#include "kernels/project.h"

static ctpipe_status tabulate_limits(ct_exec *exec, const ct_sampling axes[3], ct_zoom_job *job) {
    int axis = axes[0].method == CT_NEAREST ? 0 : axes[1].method == CT_NEAREST ? 1 : 2;
    bool by_slice = axes[axis].method == CT_NEAREST;
    ct_slice_ranges slices = {0};
    if (by_slice)
        CT_TRY(ct_find_slice_ranges(exec, job->in, axis, &slices));

    int64_t count = axes[axis].out_size;
    float *low = ct_host_scratch(exec, 2 * count * sizeof *low);
    if (!low)
        return ct_failure(exec->error);
    const ct_view *in = job->in;
    for (int64_t j = 0; j < count; j++) {
        int32_t slice = job->taps[axis].nearest[j];
        low[j] = (float)(by_slice ? ct_key_value(slices.low[slice], in->type) : in->min);
        low[count + j] = (float)(by_slice ? ct_key_value(slices.high[slice], in->type) : in->max);
    }
    job->low = ct_table(exec, low, 2 * count * sizeof *low);
    if (!job->low)
        return ct_failure(exec->error);
    job->high = job->low + count;
    job->limit_axis = axis;
    return CTPIPE_OK;
}

ctpipe_status ct_zoom(ct_exec *exec, const ct_view *in, const ct_sampling axes[3], bool clamp,
                      const ctpipe_volume *out) {
    ct_zoom_job job = {.in = in, .out = out};
    bool is_cubic = false;
    for (int axis = 0; axis < 3; axis++) {
        CT_TRY(ct_sampling_taps(exec, &axes[axis], &job.taps[axis]));
        is_cubic |= job.taps[axis].count == CT_CUBIC_TAPS;
    }
    if (clamp && is_cubic)
        CT_TRY(tabulate_limits(exec, axes, &job));
    if (!exec->stream)
        return ct_zoom_cpu(exec, &job);
    return CT_CUDA(is_cubic ? ct_zoom_cubic_cuda(exec, &job) : ct_zoom_linear_cuda(exec, &job));
}

ctpipe_status ct_zoom_nearest(ct_exec *exec, const ct_view *in, const ct_sampling axes[3],
                              const ctpipe_volume *out) {
    ct_picks picks;
    for (int axis = 0; axis < 3; axis++)
        if (!(picks.axis[axis] = ct_sampling_nearest(exec, &axes[axis])))
            return ct_failure(exec->error);
    return ct_gather(exec, in, &picks, 0, out);
}

typedef struct vote_job {
    const ctpipe_volume *in, *out;
    ct_brackets brackets;
    ct_ballot ballot;
} vote_job;

/* Whether the four input rows around an output row hold one label from `begin` to `end`. */
CT_INLINE bool is_unanimous(const void *voxels, ctpipe_type type, const int64_t rows[4],
                            int64_t begin, int64_t end, int32_t label) {
    int32_t differences = 0;
    for (int64_t x = begin; x < end; x++)
        for (int i = 0; i < 4; i++)
            differences |= ct_load_key(voxels, type, rows[i] + x) ^ label;
    return differences == 0;
}

/* Most of a segmentation lies far from any boundary, so votes are counted only in mixed runs. */
CT_INLINE void vote_row(const vote_job *job, ctpipe_type type, int64_t row) {
    enum { RUN = 48 };
    const int64_t *size = job->out->grid.size;
    const ctpipe_volume in = *job->in;
    const ct_bracket *xs = job->brackets.axis[0];
    ct_bracket y = job->brackets.axis[1][row % size[1]], z = job->brackets.axis[2][row / size[1]];
    int64_t rows[4], nx = size[0];
    for (int i = 0; i < 4; i++)
        rows[i] = ((i & 2 ? z.above : z.below) * in.grid.size[1] + (i & 1 ? y.above : y.below)) *
                  in.grid.size[0];
    void *out = job->out->voxels;

    for (int64_t begin = 0; begin < nx; begin += RUN) {
        int64_t end = CT_MIN(begin + RUN, nx);
        int32_t label = ct_load_key(in.voxels, type, rows[0] + xs[begin].below);
        if (is_unanimous(in.voxels, type, rows, xs[begin].below, xs[end - 1].above + 1, label))
            for (int64_t x = begin; x < end; x++)
                ct_store_key(out, type, row * nx + x, label);
        else
            for (int64_t x = begin; x < end; x++)
                ct_store_key(out, type, row * nx + x,
                             ct_vote(in.voxels, type, in.grid.size, xs[x], y, z, job->ballot));
    }
}

CT_TASK(vote_rows) {
    const vote_job *job = context;
    for (int64_t row = begin; row < end; row++)
        CT_BY_TYPE(job->in->type, type, vote_row(job, type, row));
}

ctpipe_status ct_zoom_labels(ct_exec *exec, const ctpipe_volume *in, const ct_sampling axes[3],
                             ct_ballot ballot, const ctpipe_volume *out) {
    vote_job job = {.in = in, .out = out, .ballot = ballot};
    for (int axis = 0; axis < 3; axis++)
        if (!(job.brackets.axis[axis] = ct_sampling_brackets(exec, &axes[axis])))
            return ct_failure(exec->error);
    if (exec->stream)
        return CT_CUDA(ct_zoom_labels_cuda(exec, in, job.brackets, ballot, out));
    const int64_t *size = out->grid.size;
    return ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB, size[0]),
                       vote_rows[exec->simd], &job);
}
