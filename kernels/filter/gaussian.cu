/* Short kernels on rows of whole 4-voxel vectors take one pass, in which a block carries a tile
 * through the slices. The rest take a pass for each axis. */
#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/filter/gaussian_taps.h"
}

#include <cuda_pipeline.h>

namespace {

constexpr int max_tile_radius = 8;

template <int Radius>
__device__ __forceinline__ float blend(const float *centre, const float *tails) {
    float sum = 0;
#pragma unroll
    for (int k = Radius; k > 0; k--)
        sum = fmaf(tails[k], ct_gaussian_steps(centre[-k], centre[1 - k], centre[k - 1], centre[k]),
                   sum);
    return *centre + sum;
}

/* For each slice, the tile and its margins are copied to shared memory some slices ahead. Threads
 * smooth parts of its columns, then each smooths a run of one row, and keeps the last slices of
 * that run in registers to smooth along z. */
template <int Radius, class Voxel> struct tile_smoother {
    static constexpr int width = 64, height = Radius <= 6 ? 32 : 16;
    static constexpr int run = width * height / ct_block_threads;
    static constexpr int columns = width + 2 * Radius, parts = ct_block_threads / columns;
    static constexpr int part_rows = (height + parts - 1) / parts;
    static constexpr int source_width = width + 2 * max_tile_radius;
    static constexpr int source_vectors = (parts * part_rows + 2 * Radius) * source_width / 4;
    static constexpr int copies = (source_vectors + ct_block_threads - 1) / ct_block_threads;
    /* With an odd pitch, neighbouring threads on neighbouring rows read different banks. */
    static constexpr int row_vectors = (columns + 3) / 4 | 1;

    using source_tile = ct_vector<Voxel, 4>[source_vectors];
    using smoothed_tile = float4[parts * part_rows][row_vectors];

    /* With fewer slices on their way, the arithmetic waits for memory. */
    static constexpr int ahead = 4;
    static constexpr size_t shared_bytes = 2 * sizeof(smoothed_tile) + ahead * sizeof(source_tile);

    const Voxel *in;
    float *out;
    int nx, ny, nz, tiles_x, tiles_y, slab_slices;
    float tails[3][max_tile_radius + 1];

    __device__ __forceinline__ void fetch(source_tile &source, const int *offsets, int z,
                                          int rank) const {
        const Voxel *slice = in + (int64_t)ct_clamped(z, nz) * (nx * ny);
#pragma unroll
        for (int i = 0; i < copies; i++)
            if (i < copies - 1 || rank + i * ct_block_threads < source_vectors)
                __pipeline_memcpy_async(&source[rank + i * ct_block_threads], slice + offsets[i],
                                        sizeof source[0]);
        __pipeline_commit();
    }

    __device__ __forceinline__ void smooth_column(const Voxel *source, float *smoothed) const {
        float column[part_rows + 2 * Radius];
#pragma unroll
        for (int i = 0; i < part_rows + 2 * Radius; i++)
            column[i] = source[i * source_width];
#pragma unroll
        for (int i = 0; i < part_rows; i++)
            smoothed[i * 4 * row_vectors] = blend<Radius>(column + Radius + i, tails[1]);
    }

    __device__ __forceinline__ void
    smooth_run(const float4 *smoothed, float (&window)[run][2 * Radius + 1], float *results) const {
        constexpr int vectors = (run + 2 * Radius + 3) / 4;
        float row[4 * vectors];
#pragma unroll
        for (int i = 0; i < vectors; i++) {
            float4 v = smoothed[i];
            row[4 * i] = v.x, row[4 * i + 1] = v.y, row[4 * i + 2] = v.z, row[4 * i + 3] = v.w;
        }
#pragma unroll
        for (int i = 0; i < run; i++) {
#pragma unroll
            for (int k = 0; k < 2 * Radius; k++)
                window[i][k] = window[i][k + 1];
            window[i][2 * Radius] = blend<Radius>(row + Radius + i, tails[0]);
            results[i] = blend<Radius>(window[i] + Radius, tails[2]);
        }
    }

    __device__ __forceinline__ void store(const float *results, int x, int y, int z) const {
        float *at = out + (int64_t)z * (nx * ny) + (y * nx + x);
#pragma unroll
        for (int i = 0; i < run; i += 4)
            if (x + i < nx)
                *reinterpret_cast<float4 *>(at + i) =
                    make_float4(results[i], results[i + 1], results[i + 2], results[i + 3]);
    }

    __device__ void operator()(int64_t block, int rank) const {
        extern __shared__ float4 shared[];
        auto *smoothed = reinterpret_cast<smoothed_tile *>(shared);
        auto *source = reinterpret_cast<source_tile *>(smoothed + 2);
        int left = block % tiles_x * width, top = block / tiles_x % tiles_y * height;
        int begin = block / tiles_x / tiles_y * slab_slices, end = min(begin + slab_slices, nz);
        int source_left = left - max_tile_radius, offsets[copies];
#pragma unroll
        for (int i = 0; i < copies; i++) {
            int place = 4 * (rank + i * ct_block_threads);
            offsets[i] = ct_clamped(top - Radius + place / source_width, ny) * nx +
                         ct_clamped(source_left + place % source_width, nx - 3);
        }
        int column = rank % columns, first_row = rank / columns * part_rows;
        int from = first_row * source_width + ct_clamped(left - Radius + column, nx) - source_left;
        int x = rank / 2 % (width / run) * run, y = rank / (2 * width / run) * 2 + rank % 2;

        for (int step = 0; step < ahead; step++)
            fetch(source[step], offsets, begin - Radius + step, rank);
        __pipeline_wait_prior(ahead - 1);
        __syncthreads();
        float window[run][2 * Radius + 1] = {}, results[run];
        /* Unrolling spares most of the moves that shift the window. */
        for (int first = begin - 2 * Radius; first < end; first += ahead)
#pragma unroll
            for (int step = 0; step < ahead; step++) {
                int z = first + step, side = step % 2;
                if (rank < parts * columns)
                    smooth_column(reinterpret_cast<const Voxel *>(source[step]) + from,
                                  reinterpret_cast<float *>(smoothed[side][first_row]) + column);
                __pipeline_wait_prior(ahead - 2);
                __syncthreads();
                fetch(source[step], offsets, z + Radius + ahead, rank);
                smooth_run(smoothed[side][y] + x / 4, window, results);
                if (z >= begin && z < end && top + y < ny)
                    store(results, left + x, top + y, z);
            }
        __pipeline_wait_prior(0);
    }
};

/* More slabs fill the device better, but each begins with `overlap` slices of extra work. */
int best_slab_slices(int64_t tiles, int nz, int overlap, int multiprocessors) {
    auto steps = [=](int slices) {
        return ct_divide_up(tiles * ct_divide_up(nz, slices), multiprocessors) * (slices + overlap);
    };
    int best = nz;
    for (int slabs = 2; slabs <= multiprocessors; slabs++)
        if (steps(ct_divide_up(nz, slabs)) < steps(best))
            best = ct_divide_up(nz, slabs);
    return best;
}

template <int Radius, class Voxel>
ctpipe_status smooth_tiles(ct_exec *exec, const ctpipe_volume *in, const ct_gaussian_taps taps[3],
                           float *out) {
    const int64_t *size = in->grid.size;
    tile_smoother<Radius, Voxel> work = {static_cast<const Voxel *>(in->voxels), out, (int)size[0],
                                         (int)size[1], (int)size[2]};
    work.tiles_x = ct_divide_up(work.nx, work.width);
    work.tiles_y = ct_divide_up(work.ny, work.height);
    int64_t tiles = (int64_t)work.tiles_x * work.tiles_y;
    work.slab_slices =
        best_slab_slices(tiles, work.nz, 2 * Radius, ct_stream_multiprocessors(exec->stream));
    for (int axis = 0; axis < 3; axis++)
        memcpy(work.tails[axis], taps[axis].tails, sizeof work.tails[axis]);
    return ct_launch_blocks(exec, tiles * ct_divide_up(work.nz, work.slab_slices), work,
                            work.shared_bytes);
}

/* The next compiled radius serves, with tails of 0 at its end. The largest has the lowest tile,
 * which also fits the 64 KiB of shared memory of a Turing card. */
template <class Voxel> auto tile_launcher(const ct_exec *exec, int radius) {
    static_assert(tile_smoother<max_tile_radius, Voxel>::shared_bytes <= 64 << 10);
    size_t room = ct_stream_shared_bytes(exec->stream);
    if (radius > 6 || tile_smoother<6, Voxel>::shared_bytes > room)
        return smooth_tiles<max_tile_radius, Voxel>;
    return radius <= 3 ? smooth_tiles<3, Voxel> : smooth_tiles<6, Voxel>;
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
        auto at = [&](int k) {
            return ct_load_float(in.voxels, type,
                                 index + (ct_clamped(place + k, length) - place) * stride);
        };
        float before = at(-taps.radius), after = at(taps.radius), sum = 0;
        for (int k = taps.radius; k > 0; k--) {
            float inner_before = at(1 - k), inner_after = at(k - 1);
            sum = fmaf(taps.tails[k], ct_gaussian_steps(before, inner_before, inner_after, after),
                       sum);
            before = inner_before, after = inner_after;
        }
        return at(0) + sum;
    }

    __device__ void operator()(int64_t index) const {
        CT_BY_TYPE(in.type, type, out[index] = smoothed(type, index))
    }
};

ctpipe_status smooth_by_axes(ct_exec *exec, const ctpipe_volume *in, const ct_gaussian_taps taps[3],
                             float *out) {
    int64_t count = ct_voxel_count(&in->grid);
    auto *between = static_cast<float *>(ct_scratch(exec, count * sizeof(float)));
    if (!between)
        return ct_failure(exec->error);
    CT_TRY(ct_launch_flat(exec, count, axis_pass{*in, out, 1, taps[1]}));
    CT_TRY(ct_launch_flat(exec, count,
                          axis_pass{{in->grid, CTPIPE_FLOAT32, out}, between, 0, taps[0]}));
    return ct_launch_flat(exec, count,
                          axis_pass{{in->grid, CTPIPE_FLOAT32, between}, out, 2, taps[2]});
}

} // namespace

ctpipe_status ct_gaussian_cuda(ct_exec *exec, const ctpipe_volume *in,
                               const ct_gaussian_taps taps[3], float *out) {
    const int64_t *size = in->grid.size;
    int radius = CT_MAX(CT_MAX(taps[0].radius, taps[1].radius), taps[2].radius);
    bool has_tiles =
        radius <= max_tile_radius && size[0] % 4 == 0 && size[0] * size[1] <= INT32_MAX;
    if (has_tiles && in->type == CTPIPE_INT16)
        return tile_launcher<int16_t>(exec, radius)(exec, in, taps, out);
    if (has_tiles && in->type == CTPIPE_FLOAT32)
        return tile_launcher<float>(exec, radius)(exec, in, taps, out);
    return smooth_by_axes(exec, in, taps, out);
}
