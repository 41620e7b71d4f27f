/* Voxel-wise kernels at the speed of a copy: each thread moves a few vectors, and consecutive
 * threads take consecutive ones. Volumes must start on a 16-byte boundary, as all buffers do. */
#ifndef CT_KERNELS_CUDA_VOXELWISE_CUH
#define CT_KERNELS_CUDA_VOXELWISE_CUH

#include "kernels/cuda/launch.cuh"

/* The C type of a voxel, for use under CT_BY_TYPE. */
template <ctpipe_type> struct ct_voxel_of { using type = float; };
template <> struct ct_voxel_of<CTPIPE_UINT8> { using type = uint8_t; };
template <> struct ct_voxel_of<CTPIPE_INT16> { using type = int16_t; };
template <> struct ct_voxel_of<CTPIPE_UINT16> { using type = uint16_t; };
template <> struct ct_voxel_of<CTPIPE_INT32> { using type = int32_t; };
template <ctpipe_type T> using ct_voxel = typename ct_voxel_of<T>::type;

/* Aligned to the largest power of two in its size, so that it moves in the fewest pieces. */
template <class T, int N> struct alignas((sizeof(T) * N) & -(sizeof(T) * N)) ct_vector {
    T voxels[N];
};

/* out[i] = formula(a[i], b[i]). Without ReadsB, `b` is not touched. */
template <bool ReadsB = true, class A, class B, class Out, class Formula>
static ctpipe_status ct_launch_zip(ct_exec *exec, const A *a, const B *b, Out *out, int64_t count,
                                   Formula formula) {
    constexpr int widest = CT_MAX(CT_MAX(sizeof(A), sizeof(B)), sizeof(Out));
    constexpr int width = widest == 1 ? 16 : widest == 2 ? 8 : 4;
    /* Measured: one whole vector in and one out is 3% faster than two; narrower ones need two. */
    constexpr int depth = !ReadsB && sizeof(A) == sizeof(Out) ? 1 : 2;
    constexpr int block_vectors = depth * ct_block_threads, block_voxels = block_vectors * width;
    auto work = [=] __device__(int64_t block, int rank) {
        if ((block + 1) * block_voxels > count) {
            for (int64_t i = block * block_voxels + rank; i < count; i += ct_block_threads)
                out[i] = formula(a[i], ReadsB ? b[i] : B());
            return;
        }
        int64_t first = block * block_vectors + rank;
        ct_vector<A, width> left[depth];
        ct_vector<B, width> right[depth] = {};
#pragma unroll
        for (int k = 0; k < depth; k++) {
            left[k] = ((const ct_vector<A, width> *)a)[first + k * ct_block_threads];
            if (ReadsB)
                right[k] = ((const ct_vector<B, width> *)b)[first + k * ct_block_threads];
        }
#pragma unroll
        for (int k = 0; k < depth; k++) {
            ct_vector<Out, width> result;
#pragma unroll
            for (int i = 0; i < width; i++)
                result.voxels[i] = formula(left[k].voxels[i], right[k].voxels[i]);
            ((ct_vector<Out, width> *)out)[first + k * ct_block_threads] = result;
        }
    };
    return ct_launch_blocks(exec, ct_divide_up(count, block_voxels), work);
}

template <class In, class Formula> struct ct_unary_formula {
    Formula formula;
    __device__ auto operator()(In value, uint8_t) const {
        return formula(value);
    }
};

/* out[i] = formula(in[i]). */
template <class In, class Out, class Formula>
static ctpipe_status ct_launch_map(ct_exec *exec, const In *in, Out *out, int64_t count,
                                   Formula formula) {
    return ct_launch_zip<false>(exec, in, (const uint8_t *)nullptr, out, count,
                                ct_unary_formula<In, Formula>{formula});
}

#endif
