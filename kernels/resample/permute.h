/* Reordering and flipping a volume's axes. */
#ifndef CT_KERNELS_RESAMPLE_PERMUTE_H
#define CT_KERNELS_RESAMPLE_PERMUTE_H

#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "core/volume/view.h"

/* On the CPU, for any type. A device takes none. */
size_t ct_permute_scratch_bytes(const ctpipe_grid *permuted, int threads);
/* `out` has the permuted size and the same type, which may be a colour type. */
ctpipe_status ct_permute(ct_exec *exec, const ctpipe_volume *in, const ct_axes *axes,
                         const ctpipe_volume *out);
ctpipe_status ct_permute_view(ct_exec *exec, const ct_view *in, const ct_axes *axes,
                              const ctpipe_volume *out);

/* On the CPU, for axes that are only flipped. It touches no new memory, which is slow to get. */
ctpipe_status ct_flip_in_place(ct_exec *exec, const ctpipe_volume *volume, const ct_axes *axes);

/* Output voxel (x, y, z) is input voxel origin + x * step[0] + y * step[1] + z * step[2]. */
typedef struct ct_walk {
    int64_t origin, step[3];
    int64_t size[3], out_step[3];
    int along_input_rows; /* the output axis that the input's x becomes */
} ct_walk;

ctpipe_status ct_permute_cuda(ct_exec *exec, const void *in, const ct_walk *walk,
                              const ctpipe_volume *out);

#endif
