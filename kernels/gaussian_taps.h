/* The arithmetic of a Gaussian pass. Both back ends smooth y, then x, then z. */
#ifndef CT_KERNELS_GAUSSIAN_TAPS_H
#define CT_KERNELS_GAUSSIAN_TAPS_H

#include "kernels/gaussian.h"

typedef struct ct_gaussian_taps {
    int radius;
    float weights[CT_GAUSSIAN_MAX_RADIUS + 1]; /* 0 past the radius */
} ct_gaussian_taps;

/* A pass adds the pairs of voxels to +0, the farthest first, and then adds the centre. Summing
 * differences from the centre keeps a constant exact, however the weights were rounded. Further
 * pairs of weight 0 change no bit. */
CT_SHARED float ct_gaussian_add(float sum, float weight, float before, float centre, float after) {
    return sum + weight * ((before + after) - (centre + centre));
}

ctpipe_status ct_gaussian_cuda(ct_exec *exec, const ctpipe_volume *in,
                               const ct_gaussian_taps taps[3], float *out);

#endif
