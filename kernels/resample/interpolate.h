/* Interpolation of single voxels, in arithmetic that C and CUDA both compile to the same bits. */
#ifndef CT_KERNELS_RESAMPLE_INTERPOLATE_H
#define CT_KERNELS_RESAMPLE_INTERPOLATE_H

#include "core/volume/voxel.h"

/* The first three are in the order of resample's choices. */
typedef enum ct_interpolation {
    CT_NEAREST,
    CT_LINEAR,
    CT_CUBIC,
    CT_SPLINE_COEFFICIENTS, /* the cubic B-spline's, at whole positions */
    CT_INDICATOR,           /* the highest label whose linear indicator is at least 0.5 */
    CT_ARGMAX               /* the label with the largest one */
} ct_interpolation;

/* Images are interpolated as the nearest voxel plus weighted differences from it. Unlike a plain
 * weighted sum, that gives a flat region back exactly, however the weights were rounded. */
CT_SHARED float ct_pull(float nearest, float other, float weight) {
    return weight * (other - nearest);
}

CT_SHARED float ct_lerp(float nearest, float other, float weight) {
    return nearest + ct_pull(nearest, other, weight);
}

CT_SHARED float ct_limit(float value, float low, float high) {
    float above = value < low ? low : value;
    return above > high ? high : above;
}

/* For the four coefficients around a position `fraction` past the second. */
CT_SHARED void ct_spline_weights(double fraction, double weights[4]) {
    double rest = 1 - fraction;
    weights[0] = rest * rest * rest * (1.0 / 6);
    weights[1] = 2.0 / 3 - fraction * fraction * (1 - fraction * 0.5);
    weights[2] = 2.0 / 3 - rest * rest * (1 - rest * 0.5);
    weights[3] = fraction * fraction * fraction * (1.0 / 6);
}

/* The two voxels around a position on one axis. */
typedef struct ct_bracket {
    int32_t below, above; /* both inside the volume */
    double fraction;      /* of the way from below to above */
} ct_bracket;

#endif
