#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/statistics/range.h"
}

/* Each warp reduces by shuffles and each block in shared memory, so that only one thread of a
 * block touches the result. */
static __device__ void merge_into(uint32_t *distances, int32_t low, int32_t high, int rank) {
    __shared__ int32_t lows[ct_block_threads / 32], highs[ct_block_threads / 32];
    for (int step = 16; step > 0; step /= 2) {
        low = min(low, __shfl_xor_sync(~0u, low, step));
        high = max(high, __shfl_xor_sync(~0u, high, step));
    }
    if (rank % 32 == 0) {
        lows[rank / 32] = low;
        highs[rank / 32] = high;
    }
    __syncthreads();
    if (rank != 0)
        return;
    for (int warp = 1; warp < ct_block_threads / 32; warp++) {
        low = min(low, lows[warp]);
        high = max(high, highs[warp]);
    }
    atomicMax(&distances[0], (uint32_t)INT32_MAX - (uint32_t)low);
    atomicMax(&distances[1], (uint32_t)high - (uint32_t)INT32_MIN);
}

template <ctpipe_type T>
static ctpipe_status reduce(ct_exec *exec, const void *voxels, int64_t count, uint32_t *distances) {
    constexpr int width = 16 / sizeof(ct_voxel<T>);
    using vector = ct_vector<ct_voxel<T>, width>;
    int64_t vectors = count / width;
    int64_t blocks = CT_MIN(ct_divide_up(vectors + 1, ct_block_threads),
                            8 * ct_stream_multiprocessors(exec->stream));
    return ct_launch_blocks(exec, blocks, [=] __device__(int64_t block, int rank) {
        int64_t thread = block * ct_block_threads + rank;
        /* The voxels after the last whole vector go to the first threads. */
        int32_t low = ct_load_key(voxels, T, CT_MIN(vectors * width + thread, count - 1));
        int32_t high = low;
#pragma unroll 4
        for (int64_t v = thread; v < vectors; v += blocks * ct_block_threads) {
            vector run = ((const vector *)voxels)[v];
#pragma unroll
            for (int i = 0; i < width; i++) {
                low = min(low, ct_load_key(run.voxels, T, i));
                high = max(high, ct_load_key(run.voxels, T, i));
            }
        }
        merge_into(distances, low, high, rank);
    });
}

ctpipe_status ct_range_cuda(ct_exec *exec, const ctpipe_volume *volume, uint32_t *distances) {
    CT_BY_TYPE(volume->type, T,
               return reduce<T>(exec, volume->voxels, ct_voxel_count(&volume->grid), distances))
}
