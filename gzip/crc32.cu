/* A CRC is the remainder of a polynomial, and so linear: each thread takes the remainder of its
 * own words, moves it past the words that follow, and all are added up in any order. */
#include "kernels/cuda/launch.cuh"

extern "C" {
#include "gzip/crc32.h"
}

namespace {

constexpr int64_t block_words = 65536;
/* Polynomials have x^0 in their highest bit. */
constexpr uint32_t one = 0x80000000, generator = 0xedb88320;

__host__ __device__ uint32_t multiply(uint32_t a, uint32_t b) {
    uint32_t product = 0;
    for (; a; a <<= 1) {
        product ^= a & one ? b : 0;
        b = b >> 1 ^ (b & 1 ? generator : 0);
    }
    return product;
}

/* remainder * x^(32 * words) */
__host__ __device__ uint32_t move_past(uint32_t remainder, int64_t words) {
    for (uint32_t power = generator; words; words >>= 1, power = multiply(power, power))
        if (words & 1)
            remainder = multiply(remainder, power);
    return remainder;
}

__device__ void sum_block(const uint32_t *words, int64_t count, uint32_t stride_factor,
                          uint32_t *crc, int64_t block, int rank) {
    static_assert(ct_block_threads == 256, "a thread tabulates one value of a byte");
    __shared__ uint32_t strided[4][256];
    for (int byte = 0; byte < 4; byte++)
        strided[byte][rank] = multiply((uint32_t)rank << 8 * byte, stride_factor);
    __syncthreads();

    int64_t at = block * block_words + rank, end = CT_MIN((block + 1) * block_words, count);
    uint32_t inversion = at == 0 ? UINT32_MAX : 0; /* gzip inverts the first word and the result */
    uint32_t sum = 0;
    if (at < end) {
        sum = words[at] ^ inversion;
#pragma unroll 4
        while (at + ct_block_threads < end) {
            at += ct_block_threads;
            sum = strided[0][sum & 255] ^ strided[1][sum >> 8 & 255] ^ strided[2][sum >> 16 & 255] ^
                  strided[3][sum >> 24] ^ __ldg(words + at);
        }
        sum = move_past(sum, count - at) ^ inversion;
    }
    for (int step = 16; step > 0; step /= 2)
        sum ^= __shfl_xor_sync(UINT32_MAX, sum, step);
    if (rank % 32 == 0)
        atomicXor(crc, sum);
}

} // namespace

ctpipe_status ct_crc32_cuda(ct_exec *exec, const uint32_t *words, int64_t count, uint32_t *crc) {
    uint32_t stride_factor = move_past(one, ct_block_threads);
    return ct_launch_blocks(exec, ct_divide_up(count, block_words),
                            [=] __device__(int64_t block, int rank) {
                                sum_block(words, count, stride_factor, crc, block, rank);
                            });
}
