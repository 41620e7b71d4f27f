#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/resample/warp_voxel.h"
}

static __device__ __forceinline__ int32_t key_at(const ct_warp_job *job, ctpipe_type type,
                                                 ct_interpolation method, int x, int y, int z) {
    if (method > CT_LINEAR)
        return ct_warp_voxel(job, type, method == CT_CUBIC, x, y, z);
    ct_neighbours at[3];
    for (int axis = 0; axis < 3; axis++) {
        ct_place place = ct_warp_place(job, axis, x, y, z);
        if (!place.is_inside)
            return job->fill_key;
        at[axis] = ct_place_neighbours(place, job->size[axis]);
    }
    auto index = [&](int corner) {
        auto along = [&](int a) { return corner >> a & 1 ? at[a].other : at[a].nearest; };
        return (along(2) * job->size[1] + along(1)) * job->size[0] + along(0);
    };
    if (method == CT_NEAREST)
        return ct_load_key(job->voxels, type, index(0));
    float corners[8];
    for (int i = 0; i < 8; i++)
        corners[i] = ct_load_float(job->voxels, type, index(i));
    return ct_float_key(ct_trilinear(corners, 1, at[0].weight, at[1].weight, at[2].weight));
}

/* A brick of output voxels reads a compact part of the input however the grid is turned. */
template <ct_interpolation method>
static ctpipe_status warp(ct_exec *exec, ct_warp_job job, const ctpipe_volume *out) {
    int64_t nx = out->grid.size[0], ny = out->grid.size[1];
    ctpipe_type out_type = out->type;
    void *voxels = out->voxels;
    return ct_launch(exec, nx, ny, out->grid.size[2],
                     [=] __device__(int64_t x, int64_t y, int64_t z) {
                         int32_t key;
                         CT_BY_TYPE(job.type, type, key = key_at(&job, type, method, x, y, z));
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
