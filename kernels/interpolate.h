/* Interpolation of single voxels, in arithmetic that C and CUDA both compile to the same bits. */
#ifndef CT_KERNELS_INTERPOLATE_H
#define CT_KERNELS_INTERPOLATE_H

#include "core/voxel.h"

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

/* How labels are put to the vote. */
typedef struct ct_ballot {
    ct_interpolation rule; /* CT_INDICATOR or CT_ARGMAX */
    bool has_background;   /* without it, 0 would be a new label: the nearest stands in */
} ct_ballot;

/* The products and their sum are taken in SciPy's order for a (z, y, x) array, in double, so that
 * scores that are ties on paper fall as they do in nnU-Net. */
CT_SHARED int32_t ct_count_votes(const int32_t labels[8], const double fractions[3],
                                 ct_ballot ballot) {
    double sides[3][2], weights[8];
    for (int axis = 0; axis < 3; axis++) {
        sides[axis][0] = 1 - fractions[axis];
        sides[axis][1] = 1 - sides[axis][0];
    }
    int corner = (fractions[0] >= 0.5) + 2 * (fractions[1] >= 0.5) + 4 * (fractions[2] >= 0.5);
    int32_t nearest = labels[0];
    for (int i = 0; i < 8; i++) {
        weights[i] = sides[2][i >> 2] * sides[1][(i >> 1) & 1] * sides[0][i & 1];
        nearest = i == corner ? labels[i] : nearest;
    }

    int32_t winner = ballot.has_background ? 0 : nearest;
    double best = 0;
    unsigned counted = 0;
    while (counted != 0xff) {
        int32_t label = 0;
        for (int k = 0; k < 8; k++)
            label = counted >> k & 1 ? label : labels[k];
        double score = 0;
        for (int k = 0; k < 8; k++) {
            unsigned agrees = labels[k] == label;
            score += weights[k] * (int)agrees;
            counted |= agrees << k;
        }
        bool wins_tie = label == nearest || (winner != nearest && label < winner);
        if (ballot.rule == CT_INDICATOR ? score >= 0.5 && (best == 0 || label > winner)
                                        : score > best || (score == best && wins_tie)) {
            winner = label;
            best = score;
        }
    }
    return winner;
}

/* The label at a position, from its eight neighbours alone, however many labels there are. */
CT_SHARED int32_t ct_vote(const void *voxels, ctpipe_type type, const int64_t size[3], ct_bracket x,
                          ct_bracket y, ct_bracket z, ct_ballot ballot) {
    int32_t labels[8], differences = 0;
    for (int i = 0; i < 8; i++) {
        int64_t row = (i & 4 ? z.above : z.below) * size[1] + (i & 2 ? y.above : y.below);
        labels[i] = ct_load_key(voxels, type, row * size[0] + (i & 1 ? x.above : x.below));
        differences |= labels[i] ^ labels[0];
    }
    if (differences == 0)
        return labels[0];
    const double fractions[3] = {x.fraction, y.fraction, z.fraction};
    return ct_count_votes(labels, fractions, ballot);
}

#endif
