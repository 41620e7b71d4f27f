/* How well two label maps agree, label by label, as MONAI's metrics measure it. On the host. */
#ifndef CT_KERNELS_STATISTICS_AGREEMENT_H
#define CT_KERNELS_STATISTICS_AGREEMENT_H

#include "kernels/statistics/distinct.h"

typedef struct ct_agreement {
    int32_t label;
    int64_t voxels[2], shared;
    double dice;
    /* The 95th percentile of the distances from one surface to the other, in the direction in which
     * that is larger. In mm, and infinite if one map lacks the label. */
    double hausdorff_95;
} ct_agreement;

/* The maps have one size and integer types, and `labels` lists each one's values. Gives a row for
 * each label of either, in ascending order and in `arena`. */
ctpipe_status ct_measure_agreement(ct_exec *exec, const ctpipe_volume maps[2],
                                   const ct_distinct labels[2], const double spacing[3],
                                   ct_arena *arena, ct_agreement **rows, size_t *count);

#endif
