#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/import/import.h"
}

namespace {

constexpr int lanes = 32, warps = ct_block_threads / lanes;

/* A warp takes one row at a time, so the divisions that find a row are shared by its elements.
 * Calls visit(at, index) with an element's place in the array and in packed order. */
template <class Visit>
__device__ void each_element(const ct_array &in, int64_t blocks, int64_t block, int rank,
                             Visit visit) {
    for (int64_t row = block * warps + rank / lanes; row < ct_array_rows(&in);
         row += blocks * warps) {
        int64_t start = ct_array_row_start(&in, row);
#pragma unroll 4
        for (int64_t x = rank % lanes; x < in.size[0]; x += lanes)
            visit(start + x * in.strides[0], row * in.size[0] + x);
    }
}

int64_t block_count(const ct_exec *exec, const ct_array *in) {
    return CT_MIN(ct_divide_up(ct_array_rows(in), warps),
                  8 * ct_stream_multiprocessors(exec->stream));
}

__device__ void add_count(int64_t *total, int64_t count) {
    atomicAdd((unsigned long long *)total, (unsigned long long)count);
}

/* The block's threads merge in shared memory, so that only one touches the result. */
__device__ void merge_block(ct_survey *survey, const ct_survey &own, int rank) {
    __shared__ ct_survey parts[ct_block_threads];
    parts[rank] = own;
    for (int half = ct_block_threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (rank < half)
            ct_survey_merge(&parts[rank], &parts[rank + half]);
    }
    if (rank != 0)
        return;
    atomicMin((long long *)&survey->first_refused, (long long)parts[0].first_refused);
    add_count(&survey->not_whole, parts[0].not_whole);
    add_count(&survey->replaced, parts[0].replaced);
    add_count(&survey->rounded, parts[0].rounded);
    atomicMin(&survey->min, parts[0].min);
    atomicMax(&survey->max, parts[0].max);
}

} // namespace

ctpipe_status ct_import_survey_cuda(ct_exec *exec, const ct_array *elements,
                                    const ct_import_rule *given_rule, ct_survey *survey) {
    ct_array in = *elements;
    ct_import_rule rule = *given_rule;
    int64_t blocks = block_count(exec, &in);
    return ct_launch_blocks(exec, blocks, [=] __device__(int64_t block, int rank) {
        ct_survey own = CT_EMPTY_SURVEY;
        each_element(in, blocks, block, rank, [&](int64_t at, int64_t index) {
            ct_survey_add(&own, rule, ct_element_double(in.values, in.type, at), index);
        });
        merge_block(survey, own, rank);
    });
}

ctpipe_status ct_import_convert_cuda(ct_exec *exec, const ct_array *elements,
                                     const ct_import_rule *given_rule, ctpipe_type type,
                                     void *out) {
    ct_array in = *elements;
    ct_import_rule rule = *given_rule;
    int64_t blocks = block_count(exec, &in);
    return ct_launch_blocks(exec, blocks, [=] __device__(int64_t block, int rank) {
        each_element(in, blocks, block, rank, [&](int64_t at, int64_t index) {
            ct_element_store(rule, ct_element_double(in.values, in.type, at), type, out, index);
        });
    });
}

ctpipe_status ct_import_pack_cuda(ct_exec *exec, const ct_array *elements, void *out) {
    ct_array in = *elements;
    int width = (int)ct_element_size(in.type);
    int64_t blocks = block_count(exec, &in);
    return ct_launch_blocks(exec, blocks, [=] __device__(int64_t block, int rank) {
        each_element(in, blocks, block, rank, [&](int64_t at, int64_t index) {
            ct_element_copy(in.values, width, at, out, index);
        });
    });
}
