#include "kernels/intensity/intensity.h"

#include <stdalign.h>

ct_intensity ct_conversion(ctpipe_type type, double low, double high) {
    return (ct_intensity){
        .op = CT_CONVERT, .low_key = ct_value_key(low, type), .high_key = ct_value_key(high, type)};
}

CT_INLINE void float_loop(ct_intensity_op op, ct_intensity with, const void *restrict in,
                          ctpipe_type type, float *restrict out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = ct_intensity_float(op, &with, ct_load_float(in, type, i));
}

CT_INLINE void key_loop(ct_intensity with, const void *restrict in, ctpipe_type in_type,
                        void *restrict out, ctpipe_type out_type, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ct_store_key(out, out_type, i,
                     ct_intensity_key(&with, ct_load_key(in, in_type, i), in_type, out_type));
}

CT_INLINE void gray_loop(const uint8_t *restrict in, int channels, uint8_t *restrict out,
                         int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = ct_gray(in + channels * i);
}

CT_INLINE void map_from(ctpipe_type type, ct_intensity with, const ctpipe_tile *tile) {
    if (with.op == CT_DIVIDE)
        float_loop(CT_DIVIDE, with, tile->in, type, tile->out, tile->count);
    else if (with.op == CT_DIVIDE_NONZERO)
        float_loop(CT_DIVIDE_NONZERO, with, tile->in, type, tile->out, tile->count);
    else if (with.op == CT_RAMP)
        float_loop(CT_RAMP, with, tile->in, type, tile->out, tile->count);
    else if (with.op == CT_RESCALE)
        float_loop(CT_RESCALE, with, tile->in, type, tile->out, tile->count);
    else if (with.op == CT_WINDOW)
        float_loop(CT_WINDOW, with, tile->in, type, tile->out, tile->count);
    else
        CT_BY_TYPE(tile->out_type, Out, key_loop(with, tile->in, type, tile->out, Out, tile->count))
}

CT_VECTORISED(map_tile, (ct_intensity with, const ctpipe_tile *tile), (with, tile)) {
    if (tile->in_type == CTPIPE_RGB24)
        gray_loop(tile->in, 3, tile->out, tile->count);
    else if (tile->in_type == CTPIPE_RGBA32)
        gray_loop(tile->in, 4, tile->out, tile->count);
    else
        CT_BY_TYPE(tile->in_type, In, map_from(In, with, tile))
}

void ct_intensity_map(const ctpipe_tile *tile) {
    const ct_intensity_state *state = tile->state;
    map_tile[state->simd](state->formula, tile);
}

enum { TILE_VOXELS = 2048, GRAIN_VOXELS = 64 * TILE_VOXELS };

typedef struct combine_job {
    ct_combine_op op;
    const ct_view *a, *b;
    const ctpipe_volume *out;
    ct_simd simd;
} combine_job;

CT_INLINE void combine_floats(ct_combine_op op, const float *a, const float *b, float *restrict out,
                              int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = ct_combined(op, a[i], b[i]);
}

CT_INLINE void pick_keys(bool lesser, ctpipe_type type, const void *a, const void *b,
                         void *restrict out, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int32_t left = ct_load_key(a, type, i), right = ct_load_key(b, type, i);
        ct_store_key(out, type, i, (left < right) == lesser ? left : right);
    }
}

CT_TASK(combine_task) {
    const combine_job *job = context;
    ctpipe_type type = job->out->type;
    alignas(64) float tiles[2][TILE_VOXELS];
    for (int64_t first = begin; first < end; first += TILE_VOXELS) {
        int64_t count = CT_MIN(end - first, TILE_VOXELS);
        void *out = (char *)job->out->voxels + (size_t)first * ct_type_size(type);
        const void *in[2];
        for (int side = 0; side < 2; side++) {
            const ct_view *view = side ? job->b : job->a;
            in[side] = type == CTPIPE_FLOAT32
                           ? ct_view_floats(view, job->simd, first, count, tiles[side])
                           : ct_view_read(view, first, count, tiles[side]);
        }
        if (job->op == CT_ADD)
            combine_floats(CT_ADD, in[0], in[1], out, count);
        else if (job->op == CT_SUBTRACT)
            combine_floats(CT_SUBTRACT, in[0], in[1], out, count);
        else if (job->op == CT_MULTIPLY)
            combine_floats(CT_MULTIPLY, in[0], in[1], out, count);
        else
            CT_BY_TYPE(type, T, pick_keys(job->op == CT_LESSER, T, in[0], in[1], out, count))
    }
}

ctpipe_status ct_combine(ct_exec *exec, ct_combine_op op, const ct_view *a, const ct_view *b,
                         const ctpipe_volume *out) {
    if (exec->stream)
        return CT_CUDA(ct_combine_cuda(exec, op, &a->stored, &b->stored, out));
    combine_job job = {op, a, b, out, exec->simd};
    return ct_parallel(exec, ct_voxel_count(&out->grid), GRAIN_VOXELS, combine_task[exec->simd],
                       &job);
}
