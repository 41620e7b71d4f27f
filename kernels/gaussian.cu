/* Short kernels on rows of whole 4-voxel vectors take two passes, y and then x with z, in which a
 * thread walks along the axis with its window in registers. The rest take a pass for each axis. */
#include "kernels/launch.cuh"

extern "C" {
#include "kernels/gaussian_taps.h"
}

#include <type_traits>

namespace {

constexpr int max_walk_radius = 8;
constexpr int walk_steps = 64;
constexpr int prefetch_steps = 4;

/* Passed by value, which puts the weights in constant memory. */
struct short_taps {
    float weights[max_walk_radius + 1];
};

/* A volume as `lines` lines of `length` rows, each of `width` vectors. Strides count vectors. */
struct walk {
    int width, length, lines;
    int64_t step_stride, line_stride;
};

template <int Radius>
__device__ __forceinline__ float blend(const float *centre, const short_taps &taps) {
    float sum = 0;
#pragma unroll
    for (int k = Radius; k > 0; k--)
        sum = ct_gaussian_add(sum, taps.weights[k], centre[-k], *centre, centre[k]);
    return *centre + sum;
}

template <class Vector> __device__ __forceinline__ float4 load_floats(const Vector *at) {
    Vector v = __ldg(at);
    return make_float4(v.x, v.y, v.z, v.w);
}

/* The vector at `at`, which is number `x` of `width` in its row, smoothed along x. */
template <int Radius, class Vector>
__device__ __forceinline__ float4 load_smoothed(const Vector *at, int x, int width,
                                                const short_taps &taps) {
    if constexpr (Radius == 0) {
        return load_floats(at);
    } else {
        constexpr int side = (Radius + 3) / 4;
        float row[4 * (2 * side + 1)];
        float *centre = row + 4 * side;
#pragma unroll
        for (int j = -side; j <= side; j++) {
            bool before = j < 0 && x + j<0, after = j> 0 && x + j >= width;
            float4 v = load_floats(at + (before ? -x : after ? width - 1 - x : j));
            if (before)
                v.y = v.z = v.w = v.x;
            if (after)
                v.x = v.y = v.z = v.w;
            centre[4 * j] = v.x, centre[4 * j + 1] = v.y;
            centre[4 * j + 2] = v.z, centre[4 * j + 3] = v.w;
        }
        return make_float4(blend<Radius>(centre, taps), blend<Radius>(centre + 1, taps),
                           blend<Radius>(centre + 2, taps), blend<Radius>(centre + 3, taps));
    }
}

template <int RowRadius, int Radius, class Vector> struct walker {
    const Vector *in;
    float4 *out;
    walk shape;
    short_taps row_taps, taps;

    __device__ __forceinline__ void advance(float (&window)[4][2 * Radius + 1], const Vector *line,
                                            int x, int step) const {
        if (step + prefetch_steps >= 0 && step + prefetch_steps < shape.length)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(line + (step + prefetch_steps) *
                                                                     shape.step_stride));
        const Vector *at = line + min(max(step, 0), shape.length - 1) * shape.step_stride;
        float4 v = load_smoothed<RowRadius>(at, x, shape.width, row_taps);
        float entering[4] = {v.x, v.y, v.z, v.w};
#pragma unroll
        for (int i = 0; i < 4; i++) {
#pragma unroll
            for (int k = 0; k < 2 * Radius; k++)
                window[i][k] = window[i][k + 1];
            window[i][2 * Radius] = entering[i];
        }
    }

    __device__ void operator()(int64_t index) const {
        int x = index % shape.width;
        int64_t rest = index / shape.width;
        int64_t origin = rest % shape.lines * shape.line_stride + x;
        int begin = rest / shape.lines * walk_steps, end = min(begin + walk_steps, shape.length);
        float window[4][2 * Radius + 1] = {};
#pragma unroll 4
        for (int step = begin - Radius; step < begin + Radius; step++)
            advance(window, in + origin, x, step);
#pragma unroll 4
        for (int step = begin; step < end; step++) {
            advance(window, in + origin, x, step + Radius);
            out[origin + step * shape.step_stride] = make_float4(
                blend<Radius>(window[0] + Radius, taps), blend<Radius>(window[1] + Radius, taps),
                blend<Radius>(window[2] + Radius, taps), blend<Radius>(window[3] + Radius, taps));
        }
    }
};

short_taps shortened(const ct_gaussian_taps &taps) {
    short_taps result;
    memcpy(result.weights, taps.weights, sizeof result.weights);
    return result;
}

template <int RowRadius, int Radius, class Vector>
ctpipe_status launch_walk(ct_exec *exec, const void *in, float *out, const walk &shape,
                          const ct_gaussian_taps &row_taps, const ct_gaussian_taps &taps) {
    int64_t threads = ct_divide_up(shape.length, walk_steps) * shape.lines * shape.width;
    return ct_launch_flat(exec, threads,
                          walker<RowRadius, Radius, Vector>{static_cast<const Vector *>(in),
                                                            reinterpret_cast<float4 *>(out), shape,
                                                            shortened(row_taps), shortened(taps)});
}

/* Calls `launch` with the next compiled radius as a constant. */
template <class Launch> ctpipe_status with_radius(int radius, Launch launch) {
    return radius <= 3   ? launch(std::integral_constant<int, 3>())
           : radius <= 6 ? launch(std::integral_constant<int, 6>())
                         : launch(std::integral_constant<int, max_walk_radius>());
}

ctpipe_status smooth_by_walks(ct_exec *exec, const ctpipe_volume *in,
                              const ct_gaussian_taps taps[3], float *between, float *out) {
    int width = in->grid.size[0] / 4, ny = in->grid.size[1], nz = in->grid.size[2];
    int64_t slice = (int64_t)width * ny;
    walk along_y = {width, ny, nz, width, slice}, along_z = {width, nz, ny, slice, width};
    CT_TRY(with_radius(taps[1].radius, [&](auto radius) {
        constexpr int r = decltype(radius)::value;
        auto launch =
            in->type == CTPIPE_INT16 ? launch_walk<0, r, short4> : launch_walk<0, r, float4>;
        return launch(exec, in->voxels, between, along_y, taps[0], taps[1]);
    }));
    return with_radius(CT_MAX(taps[0].radius, taps[2].radius), [&](auto radius) {
        constexpr int r = decltype(radius)::value;
        return launch_walk<r, r, float4>(exec, between, out, along_z, taps[0], taps[2]);
    });
}

struct axis_pass {
    ctpipe_volume in;
    float *out;
    int axis;
    ct_gaussian_taps taps;

    __device__ __forceinline__ float smoothed(ctpipe_type type, int64_t index) const {
        const int64_t *size = in.grid.size;
        int64_t stride = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
        int length = axis == 0 ? size[0] : axis == 1 ? size[1] : size[2];
        int place = index / stride % length;
        float centre = ct_load_float(in.voxels, type, index), sum = 0;
        for (int k = taps.radius; k > 0; k--) {
            float before = ct_load_float(in.voxels, type, index - min(k, place) * stride);
            float after =
                ct_load_float(in.voxels, type, index + min(k, length - 1 - place) * stride);
            sum = ct_gaussian_add(sum, taps.weights[k], before, centre, after);
        }
        return centre + sum;
    }

    __device__ void operator()(int64_t index) const {
        CT_BY_TYPE(in.type, type, out[index] = smoothed(type, index))
    }
};

ctpipe_status smooth_by_axes(ct_exec *exec, const ctpipe_volume *in, const ct_gaussian_taps taps[3],
                             float *between, float *out) {
    int64_t count = ct_voxel_count(&in->grid);
    CT_TRY(ct_launch_flat(exec, count, axis_pass{*in, out, 1, taps[1]}));
    CT_TRY(ct_launch_flat(exec, count,
                          axis_pass{{in->grid, CTPIPE_FLOAT32, out}, between, 0, taps[0]}));
    return ct_launch_flat(exec, count,
                          axis_pass{{in->grid, CTPIPE_FLOAT32, between}, out, 2, taps[2]});
}

} // namespace

ctpipe_status ct_gaussian_cuda(ct_exec *exec, const ctpipe_volume *in,
                               const ct_gaussian_taps taps[3], float *out) {
    auto *between =
        static_cast<float *>(ct_scratch(exec, ct_volume_bytes(&in->grid, CTPIPE_FLOAT32)));
    if (!between)
        return ct_failure(exec->error);
    bool walks =
        in->grid.size[0] % 4 == 0 && (in->type == CTPIPE_INT16 || in->type == CTPIPE_FLOAT32);
    for (int axis = 0; axis < 3; axis++)
        walks &= taps[axis].radius <= max_walk_radius;
    return (walks ? smooth_by_walks : smooth_by_axes)(exec, in, taps, between, out);
}
