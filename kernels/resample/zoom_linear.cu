/* Linear resampling in one pass. A thread takes one output (x, y) through a piece of the z axis:
 * it interpolates each input slice of the piece once, parks the results in shared memory, and
 * blends its outputs from there. The kernel is bound by the instructions that it issues. */
#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/resample/zoom.h"
}

namespace {

constexpr int piece_slices = 16, slices_at_once = 4, pieces_per_thread = 2;

/* Blocks to a multiprocessor: eight were fastest on Hopper, and four fit any card. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int resident_blocks = 8;
#else
constexpr int resident_blocks = 4;
#endif

/* One output index of an axis, with both voxels inside the input. */
struct alignas(16) lerp_entry {
    int32_t near, far;
    float weight;

    __host__ __device__ int lower() const {
        return CT_MIN(near, far);
    }
    __host__ __device__ int upper() const {
        return CT_MAX(near, far);
    }
};

struct linear_zoom {
    const void *in;
    float *out;
    const lerp_entry *xs, *ys, *zs;
    int64_t in_area, out_area;
    int in_nx, out_nx, out_nz, outputs_per_piece;
};

template <class Voxel, class Offset>
__device__ __forceinline__ void zoom_piece(const linear_zoom &zoom, const Offset (&corners)[4],
                                           float x_weight, float y_weight, int begin, int end,
                                           float *out) {
    __shared__ float shared[piece_slices * ct_block_threads];
    float *parked = shared + ct_thread_rank();
    int first = zoom.zs[begin].lower(), count = zoom.zs[end - 1].upper() + 1 - first;
    const Voxel *in = static_cast<const Voxel *>(zoom.in) + first * zoom.in_area;
    for (int slice = 0; slice < count; slice += slices_at_once) {
        Voxel loaded[slices_at_once][4];
#pragma unroll
        for (int k = 0; k < slices_at_once; k++) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                loaded[k][i] = __ldg(in + corners[i]);
            if (slice + k + 1 < count)
                in += zoom.in_area;
        }
#pragma unroll
        for (int k = 0; k < slices_at_once; k++)
            parked[(slice + k) * ct_block_threads] =
                ct_lerp(ct_lerp(loaded[k][0], loaded[k][1], y_weight),
                        ct_lerp(loaded[k][2], loaded[k][3], y_weight), x_weight);
    }
    for (int j = begin; j < end; j++, out += zoom.out_area) {
        int4 z = __ldg(reinterpret_cast<const int4 *>(zoom.zs + j));
        *out = ct_lerp(parked[(z.x - first) * ct_block_threads],
                       parked[(z.y - first) * ct_block_threads], __int_as_float(z.z));
    }
}

/* `Offset` spans a slice. */
template <class Voxel, class Offset>
__global__ void __launch_bounds__(ct_block_threads, resident_blocks)
    zoom_kernel(linear_zoom zoom, int first_layer) {
    Offset place = (Offset)blockIdx.x * ct_block_threads + ct_thread_rank();
    if (place >= zoom.out_area)
        return;
    Offset row = place / (Offset)zoom.out_nx;
    lerp_entry x = zoom.xs[place - row * zoom.out_nx], y = zoom.ys[row];
    Offset corners[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        corners[i] = (Offset)(i & 1 ? y.far : y.near) * zoom.in_nx + (i & 2 ? x.far : x.near);

    int step = zoom.outputs_per_piece,
        begin = (first_layer + blockIdx.y) * pieces_per_thread * step;
    int end = min(begin + pieces_per_thread * step, zoom.out_nz);
    for (; begin < end; begin += step)
        zoom_piece<Voxel>(zoom, corners, x.weight, y.weight, begin, min(begin + step, end),
                          zoom.out + begin * zoom.out_area + place);
}

template <class Voxel> ctpipe_status launch(ct_exec *exec, const linear_zoom &zoom) {
    auto kernel = CT_MAX(zoom.in_area, zoom.out_area) <= INT32_MAX ? zoom_kernel<Voxel, uint32_t>
                                                                   : zoom_kernel<Voxel, int64_t>;
    return ct_for_each_grid(exec, ct_divide_up(zoom.out_area, ct_block_threads),
                            ct_divide_up(zoom.out_nz, pieces_per_thread * zoom.outputs_per_piece),
                            1, [&](dim3 grid, int64_t layer, int64_t) {
                                kernel<<<grid, ct_block_shape(exec), 0, ct_cuda_stream(exec)>>>(
                                    zoom, (int)layer);
                            });
}

/* Where voxels are only picked, a weight of -0 leaves each as it is, a zero's sign included. */
lerp_entry *tabulate(const ct_taps &taps, int64_t in_size, int64_t out_size, lerp_entry *entries) {
    for (int64_t j = 0; j < out_size; j++)
        entries[j] = {(int32_t)ct_clamp_index(taps.nearest[j], in_size),
                      (int32_t)ct_clamp_index(taps.first[j], in_size),
                      taps.count ? taps.weights[j] : -0.0F};
    return entries + out_size;
}

int outputs_that_fit(const lerp_entry *entries, int size) {
    int count = 2 * piece_slices;
    for (int j = 0; j < size; j++)
        while (entries[CT_MIN(j + count, size) - 1].upper() - entries[j].lower() >= piece_slices)
            count--;
    return count;
}

} // namespace

ctpipe_status ct_zoom_linear_cuda(ct_exec *exec, const ct_zoom_job *job) {
    const ctpipe_volume *in = &job->in->stored;
    const int64_t *size = job->out->grid.size, *in_size = in->grid.size;
    size_t bytes = (size[0] + size[1] + size[2]) * sizeof(lerp_entry);
    lerp_entry *entries = static_cast<lerp_entry *>(ct_host_scratch(exec, bytes)), *next = entries;
    if (!entries)
        return ct_failure(exec->error);
    for (int axis = 0; axis < 3; axis++)
        next = tabulate(job->taps[axis], in_size[axis], size[axis], next);

    linear_zoom zoom;
    zoom.xs = static_cast<const lerp_entry *>(ct_table(exec, entries, bytes));
    if (!zoom.xs)
        return ct_failure(exec->error);
    zoom.ys = zoom.xs + size[0];
    zoom.zs = zoom.ys + size[1];
    zoom.in = in->voxels;
    zoom.in_nx = (int)in_size[0];
    zoom.in_area = in_size[0] * in_size[1];
    zoom.out = static_cast<float *>(job->out->voxels);
    zoom.out_nx = (int)size[0];
    zoom.out_area = size[0] * size[1];
    zoom.out_nz = (int)size[2];
    zoom.outputs_per_piece = outputs_that_fit(next - size[2], zoom.out_nz);
    CT_BY_TYPE(in->type, type, return launch<ct_voxel<type>>(exec, zoom))
}
