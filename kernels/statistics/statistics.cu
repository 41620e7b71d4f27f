#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/statistics/statistics.h"
}

static_assert(CT_PARTIAL_SUMS == ct_block_threads, "a thread keeps one of the running sums");

struct selector {
    const void *marks;
    ctpipe_type type;

    explicit selector(const ctpipe_volume *within)
        : marks(within ? within->voxels : nullptr), type(within ? within->type : CTPIPE_ABSENT) {}

    __device__ bool counts(int64_t index) const {
        return !marks || ct_load_key(marks, type, index) > 0;
    }
};

/* A volume is aligned to no more than 16 bytes. */
template <class Voxel>
struct alignas(CT_MIN(CT_PARTIAL_SUMS / 32 * sizeof(Voxel), 16)) lane_voxels {
    Voxel voxels[CT_PARTIAL_SUMS / 32];
};

/* Where every voxel counts, a warp takes a block and each lane keeps neighbouring running sums. It
 * can then load a vector at a time, and still add in the same order. */
template <ctpipe_type T>
static ctpipe_status whole_block_sums(ct_exec *exec, const void *voxels, int64_t blocks,
                                      double center, bool squared, ct_block_sum *sums) {
    constexpr int width = CT_PARTIAL_SUMS / 32, depth = 16 / sizeof(ct_voxel<T>);
    using vector = lane_voxels<ct_voxel<T>>;
    auto work = [=] __device__(int64_t thread) {
        const vector *from = (const vector *)voxels + thread / 32 * (CT_SUM_BLOCK / width);
        double partial[width] = {};
        for (int row = 0; row < CT_SUM_BLOCK / CT_PARTIAL_SUMS; row += depth) {
            vector loaded[depth];
#pragma unroll
            for (int k = 0; k < depth; k++)
                loaded[k] = from[(row + k) * 32 + thread % 32];
#pragma unroll
            for (int k = 0; k < depth; k++)
#pragma unroll
                for (int i = 0; i < width; i++)
                    partial[i] += ct_summand(loaded[k].voxels[i], center, squared);
        }
        for (int lanes = 16; lanes > 0; lanes /= 2)
#pragma unroll
            for (int i = 0; i < width; i++)
                partial[i] += __shfl_down_sync(ct_all_lanes, partial[i], lanes);
#pragma unroll
        for (int half = width / 2; half > 0; half /= 2)
#pragma unroll
            for (int i = 0; i < half; i++)
                partial[i] += partial[i + half];
        if (thread % 32 == 0)
            sums[thread / 32] = {partial[0], CT_SUM_BLOCK};
    };
    return ct_launch_flat(exec, 32 * blocks, work);
}

template <ctpipe_type T>
static ctpipe_status block_sums(ct_exec *exec, const void *voxels, int64_t count, selector within,
                                double center, bool squared, ct_block_sum *sums) {
    int64_t whole = within.marks ? 0 : count / CT_SUM_BLOCK;
    CT_TRY(whole_block_sums<T>(exec, voxels, whole, center, squared, sums));
    auto work = [=] __device__(int64_t block, int rank) {
        __shared__ ct_block_sum partial[CT_PARTIAL_SUMS];
        block += whole;
        int64_t end = CT_MIN((block + 1) * CT_SUM_BLOCK, count);
        double sum = 0;
        int counted = 0;
#pragma unroll 8
        for (int64_t i = block * CT_SUM_BLOCK + rank; i < end; i += CT_PARTIAL_SUMS) {
            double term = ct_summand(ct_load_double(voxels, T, i), center, squared);
            bool counts = within.counts(i);
            sum += counts ? term : 0;
            counted += counts;
        }
        partial[rank] = {sum, (double)counted};
        for (int half = CT_PARTIAL_SUMS / 2; half > 0; half /= 2) {
            __syncthreads();
            if (rank < half) {
                partial[rank].sum += partial[rank + half].sum;
                partial[rank].count += partial[rank + half].count;
            }
        }
        if (rank == 0)
            sums[block] = partial[0];
    };
    return ct_launch_blocks(exec, ct_divide_up(count, CT_SUM_BLOCK) - whole, work);
}

ctpipe_status ct_block_sums_cuda(ct_exec *exec, const ctpipe_volume *volume,
                                 const ctpipe_volume *within, double center, bool squared,
                                 ct_block_sum *sums) {
    CT_BY_TYPE(volume->type, T,
               return block_sums<T>(exec, volume->voxels, ct_voxel_count(&volume->grid),
                                    selector(within), center, squared, sums))
}

template <ctpipe_type T>
static ctpipe_status histogram(ct_exec *exec, const void *voxels, int64_t count, selector within,
                               ct_bins bins, uint64_t *counts) {
    constexpr int width = 16 / sizeof(ct_voxel<T>), depth = 4;
    constexpr int64_t step = depth * ct_block_threads * width;
    using vector = ct_vector<ct_voxel<T>, width>;
    /* A block has to merge its table, so there are only as many as can run at once. */
    int64_t blocks = CT_MIN(ct_divide_up(count, step), 6 * ct_stream_multiprocessors(exec->stream));
    auto work = [=] __device__(int64_t block, int rank) {
        __shared__ uint32_t table[CT_DEVICE_BINS];
        int bin_count = (int)ct_bin_count(bins);
        for (int bin = rank; bin < bin_count; bin += ct_block_threads)
            table[bin] = 0;
        __syncthreads();
        uint32_t span = (uint32_t)bins.last_key - (uint32_t)bins.first_key;
        auto add = [&](int32_t key) {
            uint32_t offset = (uint32_t)key - (uint32_t)bins.first_key;
            if (offset <= span)
                atomicAdd(&table[offset >> bins.shift], 1u);
        };
        for (int64_t first = block * step; first < count; first += blocks * step) {
            if (within.marks || first + step > count) {
#pragma unroll 8
                for (int64_t i = first + rank; i < CT_MIN(first + step, count);
                     i += ct_block_threads) {
                    int32_t key = ct_load_key(voxels, T, i);
                    if (within.counts(i))
                        add(key);
                }
                continue;
            }
            vector loaded[depth];
#pragma unroll
            for (int k = 0; k < depth; k++)
                loaded[k] = ((const vector *)voxels)[first / width + k * ct_block_threads + rank];
#pragma unroll
            for (int k = 0; k < depth; k++)
#pragma unroll
                for (int i = 0; i < width; i++)
                    add(ct_load_key(loaded[k].voxels, T, i));
        }
        __syncthreads();
        for (int bin = rank; bin < bin_count; bin += ct_block_threads)
            if (table[bin] != 0)
                atomicAdd((unsigned long long *)&counts[bin], (unsigned long long)table[bin]);
    };
    return ct_launch_blocks(exec, blocks, work);
}

ctpipe_status ct_histogram_cuda(ct_exec *exec, const ctpipe_volume *volume,
                                const ctpipe_volume *within, ct_bins bins, uint64_t *counts) {
    CT_BY_TYPE(volume->type, T,
               return histogram<T>(exec, volume->voxels, ct_voxel_count(&volume->grid),
                                   selector(within), bins, counts))
}
