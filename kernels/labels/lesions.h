/* The connected components of each label, such as its separate lesions. For the host. */
#ifndef CT_KERNELS_LABELS_LESIONS_H
#define CT_KERNELS_LABELS_LESIONS_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"
#include "kernels/labels/label_sums.h"

typedef struct ct_lesion {
    int32_t label;
    int64_t order; /* of its first voxel in memory, among the lesions */
    ct_label_shape shape;
} ct_lesion;

/* Gives those of all labels other than 0 in scratch, by label and then by their first voxels.
 * `connectivity` is 6, 18 or 26. */
ctpipe_status ct_find_lesions(ct_exec *exec, const ctpipe_volume *labels, int connectivity,
                              ct_lesion **lesions, size_t *count);

#endif
