#include "kernels/launch.cuh"

extern "C" {
#include "kernels/warp_voxel.h"
}

/* A brick of output voxels reads a compact part of the input however the grid is turned. */
template <ct_interpolation method>
static ctpipe_status warp(ct_exec *exec, ct_warp_job job, const ctpipe_volume *out) {
    int64_t nx = out->grid.size[0], ny = out->grid.size[1];
    ctpipe_type out_type = out->type;
    void *voxels = out->voxels;
    return ct_launch(
        exec, nx, ny, out->grid.size[2], [=] __device__(int64_t x, int64_t y, int64_t z) {
            int32_t key;
            CT_BY_TYPE(job.type, type, key = ct_warp_voxel(&job, type, method, x, y, z));
            ct_store_key(voxels, out_type, (z * ny + y) * nx + x, key);
        });
}

ctpipe_status ct_warp_cuda(ct_exec *exec, const ct_warp_job *job, const ctpipe_volume *out) {
    switch (job->method) {
    case CT_NEAREST: return warp<CT_NEAREST>(exec, *job, out);
    case CT_LINEAR: return warp<CT_LINEAR>(exec, *job, out);
    case CT_CUBIC: return warp<CT_CUBIC>(exec, *job, out);
    default: return warp<CT_INDICATOR>(exec, *job, out);
    }
}
