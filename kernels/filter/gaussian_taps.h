/* The arithmetic of a Gaussian pass. Both back ends smooth y, then x, then z. */
#ifndef CT_KERNELS_FILTER_GAUSSIAN_TAPS_H
#define CT_KERNELS_FILTER_GAUSSIAN_TAPS_H

#include "kernels/filter/gaussian.h"

typedef struct ct_gaussian_taps {
    int radius;
    /* The sum of the weights from k on; 0 past the radius. */
    float tails[CT_GAUSSIAN_MAX_RADIUS + 1];
} ct_gaussian_taps;

/* A pass weighs the steps between neighbours and not the voxels, which keeps a constant exact,
 * however the weights were rounded. From +0, and from the radius down to 1, it takes
 *     sum = fmaf(tails[k], ct_gaussian_steps(v[-k], v[1 - k], v[k - 1], v[k]), sum)
 * and then adds v[0]. Further tails of 0 change no bit. */
CT_SHARED float ct_gaussian_steps(float first, float second, float next_to_last, float last) {
    return (last - next_to_last) - (second - first);
}

ctpipe_status ct_gaussian_cuda(ct_exec *exec, const ctpipe_volume *in,
                               const ct_gaussian_taps taps[3], float *out);

#endif
