/* Which slices of a volume hold a label. */
#ifndef CT_KERNELS_LABELS_LABELLED_SLICES_H
#define CT_KERNELS_LABELS_LABELLED_SLICES_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"

/* Sets a byte in host memory for each index along `axis`: 1 if a voxel there is not 0, else 0. */
ctpipe_status ct_find_labelled_slices(ct_exec *exec, const ctpipe_volume *labels, int axis,
                                      uint8_t *flags);

/* Sets some of the cleared flags on the device. */
ctpipe_status ct_labelled_slices_cuda(ct_exec *exec, const ctpipe_volume *labels, int axis,
                                      uint8_t *flags);

#endif
