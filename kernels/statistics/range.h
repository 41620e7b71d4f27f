/* The smallest and largest voxel. */
#ifndef CT_KERNELS_STATISTICS_RANGE_H
#define CT_KERNELS_STATISTICS_RANGE_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

/* In keys: see ct_load_key. */
typedef struct ct_key_range {
    int32_t min, max;
} ct_key_range;

#define CT_EMPTY_RANGE ((ct_key_range){INT32_MAX, INT32_MIN})

/* Widens `range` to hold some host voxels. */
void ct_range_add(ct_simd simd, const void *voxels, ctpipe_type type, int64_t count,
                  ct_key_range *range);
/* Sets the view's min and max, of which one is not finite if any voxel is not. */
ctpipe_status ct_find_range(ct_exec *exec, ct_view *view);

/* Leaves in two cleared words how far the extremes lie from those of CT_EMPTY_RANGE. */
ctpipe_status ct_range_cuda(ct_exec *exec, const ctpipe_volume *volume, uint32_t *distances);

#endif
