/* Launches for kernels that fetch each output voxel from a place of its own. */
#ifndef CT_KERNELS_CUDA_COLUMNS_CUH
#define CT_KERNELS_CUDA_COLUMNS_CUH

#include "kernels/cuda/launch.cuh"

/* Stores value(x, y, z) in each voxel of `out`. Consecutive threads take consecutive voxels of a
 * slice, and each takes `depth` slices, all fetched before the first is stored: that keeps enough
 * loads in flight however narrow the type is, and whatever the rows' alignment. */
template <int depth, class Voxel, class Value>
static ctpipe_status ct_launch_columns(ct_exec *exec, const ctpipe_volume *out, Value value) {
    int64_t nx = out->grid.size[0], area = nx * out->grid.size[1];
    int nz = (int)out->grid.size[2];
    Voxel *voxels = static_cast<Voxel *>(out->voxels);
    return ct_launch_tiles(exec, ct_divide_up(area, ct_block_threads), ct_divide_up(nz, depth), 1,
                           [=] __device__(int64_t block, int64_t layer, int64_t, int rank) {
                               int64_t place = block * ct_block_threads + rank;
                               if (place >= area)
                                   return;
                               int y = (int)(place / nx), x = (int)(place - y * nx);
                               int first = (int)layer * depth;
                               Voxel column[depth];
#pragma unroll
                               for (int k = 0; k < depth; k++)
                                   column[k] = value(x, y, min(first + k, nz - 1));
                               Voxel *to = voxels + first * area + place;
#pragma unroll
                               for (int k = 0; k < depth; k++)
                                   if (first + k < nz)
                                       to[k * area] = column[k];
                           });
}

#endif
