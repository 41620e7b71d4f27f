/* The optional GPU side. The voxels are on the device already. */
#include "unsharp.h"

#include <algorithm>

static __global__ void sharpen(unsharp_job job) {
    const int64_t *n = job.size;
    int64_t x = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (x >= n[0])
        return;
    /* A launch has at most 65,535 blocks along y and z. */
    for (int64_t z = blockIdx.z * blockDim.z + threadIdx.z; z < n[2]; z += gridDim.z * blockDim.z)
        for (int64_t y = blockIdx.y * blockDim.y + threadIdx.y; y < n[1];
             y += gridDim.y * blockDim.y)
            sharpen_voxel(&job, x, y, z);
}

static unsigned blocks(int64_t voxels, unsigned threads, int64_t limit) {
    return unsigned(std::min((voxels + threads - 1) / threads, limit));
}

const char *unsharp_launch(unsharp_job job, void *stream) {
    const int64_t *n = job.size;
    dim3 block(8, 8, 4);
    dim3 grid(blocks(n[0], block.x, INT32_MAX), blocks(n[1], block.y, 65535),
              blocks(n[2], block.z, 65535));
    sharpen<<<grid, block, 0, cudaStream_t(stream)>>>(job);
    cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
