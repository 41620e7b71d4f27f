/* Cubic resampling, in a pass for each axis. A block stages `tile_span` voxels of `tile_lines`
 * lines in shared memory and makes the outputs that they determine. A warp makes one output of
 * every line at a time, so its weights are uniform and its reads free of bank conflicts. */
#include "kernels/cuda/columns.cuh"

extern "C" {
#include "kernels/resample/zoom.h"
}

namespace {

struct axis_taps : ct_taps {
    int size; /* of the input */

    __device__ int inside(int index) const {
        return ct_clamped(index, size);
    }
};

constexpr int tile_lines = 128, tile_span = 64, tile_outputs = 32;
constexpr int warps = ct_block_threads / 32;
constexpr int lines_per_thread = tile_lines / 32, outputs_per_warp = tile_outputs / warps;
using tile_memory = float[tile_span][tile_lines + 1];

/* Voxel i of line `line` of sheet `sheet` is at (sheet * size + i) * lines + line, except along x,
 * where there is one sheet and it is at line * size + i. */
struct cubic_pass {
    const void *in;
    float *out;
    axis_taps taps;
    int out_size, outputs_per_tile;
    int64_t lines, sheets;
};

template <ctpipe_type type, bool along_x>
__device__ __forceinline__ void stage_tile(const cubic_pass &pass, int64_t sheet, int64_t line,
                                           int first, int span, int rank, tile_memory &tile) {
    constexpr int width = along_x ? tile_span : tile_lines, rows_at_once = ct_block_threads / width;
    constexpr int batch = 8;
    int along = rank % width, across = rank / width;
    int last_line = (int)min(pass.lines - 1 - line, (int64_t)tile_lines - 1);
    int64_t size = pass.taps.size;
    int64_t start = along_x ? line * size + pass.taps.inside(first + min(along, span - 1))
                            : sheet * size * pass.lines + line + min(along, last_line);
    for (int row = across; row < (along_x ? tile_lines : span); row += batch * rows_at_once) {
        float loaded[batch];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            int at = row + k * rows_at_once;
            int64_t offset =
                along_x ? min(at, last_line) * size : pass.taps.inside(first + at) * pass.lines;
            loaded[k] = ct_load_float(pass.in, type, start + offset);
        }
#pragma unroll
        for (int k = 0; k < batch; k++)
            (along_x ? tile[along][row + k * rows_at_once] : tile[row + k * rows_at_once][along]) =
                loaded[k];
    }
}

__device__ __forceinline__ void blend_lines(const axis_taps &taps, int j, int first, int lane,
                                            const tile_memory &tile,
                                            float (&values)[lines_per_thread]) {
    const float4 *weights = reinterpret_cast<const float4 *>(taps.weights + j * CT_CUBIC_TAPS);
    const float(*others)[tile_lines + 1] = tile + (taps.first[j] - first);
    const float *nearest = tile[taps.nearest[j] - first];
    float sums[lines_per_thread];
#pragma unroll
    for (int i = 0; i < lines_per_thread; i++) {
        values[i] = nearest[lane + 32 * i];
        sums[i] = -0.0F;
    }
#pragma unroll
    for (int k = 0; k < CT_CUBIC_TAPS; k++) {
        float4 four = __ldg(weights + k / 4);
        float weight = k % 4 == 0 ? four.x : k % 4 == 1 ? four.y : k % 4 == 2 ? four.z : four.w;
#pragma unroll
        for (int i = 0; i < lines_per_thread; i++)
            sums[i] += ct_pull(values[i], others[k][lane + 32 * i], weight);
    }
#pragma unroll
    for (int i = 0; i < lines_per_thread; i++)
        values[i] += sums[i];
}

template <ctpipe_type type, bool along_x>
__device__ __forceinline__ void cubic_tile(const cubic_pass &pass, int64_t sheet, int64_t line,
                                           int begin, int rank) {
    __shared__ tile_memory tile;
    int count = min(pass.outputs_per_tile, pass.out_size - begin);
    int first = pass.taps.first[begin];
    int span = pass.taps.first[begin + count - 1] + CT_CUBIC_TAPS - first;
    stage_tile<type, along_x>(pass, sheet, line, first, span, rank, tile);
    __syncthreads();

    int lane = rank % 32, warp = rank / 32;
    int lines = (int)min(pass.lines - line, (int64_t)tile_lines);
    float values[outputs_per_warp][lines_per_thread];
#pragma unroll
    for (int k = 0; k < outputs_per_warp; k++) {
        int j = begin + warp + k * warps;
        if (j >= begin + count)
            break;
        blend_lines(pass.taps, j, first, lane, tile, values[k]);
        if constexpr (!along_x) {
            float *out = pass.out + (sheet * pass.out_size + j) * pass.lines + line;
#pragma unroll
            for (int i = 0; i < lines_per_thread; i++)
                if (lane + 32 * i < lines)
                    out[lane + 32 * i] = values[k][i];
        }
    }
    if constexpr (along_x) { /* back through the tile, so that a warp stores along a row */
        __syncthreads();
#pragma unroll
        for (int k = 0; k < outputs_per_warp; k++)
#pragma unroll
            for (int i = 0; i < lines_per_thread; i++)
                if (warp + k * warps < count)
                    tile[warp + k * warps][lane + 32 * i] = values[k][i];
        __syncthreads();
        float *out = pass.out + line * pass.out_size + begin + lane;
        for (int row = warp; row < lines && lane < count; row += warps)
            out[row * pass.out_size] = tile[lane][row];
    }
}

/* Blocks that overlap along the axis run side by side, so that the cache serves what they share. */
template <ctpipe_type type, bool along_x> ctpipe_status run_pass(ct_exec *exec, cubic_pass pass) {
    return ct_launch_tiles(exec, ct_divide_up(pass.out_size, pass.outputs_per_tile),
                           ct_divide_up(pass.lines, tile_lines), pass.sheets,
                           [=] __device__(int64_t piece, int64_t group, int64_t sheet, int rank) {
                               cubic_tile<type, along_x>(pass, sheet, group * tile_lines,
                                                         (int)piece * pass.outputs_per_tile, rank);
                           });
}

int outputs_that_fit(const ct_taps &host_taps, int out_size) {
    int count = tile_outputs;
    for (int j = 0; j < out_size; j++)
        while (host_taps.first[CT_MIN(j + count, out_size) - 1] + CT_CUBIC_TAPS -
                   host_taps.first[j] >
               tile_span)
            count--;
    return count;
}

/* Replaces `volume` by its resampling along one axis, in `out` or else in scratch. */
ctpipe_status blend_axis(ct_exec *exec, const ct_zoom_job *job, int axis, axis_taps taps, void *out,
                         ctpipe_volume *volume) {
    int64_t *size = volume->grid.size;
    size[axis] = job->out->grid.size[axis];
    if (!out && !(out = ct_scratch(exec, ct_volume_bytes(&volume->grid, CTPIPE_FLOAT32))))
        return ct_failure(exec->error);
    int out_size = (int)size[axis];
    int64_t lines = axis == 0 ? size[1] * size[2] : axis == 1 ? size[0] : size[0] * size[1];
    cubic_pass pass = {volume->voxels,
                       static_cast<float *>(out),
                       taps,
                       out_size,
                       outputs_that_fit(job->taps[axis], out_size),
                       lines,
                       axis == 1 ? size[2] : 1};
    ctpipe_status status;
    CT_BY_TYPE(volume->type, type,
               status = axis == 0 ? run_pass<type, true>(exec, pass)
                                  : run_pass<type, false>(exec, pass));
    volume->voxels = out;
    volume->type = CTPIPE_FLOAT32;
    return status;
}

/* Picking voxels changes no value, so the axes that only do that wait for the last pass. */
ctpipe_status pick_and_limit(ct_exec *exec, const ct_zoom_job *job, const axis_taps taps[3],
                             const ctpipe_volume *blended) {
    const float *in = static_cast<const float *>(blended->voxels);
    int64_t nx = blended->grid.size[0], ny = blended->grid.size[1];
    const int32_t *xs = taps[0].count ? nullptr : taps[0].nearest;
    const int32_t *ys = taps[1].count ? nullptr : taps[1].nearest;
    const int32_t *zs = taps[2].count ? nullptr : taps[2].nearest;
    const float *low = job->low, *high = job->high;
    int axis = job->limit_axis;
    return ct_launch_columns<8, float>(exec, job->out, [=] __device__(int x, int y, int z) {
        float value = in[((zs ? zs[z] : z) * ny + (ys ? ys[y] : y)) * nx + (xs ? xs[x] : x)];
        int slice = axis == 0 ? x : axis == 1 ? y : z;
        return low ? ct_limit(value, low[slice], high[slice]) : value;
    });
}

} // namespace

ctpipe_status ct_zoom_cubic_cuda(ct_exec *exec, const ct_zoom_job *job) {
    ctpipe_volume volume = job->in->stored;
    axis_taps taps[3];
    bool picks = false;
    int passes = 0;
    for (int axis = 0; axis < 3; axis++) {
        taps[axis] = {job->taps[axis], (int)volume.grid.size[axis]};
        CT_TRY(ct_taps_send(exec, job->out->grid.size[axis], &taps[axis]));
        passes += taps[axis].count != 0;
        picks |= taps[axis].count == 0 && !taps[axis].is_identity;
    }
    const int order[3] = {1, 0, 2};
    for (int axis : order)
        if (taps[axis].count != 0) {
            void *out = --passes == 0 && !picks ? job->out->voxels : nullptr;
            CT_TRY(blend_axis(exec, job, axis, taps[axis], out, &volume));
        }
    return picks || job->low ? pick_and_limit(exec, job, taps, &volume) : CTPIPE_OK;
}
