/* Reordering and flipping a volume's axes. */
#ifndef CT_KERNELS_PERMUTE_H
#define CT_KERNELS_PERMUTE_H

#include "core/exec.h"
#include "core/grid.h"

/* `out` has the permuted size and the same type, which may be a colour type. */
ctpipe_status ct_permute(ct_exec *exec, const ctpipe_volume *in, const ct_axes *axes,
                         const ctpipe_volume *out);

#endif
