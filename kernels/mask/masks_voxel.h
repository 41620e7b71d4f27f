/* The per-voxel rules of kernels/mask/masks.h, on keys (see ct_load_key). */
#ifndef CT_KERNELS_MASK_MASKS_VOXEL_H
#define CT_KERNELS_MASK_MASKS_VOXEL_H

#include "kernels/mask/masks.h"
#include "kernels/statistics/range.h"

CT_SHARED uint8_t ct_in_key_range(ct_key_range range, int32_t key) {
    return (key >= range.min) & (key <= range.max);
}

CT_SHARED uint8_t ct_combined_voxel(ct_mask_logic logic, uint8_t a, uint8_t b) {
    return logic == CT_NOT_A     ? a ^ 1
           : logic == CT_A_NOT_B ? a & ~b
           : logic == CT_A_AND_B ? a & b
                                 : a | b;
}

/* Labels that span few values are looked up in `table`, from `first` on; others are searched. */
typedef struct ct_relabelling {
    ct_label_map map;
    const int32_t *table;
    int32_t first;
} ct_relabelling;

CT_SHARED int32_t ct_search_label(const ct_label_map *map, int32_t label) {
    int low = 0, high = map->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (map->changes[middle].from < label)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < map->count && map->changes[low].from == label)
        return map->changes[low].to;
    return map->keeps_others ? label : map->others;
}

CT_SHARED int32_t ct_new_label(const ct_relabelling *rule, int32_t label) {
    return rule->table ? rule->table[label - rule->first] : ct_search_label(&rule->map, label);
}

ctpipe_status ct_threshold_cuda(ct_exec *exec, const ctpipe_volume *in, ct_key_range range,
                                const uint8_t *within, uint8_t *out);
ctpipe_status ct_combine_masks_cuda(ct_exec *exec, ct_mask_logic logic, const uint8_t *a,
                                    const uint8_t *b, int64_t count, uint8_t *out);
/* `fill` is a key of the type of `out`. */
ctpipe_status ct_apply_mask_cuda(ct_exec *exec, const ctpipe_volume *in, const uint8_t *mask,
                                 int32_t fill, const ctpipe_volume *out);
ctpipe_status ct_relabel_cuda(ct_exec *exec, const ctpipe_volume *in, const ct_relabelling *rule,
                              const ctpipe_volume *out);

#endif
