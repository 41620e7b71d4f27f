/* Voxel-wise kernels. */
#ifndef CT_KERNELS_INTENSITY_INTENSITY_H
#define CT_KERNELS_INTENSITY_INTENSITY_H

#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "kernels/intensity/intensity_math.h"

/* The state of a map whose function is ct_intensity_map. */
typedef struct ct_intensity_state {
    ct_intensity formula;
    ct_simd simd;
} ct_intensity_state;

/* CT_CONVERT between two values that `type` holds, or that round to a float32. */
ct_intensity ct_conversion(ctpipe_type type, double low, double high);

void ct_intensity_map(const ctpipe_tile *tile);
ctpipe_status ct_intensity_cuda(ct_exec *exec, const ctpipe_tile *tile);

/* `out` is float32, except that CT_LESSER and CT_GREATER keep a type that `a` and `b` share. */
ctpipe_status ct_combine(ct_exec *exec, ct_combine_op op, const ct_view *a, const ct_view *b,
                         const ctpipe_volume *out);
ctpipe_status ct_combine_cuda(ct_exec *exec, ct_combine_op op, const ctpipe_volume *a,
                              const ctpipe_volume *b, const ctpipe_volume *out);

#endif
