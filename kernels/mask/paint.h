/* Building one label volume from a mask for each organ, on the host, as the files are read. */
#ifndef CT_KERNELS_MASK_PAINT_H
#define CT_KERNELS_MASK_PAINT_H

#include "core/exec/exec.h"

/* Writes `value` wherever `mask` is not 0, and counts the other labels that it covers. */
ctpipe_status ct_paint_label(ct_exec *exec, const ctpipe_volume *mask, int32_t value,
                             const ctpipe_volume *labels, int64_t *overlap);

#endif
