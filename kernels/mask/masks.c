#include "kernels/mask/masks_voxel.h"

enum { TILE = 4096, GRAIN = 64 * TILE, MAX_TABLE = 1 << 16 };

typedef struct voxel_job {
    ct_simd simd;
    const ct_view *in;
    const uint8_t *mask, *other;
    ct_key_range range;
    ct_mask_logic logic;
    int32_t fill;
    ct_relabelling rule;
    ctpipe_type out_type;
    void *out;
} voxel_job;

static ct_key_range keys_between(double min, double max, ctpipe_type type) {
    if (type != CTPIPE_FLOAT32) {
        min = ceil(min);
        max = floor(max);
    }
    min = fmax(min, ct_type_min(type));
    max = fmin(max, ct_type_max(type));
    if (min > max)
        return (ct_key_range){1, 0};
    if (type != CTPIPE_FLOAT32)
        return (ct_key_range){(int32_t)min, (int32_t)max};
    return (ct_key_range){ct_float_key((float)min == 0 ? -0.0F : (float)min),
                          ct_float_key((float)max == 0 ? 0.0F : (float)max)};
}

CT_INLINE void threshold_tile(const void *voxels, ctpipe_type type, ct_key_range range,
                              const uint8_t *within, int64_t count, uint8_t *out) {
    CT_INDEPENDENT
    for (int64_t i = 0; i < count; i++)
        out[i] = ct_in_key_range(range, ct_load_key(voxels, type, i)) & (within ? within[i] : 1);
}

CT_TASK(threshold) {
    const voxel_job *job = context;
    float buffer[TILE];
    for (int64_t first = begin; first < end; first += TILE) {
        int64_t count = CT_MIN(end - first, TILE);
        const void *voxels = ct_view_read(job->in, first, count, buffer);
        const uint8_t *within = job->mask ? job->mask + first : NULL;
        uint8_t *out = (uint8_t *)job->out + first;
        CT_BY_TYPE(job->in->type, type,
                   threshold_tile(voxels, type, job->range, within, count, out));
    }
}

ctpipe_status ct_threshold(ct_exec *exec, const ct_view *in, double min, double max,
                           const uint8_t *within, uint8_t *out) {
    voxel_job job = {
        .in = in, .mask = within, .range = keys_between(min, max, in->type), .out = out};
    if (exec->stream)
        return CT_CUDA(ct_threshold_cuda(exec, &in->stored, job.range, within, out));
    return ct_parallel(exec, ct_voxel_count(&in->stored.grid), GRAIN, threshold[exec->simd], &job);
}

CT_TASK(combine) {
    const voxel_job *job = context;
    const uint8_t *a = job->mask, *b = job->other;
    uint8_t *out = job->out;
    ct_mask_logic logic = job->logic;
    CT_INDEPENDENT
    for (int64_t i = begin; i < end; i++)
        out[i] = ct_combined_voxel(logic, a[i], b[i]);
}

ctpipe_status ct_combine_masks(ct_exec *exec, ct_mask_logic logic, const uint8_t *a,
                               const uint8_t *b, int64_t count, uint8_t *out) {
    if (exec->stream)
        return CT_CUDA(ct_combine_masks_cuda(exec, logic, a, b, count, out));
    voxel_job job = {.mask = a, .other = b, .logic = logic, .out = out};
    return ct_parallel(exec, count, GRAIN, combine[exec->simd], &job);
}

CT_INLINE void mask_tile(const void *restrict voxels, ctpipe_type type, const uint8_t *mask,
                         int32_t fill, int64_t count, void *restrict out) {
    for (int64_t i = 0; i < count; i++) {
        int32_t key = ct_load_key(voxels, type, i);
        ct_store_key(out, type, i, mask[i] ? key : fill);
    }
}

CT_TASK(apply_mask) {
    const voxel_job *job = context;
    float buffer[TILE];
    for (int64_t first = begin; first < end; first += TILE) {
        int64_t count = CT_MIN(end - first, TILE);
        const void *voxels = job->out_type == CTPIPE_FLOAT32
                                 ? ct_view_floats(job->in, job->simd, first, count, buffer)
                                 : ct_view_read(job->in, first, count, buffer);
        void *out = (char *)job->out + first * ct_type_size(job->out_type);
        CT_BY_TYPE(job->out_type, type,
                   mask_tile(voxels, type, job->mask + first, job->fill, count, out));
    }
}

ctpipe_status ct_apply_mask(ct_exec *exec, const ct_view *in, const uint8_t *mask, double fill,
                            const ctpipe_volume *out) {
    voxel_job job = {.simd = exec->simd,
                     .in = in,
                     .mask = mask,
                     .fill = ct_value_key(fill, out->type),
                     .out_type = out->type,
                     .out = out->voxels};
    if (exec->stream)
        return CT_CUDA(ct_apply_mask_cuda(exec, &in->stored, mask, job.fill, out));
    return ct_parallel(exec, ct_voxel_count(&out->grid), GRAIN, apply_mask[exec->simd], &job);
}

CT_INLINE void keep_spared(const void *in, ctpipe_type type, const uint8_t *spared, int64_t first,
                           int64_t count, int32_t *restrict labels) {
    for (int64_t i = 0; i < count; i++) {
        int32_t old = ct_load_key(in, type, first + i);
        labels[i] = spared[first + i] ? old : labels[i];
    }
}

static void relabel(void *context, int64_t begin, int64_t end, int thread) {
    const voxel_job *job = context;
    const void *in = job->in->stored.voxels;
    void *out = job->out;
    ct_relabelling rule = job->rule;
    int32_t labels[TILE];
    for (int64_t first = begin; first < end; first += TILE) {
        int64_t count = CT_MIN(end - first, TILE);
        CT_BY_TYPE(job->in->type, type,
                   for (int64_t i = 0; i < count; i++) labels[i] =
                       ct_new_label(&rule, ct_load_key(in, type, first + i)));
        if (rule.map.spared)
            CT_BY_TYPE(job->in->type, type,
                       keep_spared(in, type, rule.map.spared, first, count, labels));
        CT_BY_TYPE(job->out_type, type,
                   for (int64_t i = 0; i < count; i++)
                       ct_store_key(out, type, first + i, labels[i]));
    }
}

static ctpipe_status prepare_relabelling(ct_exec *exec, const ct_view *in, const ct_label_map *map,
                                         ct_relabelling *rule) {
    *rule = (ct_relabelling){.map = *map, .first = (int32_t)in->min};
    int64_t span = (int64_t)(in->max - in->min) + 1;
    if (span > MAX_TABLE) {
        rule->map.changes = ct_table(exec, map->changes, map->count * sizeof *map->changes);
        return rule->map.changes ? CTPIPE_OK : ct_failure(exec->error);
    }
    int32_t *table = ct_host_scratch(exec, span * sizeof *table);
    if (!table)
        return ct_failure(exec->error);
    for (int32_t i = 0; i < span; i++)
        table[i] = ct_search_label(map, rule->first + i);
    rule->table = ct_table(exec, table, span * sizeof *table);
    return rule->table ? CTPIPE_OK : ct_failure(exec->error);
}

ctpipe_status ct_relabel(ct_exec *exec, const ct_view *in, const ct_label_map *map,
                         const ctpipe_volume *out) {
    voxel_job job = {.in = in, .out_type = out->type, .out = out->voxels};
    CT_TRY(prepare_relabelling(exec, in, map, &job.rule));
    if (exec->stream)
        return CT_CUDA(ct_relabel_cuda(exec, &in->stored, &job.rule, out));
    return ct_parallel(exec, ct_voxel_count(&out->grid), GRAIN, relabel, &job);
}
