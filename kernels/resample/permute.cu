#include "kernels/cuda/columns.cuh"

extern "C" {
#include "kernels/resample/permute.h"
}

namespace {

constexpr int tile_side = 64;
constexpr int tile_rows_at_once = ct_block_threads / tile_side;

template <class Voxel>
ctpipe_status copy_rows(ct_exec *exec, const Voxel *in, ct_walk walk, const ctpipe_volume *out) {
    constexpr int depth = sizeof(Voxel) < 3 ? 16 : 8;
    return ct_launch_columns<depth, Voxel>(exec, out, [=] __device__(int x, int y, int z) {
        return in[walk.origin + x * walk.step[0] + y * walk.step[1] + z * walk.step[2]];
    });
}

/* A tile spans the output's x and the axis `u` that was the input's x, so that both the loads and
 * the stores run along rows. `v` is the third axis. */
template <class Voxel>
ctpipe_status transpose(ct_exec *exec, const Voxel *in, ct_walk walk, Voxel *out) {
    int u_axis = walk.along_input_rows, v_axis = 3 - u_axis;
    int nx = (int)walk.size[0], nu = (int)walk.size[u_axis];
    int64_t origin = walk.origin, x_step = walk.step[0];
    int64_t u_step = walk.step[u_axis], u_out_step = walk.out_step[u_axis];
    int64_t v_step = walk.step[v_axis], v_out_step = walk.out_step[v_axis];
    return ct_launch_tiles(
        exec, ct_divide_up(nu, tile_side), ct_divide_up(nx, tile_side), walk.size[v_axis],
        [=] __device__(int64_t tile_u, int64_t tile_x, int64_t v, int rank) {
            __shared__ Voxel tile[tile_side][tile_side + 4 / sizeof(Voxel)];
            int u0 = (int)tile_u * tile_side, x0 = (int)tile_x * tile_side;
            int along = rank % tile_side, across = rank / tile_side;

            const Voxel *from = in + origin + v * v_step + min(u0 + along, nu - 1) * u_step;
            Voxel loaded[tile_side / tile_rows_at_once];
#pragma unroll
            for (int k = 0; k < tile_side / tile_rows_at_once; k++)
                loaded[k] = from[min(x0 + across + k * tile_rows_at_once, nx - 1) * x_step];
#pragma unroll
            for (int k = 0; k < tile_side / tile_rows_at_once; k++)
                tile[across + k * tile_rows_at_once][along] = loaded[k];
            __syncthreads();

            if (x0 + along >= nx)
                return;
            Voxel *to = out + v * v_out_step + (u0 + across) * u_out_step + x0 + along;
#pragma unroll
            for (int u = 0; u < tile_side; u += tile_rows_at_once)
                if (u0 + across + u < nu)
                    to[u * u_out_step] = tile[along][across + u];
        });
}

template <class Voxel>
ctpipe_status permute(ct_exec *exec, const void *in, const ct_walk *walk,
                      const ctpipe_volume *out) {
    const Voxel *voxels = static_cast<const Voxel *>(in);
    return walk->along_input_rows == 0
               ? copy_rows(exec, voxels, *walk, out)
               : transpose(exec, voxels, *walk, static_cast<Voxel *>(out->voxels));
}

} // namespace

ctpipe_status ct_permute_cuda(ct_exec *exec, const void *in, const ct_walk *walk,
                              const ctpipe_volume *out) {
    switch (ct_type_size(out->type)) {
    case 1: return permute<uint8_t>(exec, in, walk, out);
    case 2: return permute<uint16_t>(exec, in, walk, out);
    case 3: return permute<uchar3>(exec, in, walk, out);
    default: return permute<uint32_t>(exec, in, walk, out);
    }
}
