#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/mask/components_runs.h"
}

static_assert(CT_BINS == ct_block_threads, "each thread of a block looks after one bin");

namespace {

constexpr int sum_group = 32;
constexpr int runs_per_block = 16 * ct_block_threads;

template <ct_word_step Step> struct word_stepper {
    ct_runs runs;

    __device__ void operator()(int64_t word) const {
        ct_pending_voxels pending = {};
        ct_step_word(&runs, Step, word, &pending);
        ct_flush_voxels(&runs, &pending);
    }
};

template <ct_word_step Step> ctpipe_status step_words(ct_exec *exec, const ct_runs *runs) {
    return ct_launch_flat(exec, runs->words, word_stepper<Step>{*runs});
}

/* Sums groups of counts, takes the running sums of those, and spreads them over the groups. */
ctpipe_status running_sums(ct_exec *exec, uint32_t *counts, int64_t length, uint32_t *total) {
    if (length <= sum_group)
        return ct_launch_flat(
            exec, 1, [=] __device__(int64_t) { *total = ct_running_sums(counts, length, 0); });
    int64_t groups = ct_divide_up(length, sum_group);
    auto *sums = static_cast<uint32_t *>(ct_scratch(exec, groups * sizeof(uint32_t)));
    if (!sums)
        return ct_failure(exec->error);
    CT_TRY(ct_launch_flat(exec, groups, [=] __device__(int64_t group) {
        uint32_t sum = 0;
        for (int64_t i = group * sum_group; i < CT_MIN((group + 1) * sum_group, length); i++)
            sum = ct_add_counts(sum, counts[i]);
        sums[group] = sum;
    }));
    CT_TRY(running_sums(exec, sums, groups, total));
    return ct_launch_flat(exec, groups, [=] __device__(int64_t group) {
        int64_t first = group * sum_group;
        ct_running_sums(counts + first, CT_MIN(length - first, sum_group), sums[group]);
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
    default: return step_words<CT_PAINT_WORDS>(exec, runs);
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
