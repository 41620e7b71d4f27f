/* Which values a volume holds, found in one pass whatever their range. */
#ifndef CT_KERNELS_STATISTICS_DISTINCT_H
#define CT_KERNELS_STATISTICS_DISTINCT_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

typedef struct ct_distinct {
    const int32_t *keys; /* see ct_load_key; ascending, in host scratch */
    size_t count;
    bool are_too_many; /* and then none is listed */
} ct_distinct;

/* The values other than 0, if there are at most `limit`. The view's min and max must bound its
 * voxels. */
ctpipe_status ct_find_distinct(ct_exec *exec, const ct_view *view, uint32_t limit,
                               ct_distinct *found);

struct ct_key_set;
ctpipe_status ct_distinct_cuda(ct_exec *exec, const ctpipe_volume *volume,
                               const struct ct_key_set *set);

#endif
