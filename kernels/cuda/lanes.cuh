/* Sums over the 32 lanes of a warp, all of which must call. */
#ifndef CT_KERNELS_CUDA_LANES_CUH
#define CT_KERNELS_CUDA_LANES_CUH

#include <stdint.h>

constexpr uint32_t ct_all_lanes = UINT32_MAX;

static __device__ __forceinline__ uint32_t ct_lanes_sum(uint32_t value) {
    for (int step = 16; step > 0; step /= 2)
        value += __shfl_xor_sync(ct_all_lanes, value, step);
    return value;
}

/* Of this lane and those below it. */
static __device__ __forceinline__ uint32_t ct_lanes_running_sum(uint32_t value, int lane) {
    for (int step = 1; step < 32; step *= 2) {
        uint32_t below = __shfl_up_sync(ct_all_lanes, value, step);
        value += lane >= step ? below : 0;
    }
    return value;
}

#endif
