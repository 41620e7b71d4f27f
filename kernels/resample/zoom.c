#include "kernels/resample/zoom.h"

#include "kernels/render/project.h"
#include "kernels/resample/gather.h"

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

static bool is_cubic(const ct_zoom_job *job) {
    return job->taps[0].count == CT_CUBIC_TAPS || job->taps[1].count == CT_CUBIC_TAPS ||
           job->taps[2].count == CT_CUBIC_TAPS;
}

static ctpipe_status tabulate(ct_exec *exec, const ct_sampling axes[3], bool clamp,
                              ct_zoom_job *job) {
    for (int axis = 0; axis < 3; axis++)
        CT_TRY(ct_sampling_taps(exec, &axes[axis], &job->taps[axis]));
    return clamp && is_cubic(job) ? tabulate_limits(exec, axes, job) : CTPIPE_OK;
}

ctpipe_status ct_zoom_begin(ct_exec *exec, const ct_view *in, const ct_sampling axes[3], bool clamp,
                            const ctpipe_grid *grid, ct_zoom_pass **pass) {
    ct_zoom_job job = {.in = in, .out = &(ctpipe_volume){*grid, CTPIPE_FLOAT32, NULL}};
    CT_TRY(tabulate(exec, axes, clamp, &job));
    return ct_zoom_cpu_begin(exec, &job, pass);
}

ctpipe_status ct_zoom(ct_exec *exec, const ct_view *in, const ct_sampling axes[3], bool clamp,
                      const ctpipe_volume *out) {
    ct_zoom_job job = {.in = in, .out = out};
    CT_TRY(tabulate(exec, axes, clamp, &job));
    if (!exec->stream)
        return ct_zoom_cpu(exec, &job);
    return CT_CUDA(is_cubic(&job) ? ct_zoom_cubic_cuda(exec, &job)
                                  : ct_zoom_linear_cuda(exec, &job));
}

/* Two passes go to scratch: y and x, or else z and whichever of those does not just pick. */
size_t ct_zoom_cubic_device_bytes(const ct_sampling axes[3]) {
    double bytes = 2 * sizeof(float);
    for (int axis = 0; axis < 3; axis++)
        bytes *= (double)CT_MAX(axes[axis].in_size, axes[axis].out_size);
    return (size_t)fmin(bytes, 0x1p60);
}

ctpipe_status ct_zoom_nearest(ct_exec *exec, const ct_view *in, const ct_sampling axes[3],
                              const ctpipe_volume *out) {
    ct_picks picks;
    for (int axis = 0; axis < 3; axis++)
        if (!(picks.axis[axis] = ct_sampling_nearest(exec, &axes[axis])))
            return ct_failure(exec->error);
    return ct_gather(exec, in, &picks, 0, out);
}
