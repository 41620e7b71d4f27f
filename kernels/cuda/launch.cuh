/* The one way kernels are launched: 8x8x4 blocks on a 3D grid. */
#ifndef CT_KERNELS_CUDA_LAUNCH_CUH
#define CT_KERNELS_CUDA_LAUNCH_CUH

#include "core/volume/voxel.h"

extern "C" {
#include "core/exec/exec.h"
#include "core/volume/volume.h"
}

#include <cuda_runtime.h>

constexpr int ct_block_threads = 256;

static inline cudaStream_t ct_cuda_stream(const ct_exec *exec) {
    return static_cast<cudaStream_t>(ct_stream_handle(exec->stream));
}

static inline dim3 ct_block_shape(const ct_exec *exec) {
    return exec->block[0] ? dim3(exec->block[0], exec->block[1], exec->block[2]) : dim3(8, 8, 4);
}

/* A thread's place in its block; 32 consecutive ranks are a warp. */
static __device__ __forceinline__ int ct_thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/* ct_clamp_index in 32 bits. */
static __device__ __forceinline__ int ct_clamped(int index, int size) {
    return min(max(index, 0), size - 1);
}

/* Grid y and z stop at 65,535 blocks, so a larger volume takes more launches. Looping here and
 * not in the kernel keeps the kernel's registers for its own work. */
template <class Launch>
static ctpipe_status ct_for_each_grid(ct_exec *exec, int64_t blocks_x, int64_t blocks_y,
                                      int64_t blocks_z, Launch launch) {
    constexpr int64_t limit = 65535;
    for (int64_t z = 0; z < blocks_z && blocks_x > 0; z += limit)
        for (int64_t y = 0; y < blocks_y; y += limit)
            launch(dim3(blocks_x, CT_MIN(blocks_y - y, limit), CT_MIN(blocks_z - z, limit)), y, z);
    return ct_stream_check(exec->stream, exec->error);
}

template <class Work>
static __global__ void __launch_bounds__(ct_block_threads)
    ct_each_kernel(int64_t nx, int64_t ny, int64_t nz, int64_t first_y, int64_t first_z,
                   Work work) {
    int64_t x = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int64_t y = first_y + blockIdx.y * blockDim.y + threadIdx.y;
    int64_t z = first_z + blockIdx.z * blockDim.z + threadIdx.z;
    if (x < nx && y < ny && z < nz)
        work(x, y, z);
}

/* Calls work(x, y, z) for each index in the box. Let x count runs of voxels, not voxels: a
 * thread that moves fewer than 16 bytes leaves most of the bandwidth unused. */
template <class Work>
static ctpipe_status ct_launch(ct_exec *exec, int64_t nx, int64_t ny, int64_t nz, Work work) {
    dim3 block = ct_block_shape(exec);
    return ct_for_each_grid(exec, ct_divide_up(nx, block.x), ct_divide_up(ny, block.y),
                            ct_divide_up(nz, block.z), [&](dim3 grid, int64_t y, int64_t z) {
                                ct_each_kernel<<<grid, block, 0, ct_cuda_stream(exec)>>>(
                                    nx, ny, nz, y * block.y, z * block.z, work);
                            });
}

template <class Work>
static __global__ void __launch_bounds__(ct_block_threads)
    ct_tiles_kernel(int64_t first_y, int64_t first_z, Work work) {
    work((int64_t)blockIdx.x, first_y + blockIdx.y, first_z + blockIdx.z, ct_thread_rank());
}

/* Calls work(x, y, z, rank) in all the threads of each block in a box of blocks. */
template <class Work>
static ctpipe_status ct_launch_tiles(ct_exec *exec, int64_t nx, int64_t ny, int64_t nz, Work work) {
    return ct_for_each_grid(exec, nx, ny, nz, [&](dim3 grid, int64_t y, int64_t z) {
        ct_tiles_kernel<<<grid, ct_block_shape(exec), 0, ct_cuda_stream(exec)>>>(y, z, work);
    });
}

template <class Work>
static __global__ void __launch_bounds__(ct_block_threads)
    ct_blocks_kernel(int64_t count, int64_t first_z, Work work) {
    int64_t block = ((first_z + blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    if (block < count)
        work(block, ct_thread_rank());
}

/* Calls work(block, rank) in all the threads of `count` blocks, which may use shared memory and
 * barriers. For work on voxels in memory order, whatever the volume's shape. `shared_bytes` is the
 * size of an extern __shared__ array, up to ct_stream_shared_bytes. */
template <class Work>
static ctpipe_status ct_launch_blocks(ct_exec *exec, int64_t count, Work work,
                                      size_t shared_bytes = 0) {
    if (shared_bytes > 0) /* a failure shows in the launch */
        cudaFuncSetAttribute(ct_blocks_kernel<Work>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             (int)shared_bytes);
    int64_t side_x = CT_MAX(CT_MIN(count, 32), 1);
    int64_t side_y = CT_MAX(CT_MIN(ct_divide_up(count, side_x), 8), 1);
    return ct_for_each_grid(
        exec, side_x, side_y, ct_divide_up(count, side_x * side_y),
        [&](dim3 grid, int64_t, int64_t z) {
            ct_blocks_kernel<<<grid, ct_block_shape(exec), shared_bytes, ct_cuda_stream(exec)>>>(
                count, z, work);
        });
}

/* Calls work(index) for each index below `count`, consecutive threads on consecutive indices. */
template <class Work> static ctpipe_status ct_launch_flat(ct_exec *exec, int64_t count, Work work) {
    return ct_launch_blocks(exec, ct_divide_up(count, ct_block_threads),
                            [=] __device__(int64_t block, int rank) {
                                int64_t index = block * ct_block_threads + rank;
                                if (index < count)
                                    work(index);
                            });
}

#endif
