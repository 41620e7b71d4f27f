/* Interpolating labels: the eight voxels around a position vote, by their linear weights. */
#ifndef CT_KERNELS_RESAMPLE_VOTE_H
#define CT_KERNELS_RESAMPLE_VOTE_H

#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "kernels/resample/interpolate.h"

/* How labels are put to the vote. */
typedef struct ct_ballot {
    ct_interpolation rule; /* CT_INDICATOR or CT_ARGMAX */
    bool has_background;   /* without it, 0 would be a new label: the nearest stands in */
} ct_ballot;

ctpipe_status ct_ballot_for(ct_exec *exec, const ct_view *labels, ct_interpolation rule,
                            ct_ballot *ballot);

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
