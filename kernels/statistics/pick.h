/* Listing the voxels that pass a test of the labels, in storage order.
 *
 * The volume is cut into pieces. One pass counts what passes in each, which tells where each
 * piece's part of the list begins, and a second pass writes the parts. */
#ifndef CT_KERNELS_STATISTICS_PICK_H
#define CT_KERNELS_STATISTICS_PICK_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"

typedef enum ct_pick_test {
    CT_PICK_FOREGROUND, /* the label is above 0 */
    CT_PICK_RUN_STARTS  /* it is the first voxel, or its label is not that of the one before */
} ct_pick_test;

typedef struct ct_pick_list {
    int64_t *indices; /* may be NULL */
    void *values;     /* in the type of the source */
    int64_t room, count;
} ct_pick_list;

/* Sets the list's count, and fills it if it has room. The list is on the host. `labels` has an
 * integer type, and `source` a numeric one and as many voxels. */
ctpipe_status ct_pick_voxels(ct_exec *exec, ct_pick_test test, const ctpipe_volume *labels,
                             const ctpipe_volume *source, ct_pick_list *list);

#endif
