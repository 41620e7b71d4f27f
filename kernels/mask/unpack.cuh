/* Turns words of 64 voxels back into bytes. */
#ifndef CT_KERNELS_MASK_UNPACK_CUH
#define CT_KERNELS_MASK_UNPACK_CUH

#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/mask/components_bits.h"
}

/* word_at(column, y, z) gives the bits of a volume whose rows lie along x. A thread writes a
 * quarter of each of its words, since stores are twice as fast when a warp's lie side by side. */
template <class WordAt>
static ctpipe_status ct_launch_unpack(ct_exec *exec, const int64_t size[3], uint8_t *out,
                                      WordAt word_at) {
    constexpr int rows = 4;
    int64_t nx = size[0], ny = size[1];
    auto work = [=] __device__(int64_t quarter, int64_t group, int64_t z) {
        uint64_t words[rows];
#pragma unroll
        for (int i = 0; i < rows; i++)
            words[i] = word_at(quarter >> 2, CT_MIN(group * rows + i, ny - 1), z);
#pragma unroll
        for (int i = 0; i < rows; i++)
            if (group * rows + i < ny)
                ct_unpack_bits(words[i] >> 16 * (quarter & 3),
                               out + (z * ny + group * rows + i) * nx + 16 * quarter, 1,
                               (int)CT_MIN(nx - 16 * quarter, 16));
    };
    return ct_launch(exec, ct_divide_up(nx, 16), ct_divide_up(ny, rows), size[2], work);
}

#endif
