/* A thread takes a whole line along each axis in turn. */
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/mask/morphology_lines.h"
}

namespace {

/* Replaces each voxel of a line by step(voxel). Loading a few at a time hides their latency. */
template <class Step>
__device__ __forceinline__ void walk(const uint8_t *in, uint8_t *out, int64_t stride, int length,
                                     Step step) {
    constexpr int batch = 8;
    for (int done = 0; done < length; done += batch) {
        uint8_t voxels[batch];
#pragma unroll
        for (int i = 0; i < batch; i++)
            voxels[i] = done + i < length ? in[(done + i) * stride] : 0;
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (done + i < length)
                out[(done + i) * stride] = step(voxels[i]);
    }
}

/* Up and down a line along y, which begins the transform, or along z, which ends it. */
template <int Axis> struct sweep {
    ct_dilation job;

    __device__ void operator()(int64_t line) const {
        int64_t nx = job.size[0], slice = nx * job.size[1], stride = Axis == 1 ? nx : slice;
        int64_t first = Axis == 1 ? line / nx * slice + line % nx : line;
        int length = job.size[Axis];
        uint8_t least = ct_least_nearness(job.radius[Axis]), erodes = job.erodes, carried = 0;
        walk((Axis == 1 ? job.in : job.out) + first, job.out + first, stride, length,
             [&](uint8_t voxel) {
                 uint8_t own = Axis == 1 ? ct_first_nearness(voxel, erodes) : voxel;
                 return carried = ct_swept_nearness(own, carried, least);
             });
        uint8_t *last = job.out + first + (length - 1) * stride;
        walk(last, last, -stride, length, [&](uint8_t voxel) {
            carried = ct_swept_nearness(voxel, carried, least);
            return Axis == 1 ? carried : ct_dilated_voxel(carried, erodes);
        });
    }
};

/* The stacks of a batch are interleaved, so that neighbouring threads use neighbouring memory. */
ctpipe_status reach_rows(ct_exec *exec, ct_dilation job) {
    int64_t nx = job.size[0], rows = job.size[1] * job.size[2];
    int64_t batch = ct_rows_per_batch(job.size);
    auto *stacks = static_cast<ct_parabola *>(ct_scratch(exec, batch * nx * sizeof(ct_parabola)));
    if (!stacks)
        return ct_failure(exec->error);
    for (int64_t first = 0; first < rows; first += batch)
        CT_TRY(ct_launch_flat(exec, CT_MIN(batch, rows - first), [=] __device__(int64_t row) {
            ct_reach_row(&job, job.out + (first + row) * nx, stacks + row, batch);
        }));
    return CTPIPE_OK;
}

} // namespace

ctpipe_status ct_dilate_cuda(ct_exec *exec, const ct_dilation *job) {
    CT_TRY(ct_launch_flat(exec, job->size[0] * job->size[2], sweep<1>{*job}));
    CT_TRY(reach_rows(exec, *job));
    return ct_launch_flat(exec, job->size[0] * job->size[1], sweep<2>{*job});
}
