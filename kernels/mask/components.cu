#include "kernels/cuda/lanes.cuh"
#include "kernels/mask/unpack.cuh"

extern "C" {
#include "kernels/mask/components_runs.h"
}

static_assert(CT_BINS == ct_block_threads, "each thread of a block looks after one bin");

namespace {

constexpr int counts_per_thread = 8, counts_per_block = counts_per_thread * ct_block_threads;
constexpr int runs_per_block = 16 * ct_block_threads;

template <ct_word_step Step> struct word_stepper {
    ct_runs runs;

    __device__ void operator()(int64_t word) const {
        /* Where rows run across the memory, neighbouring threads take neighbouring rows. */
        if ((Step == CT_PACK_WORDS || Step == CT_PAINT_WORDS) && runs.stride[0] != 1) {
            int64_t rows = runs.size[runs.stride[1] == 1 ? 1 : 2];
            int64_t apart = runs.row_words * (runs.stride[1] == 1 ? 1 : runs.size[1]);
            int64_t rest = word % (rows * apart);
            word += rest % rows * apart + rest / rows - rest;
        }
        ct_pending_voxels pending = {};
        ct_step_word(&runs, Step, word, &pending);
        ct_flush_voxels(&runs, &pending);
    }
};

template <ct_word_step Step> ctpipe_status step_words(ct_exec *exec, const ct_runs *runs) {
    return ct_launch_flat(exec, runs->words, word_stepper<Step>{*runs});
}

ctpipe_status paint_words(ct_exec *exec, ct_runs runs) {
    if (runs.stride[0] != 1 || runs.stride[1] != runs.size[0])
        return step_words<CT_PAINT_WORDS>(exec, &runs);
    CT_TRY(ct_launch_flat(exec, runs.words, [=] __device__(int64_t word) {
        runs.bits[word] = ct_painted_word(&runs, word);
    }));
    return ct_launch_unpack(exec, runs.size, runs.out,
                            [=] __device__(int64_t column, int64_t y, int64_t z) {
                                return runs.bits[(z * runs.size[1] + y) * runs.row_words + column];
                            });
}

/* The sum of `value` over the threads before this one. All the threads of a block call it, once. */
__device__ uint32_t sum_before(uint32_t value, int rank) {
    __shared__ uint32_t of_warps[ct_block_threads / 32];
    uint32_t sum = ct_lanes_running_sum(value, rank % 32);
    if (rank % 32 == 31)
        of_warps[rank / 32] = sum;
    __syncthreads();
    for (int warp = 0; warp < rank / 32; warp++)
        sum += of_warps[warp];
    return sum - value;
}

/* Sums each block's counts, takes the running sums of those, and spreads them over the blocks. A
 * word has at most 32 runs, so only the sums across blocks could wrap. */
ctpipe_status running_sums(ct_exec *exec, uint32_t *counts, int64_t length, uint32_t *total) {
    int64_t blocks = ct_divide_up(length, counts_per_block);
    auto *sums = static_cast<uint32_t *>(ct_scratch(exec, blocks * sizeof(uint32_t)));
    if (!sums)
        return ct_failure(exec->error);
    auto sum_within_blocks = [=] __device__(int64_t block, int rank) {
        int64_t first = block * counts_per_block + rank * counts_per_thread;
        uint32_t own[counts_per_thread], sum = 0;
#pragma unroll
        for (int i = 0; i < counts_per_thread; i++)
            sum += own[i] = first + i < length ? counts[first + i] : 0;
        sum = sum_before(sum, rank);
#pragma unroll
        for (int i = 0; i < counts_per_thread; sum += own[i++])
            if (first + i < length)
                counts[first + i] = sum;
        if (rank == ct_block_threads - 1)
            sums[block] = sum;
    };
    CT_TRY(ct_launch_blocks(exec, blocks, sum_within_blocks));
    CT_TRY(ct_launch_blocks(exec, 1, [=] __device__(int64_t, int rank) {
        __shared__ uint32_t shares[ct_block_threads];
        int64_t each = (blocks + ct_block_threads - 1) / ct_block_threads;
        int64_t first = CT_MIN(rank * each, blocks), count = CT_MIN(each, blocks - first);
        uint32_t sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum = ct_add_counts(sum, sums[first + i]);
        shares[rank] = sum;
        __syncthreads();
        if (rank == 0)
            *total = ct_running_sums(shares, ct_block_threads, 0);
        __syncthreads();
        ct_running_sums(sums + first, count, shares[rank]);
    }));
    return ct_launch_flat(exec, length, [=] __device__(int64_t word) {
        counts[word] = ct_add_counts(counts[word], sums[word / counts_per_block]);
    });
}

struct run_binner {
    ct_runs runs;
    int digit;

    __device__ void operator()(int64_t block, int rank) const {
        __shared__ uint32_t bins[CT_BINS];
        bins[rank] = 0;
        __syncthreads();
        int64_t end = CT_MIN((block + 1) * runs_per_block, runs.count);
        for (int64_t run = block * runs_per_block + rank; run < end; run += ct_block_threads) {
            int bin = ct_run_bin(&runs, run, digit);
            if (bin >= 0)
                atomicAdd(&bins[bin], 1);
        }
        __syncthreads();
        if (bins[rank])
            atomicAdd(&runs.selection->bins[digit][rank], bins[rank]);
    }
};

struct digit_chooser {
    ct_runs runs;
    int digit;

    __device__ void operator()(int64_t) const {
        ct_choose_digit(&runs, digit);
    }
};

} // namespace

ctpipe_status ct_step_words_cuda(ct_exec *exec, const ct_runs *runs, ct_word_step step) {
    switch (step) {
    case CT_PACK_WORDS: return step_words<CT_PACK_WORDS>(exec, runs);
    case CT_COUNT_WORDS: return step_words<CT_COUNT_WORDS>(exec, runs);
    case CT_NUMBER_WORDS: return step_words<CT_NUMBER_WORDS>(exec, runs);
    case CT_LINK_WORDS: return step_words<CT_LINK_WORDS>(exec, runs);
    case CT_TALLY_WORDS: return step_words<CT_TALLY_WORDS>(exec, runs);
    default: return paint_words(exec, *runs);
    }
}

ctpipe_status ct_running_sums_cuda(ct_exec *exec, uint32_t *counts, int64_t length,
                                   uint32_t *total) {
    auto *on_device = static_cast<uint32_t *>(ct_scratch(exec, sizeof *total));
    if (!on_device)
        return ct_failure(exec->error);
    CT_TRY(running_sums(exec, counts, length, on_device));
    return ct_fetch(exec, total, on_device, sizeof *total);
}

ctpipe_status ct_rank_runs_cuda(ct_exec *exec, const ct_runs *runs, int digit) {
    CT_TRY(ct_launch_blocks(exec, ct_divide_up(runs->count, runs_per_block),
                            run_binner{*runs, digit}));
    return digit == CT_CENSUS ? CTPIPE_OK : ct_launch_flat(exec, 1, digit_chooser{*runs, digit});
}
