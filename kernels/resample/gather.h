/* Copying voxels by a table of indices for each axis: crops, pads and nearest neighbours. */
#ifndef CT_KERNELS_RESAMPLE_GATHER_H
#define CT_KERNELS_RESAMPLE_GATHER_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

#define CT_GATHER_FILL (-1)

/* For each index along each of the output's axes, the input's index. They never fall, and
 * CT_GATHER_FILL may stand before and after them. */
typedef struct ct_picks {
    const int32_t *axis[3];
} ct_picks;

/* `picks` is in host memory. `out` has the view's type, which is numeric and holds `fill`. */
ctpipe_status ct_gather(ct_exec *exec, const ct_view *in, const ct_picks *picks, double fill,
                        const ctpipe_volume *out);
/* The box of the output's size whose first voxel is `start`. It may reach outside the input. */
ctpipe_status ct_gather_box(ct_exec *exec, const ct_view *in, const int64_t start[3], double fill,
                            const ctpipe_volume *out);
/* The keys (see ct_load_key) of the voxels at some places in memory order. Both arrays are in host
 * memory. */
ctpipe_status ct_gather_keys(ct_exec *exec, const ctpipe_volume *in, const int64_t *indices,
                             size_t count, int32_t *keys);

ctpipe_status ct_gather_keys_cuda(ct_exec *exec, const ctpipe_volume *in, const int64_t *indices,
                                  size_t count, int32_t *keys);
ctpipe_status ct_gather_cuda(ct_exec *exec, const ctpipe_volume *in, ct_picks picks,
                             const void *fill, const ctpipe_volume *out);

#endif
