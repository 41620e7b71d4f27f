#include "kernels/resample/zoom.h"

typedef struct vote_job {
    const ctpipe_volume *in, *out;
    ct_brackets brackets;
    ct_ballot ballot;
    uint8_t *flags; /* for each thread, one for each voxel of an input row */
    int64_t pitch;
} vote_job;

/* Flags each x where the four rows do not hold one label there and at the next x. Returns whether
 * there is any. */
CT_INLINE bool flag_boundaries(const void *voxels, ctpipe_type type, const int64_t rows[4],
                               int64_t nx, uint8_t *restrict flags) {
    uint8_t any = 0;
    for (int64_t x = 0; x < nx; x++) {
        int32_t label = ct_load_key(voxels, type, rows[0] + x);
        uint8_t differs = 0;
        for (int i = 1; i < 4; i++)
            differs |= ct_load_key(voxels, type, rows[i] + x) != label;
        flags[x] = differs;
        any |= flags[x];
    }
    for (int64_t x = 0; x < nx - 1; x++) {
        flags[x] |= flags[x + 1] | (ct_load_key(voxels, type, rows[0] + x) !=
                                    ct_load_key(voxels, type, rows[0] + x + 1));
        any |= flags[x];
    }
    return any;
}

/* Most of a segmentation lies away from any boundary, where there are no votes to count. */
CT_INLINE void vote_row(const vote_job *job, ctpipe_type type, int64_t row, uint8_t *flags) {
    const int64_t *size = job->out->grid.size, *in_size = job->in->grid.size;
    const void *in = job->in->voxels;
    const ct_bracket *xs = job->brackets.axis[0];
    ct_bracket y = job->brackets.axis[1][row % size[1]], z = job->brackets.axis[2][row / size[1]];
    int64_t rows[4], nx = size[0];
    for (int i = 0; i < 4; i++)
        rows[i] =
            ((i & 2 ? z.above : z.below) * in_size[1] + (i & 1 ? y.above : y.below)) * in_size[0];
    void *out = (char *)job->out->voxels + row * nx * ct_type_size(type);

    if (!flag_boundaries(in, type, rows, in_size[0], flags)) {
        int32_t label = ct_load_key(in, type, rows[0]);
        for (int64_t x = 0; x < nx; x++)
            ct_store_key(out, type, x, label);
        return;
    }
    for (int64_t x = 0; x < nx; x++)
        ct_store_key(out, type, x,
                     __builtin_expect(flags[xs[x].below], 0)
                         ? ct_vote(in, type, in_size, xs[x], y, z, job->ballot)
                         : ct_load_key(in, type, rows[0] + xs[x].below));
}

CT_TASK(vote_rows) {
    const vote_job *job = context;
    for (int64_t row = begin; row < end; row++)
        CT_BY_TYPE(job->in->type, type, vote_row(job, type, row, job->flags + thread * job->pitch));
}

ctpipe_status ct_zoom_labels(ct_exec *exec, const ct_view *labels, const ct_sampling axes[3],
                             ct_interpolation rule, const ctpipe_volume *out) {
    const ctpipe_volume *in = &labels->stored;
    vote_job job = {.in = in, .out = out};
    CT_TRY(ct_ballot_for(exec, labels, rule, &job.ballot));
    for (int axis = 0; axis < 3; axis++)
        if (!(job.brackets.axis[axis] = ct_sampling_brackets(exec, &axes[axis])))
            return ct_failure(exec->error);
    if (exec->stream)
        return CT_CUDA(ct_zoom_labels_cuda(exec, in, job.brackets, job.ballot, out));
    job.pitch = ct_divide_up(in->grid.size[0], 64) * 64;
    job.flags = ct_scratch(exec, job.pitch * ct_threads(exec));
    if (!job.flags)
        return ct_failure(exec->error);
    const int64_t *size = out->grid.size;
    return ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB, size[0]),
                       vote_rows[exec->simd], &job);
}
