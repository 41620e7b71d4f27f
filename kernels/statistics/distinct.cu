#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/statistics/distinct.h"
}
#include "kernels/statistics/distinct_set.h"

template <ctpipe_type T>
static ctpipe_status add_voxels(ct_exec *exec, const void *voxels, int64_t count, ct_key_set set) {
    constexpr int width = 16 / sizeof(ct_voxel<T>);
    using vector = ct_vector<ct_voxel<T>, width>;
    int64_t vectors = count / width;
    int64_t blocks = CT_MIN(ct_divide_up(vectors + 1, ct_block_threads),
                            8 * ct_stream_multiprocessors(exec->stream));
    return ct_launch_blocks(exec, blocks, [=] __device__(int64_t block, int rank) {
        int64_t thread = block * ct_block_threads + rank;
        /* The voxels after the last whole vector go to the first threads. */
        int32_t latest = ct_load_key(voxels, T, CT_MIN(vectors * width + thread, count - 1));
        if (latest != 0)
            ct_key_set_add(set, latest);
        for (int64_t v = thread; v < vectors; v += blocks * ct_block_threads) {
            vector run = ((const vector *)voxels)[v];
#pragma unroll
            for (int i = 0; i < width; i++) {
                int32_t key = ct_load_key(run.voxels, T, i);
                if (key != latest && key != 0)
                    ct_key_set_add(set, latest = key);
            }
        }
    });
}

ctpipe_status ct_distinct_cuda(ct_exec *exec, const ctpipe_volume *volume, const ct_key_set *set) {
    CT_BY_TYPE(volume->type, T,
               return add_voxels<T>(exec, volume->voxels, ct_voxel_count(&volume->grid), *set))
}
