/* Voxel by voxel work on masks and labels. A mask that is written may also be one that is read. */
#ifndef CT_KERNELS_MASK_MASKS_H
#define CT_KERNELS_MASK_MASKS_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

/* Sets the voxels from `min` to `max`, of those in `within` unless that is NULL. A bound may be
 * infinite. For a float volume it is first rounded to float32, and -0 equals +0. */
ctpipe_status ct_threshold(ct_exec *exec, const ct_view *in, double min, double max,
                           const uint8_t *within, uint8_t *out);

typedef enum ct_mask_logic { CT_NOT_A, CT_A_NOT_B, CT_A_AND_B, CT_A_OR_B } ct_mask_logic;

ctpipe_status ct_combine_masks(ct_exec *exec, ct_mask_logic logic, const uint8_t *a,
                               const uint8_t *b, int64_t count, uint8_t *out);

/* The type of `out` is float32, or that of `in` if it holds `fill`. */
ctpipe_status ct_apply_mask(ct_exec *exec, const ct_view *in, const uint8_t *mask, double fill,
                            const ctpipe_volume *out);

typedef struct ct_label_change {
    int32_t from, to;
} ct_label_change;

typedef struct ct_label_map {
    const ct_label_change *changes; /* on the host, in ascending order of `from` */
    int count;
    bool keeps_others;
    int32_t others;
    const uint8_t *spared; /* NULL, or a mask whose voxels keep their labels */
} ct_label_map;

/* `in` has an integer type and no maps; the integer type of `out` holds every result. */
ctpipe_status ct_relabel(ct_exec *exec, const ct_view *in, const ct_label_map *map,
                         const ctpipe_volume *out);

#endif
