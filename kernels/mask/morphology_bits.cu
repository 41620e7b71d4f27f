/* A block grows a tile of one slice. For each dz it joins the slices above and below in shared
 * memory, from where its threads take their rows. */
#include "kernels/mask/unpack.cuh"

extern "C" {
#include "kernels/mask/morphology_bits.h"
}

namespace {

/* A thread takes a word in each of a few rows, which share the work of stepping through the ball.
 */
constexpr int tile_words = 8, rows_per_thread = 4;
constexpr int tile_rows = ct_block_threads / tile_words * rows_per_thread;

struct tile_grower {
    ct_bit_dilation job;

    __device__ void operator()(int64_t tile_x, int64_t tile_y, int64_t z, int rank) const {
        __shared__ uint64_t joined[(tile_rows + 2 * CT_MOST_ROWS_APART) * tile_words];
        int reach = job.radius[1];
        int64_t column = tile_x * tile_words + rank % tile_words, top = tile_y * tile_rows;
        int64_t first = z * job.slice_words + top * job.row_words + column;
        int rows = column < job.row_words ? (int)CT_MIN(job.size[1] - top, tile_rows) : -2 * reach;
        const uint64_t *own = joined + reach * tile_words + rank;
        uint64_t grown[rows_per_thread] = {}, spilled[rows_per_thread] = {};
        for (int dz = 0; dz <= job.radius[2]; dz++) {
            __syncthreads();
            for (int i = rank; i < (tile_rows + 2 * reach) * tile_words; i += ct_block_threads) {
                int row = i / tile_words - reach;
                const uint64_t *word = job.packed + first + row * job.row_words;
                joined[i] = row < rows + reach
                                ? word[dz * job.slice_words] | word[-dz * job.slice_words]
                                : 0;
            }
            __syncthreads();
            const int8_t *half_widths = job.half_widths + dz * (reach + 2);
            uint64_t bits[rows_per_thread] = {}, spill[rows_per_thread] = {};
            int apart = 0;
            for (int width = *half_widths, next; width >= 0; width = next, apart += tile_words) {
                next = *++half_widths;
#pragma unroll
                for (int i = 0; i < rows_per_thread; i++)
                    bits[i] |=
                        own[i * ct_block_threads + apart] | own[i * ct_block_threads - apart];
#pragma unroll 1
                for (int steps = width - max(next, 0); steps > 0; steps--)
#pragma unroll
                    for (int i = 0; i < rows_per_thread; i++)
                        ct_widen(&bits[i], &spill[i]);
            }
#pragma unroll
            for (int i = 0; i < rows_per_thread; i++) {
                grown[i] |= bits[i];
                spilled[i] |= spill[i];
            }
        }
#pragma unroll
        for (int i = 0; i < rows_per_thread; i++) {
            int row = (i * ct_block_threads + rank) / tile_words;
            if (row < rows) {
                job.grown[first + row * job.row_words] = grown[i];
                job.spilled[first + row * job.row_words] = spilled[i];
            }
        }
    }
};

} // namespace

ctpipe_status ct_dilate_bits_cuda(ct_exec *exec, const ct_bit_dilation *given) {
    ct_bit_dilation job = *given;
    CT_TRY(ct_launch(exec, job.row_words, job.size[1], job.size[2],
                     [=] __device__(int64_t column, int64_t y, int64_t z) {
                         ct_pack_for_dilation(&job, column, y, z);
                     }));
    CT_TRY(ct_launch_tiles(exec, ct_divide_up(job.row_words, tile_words),
                           ct_divide_up(job.size[1], tile_rows), job.size[2], tile_grower{job}));
    return ct_launch_unpack(exec, job.size, job.out,
                            [=] __device__(int64_t column, int64_t y, int64_t z) {
                                return ct_dilated_word(&job, column, y, z);
                            });
}
