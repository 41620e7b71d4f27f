/* One voxel of a warp, for both back ends. */
#ifndef CT_KERNELS_WARP_VOXEL_H
#define CT_KERNELS_WARP_VOXEL_H

#include "kernels/warp.h"

/* Spline coefficients reach this far past each side of the volume. */
#define CT_SPLINE_MARGIN 2
/* Positions are rounded to this many binary places, so that those that are whole or halves on
 * paper stay so through the inversion of an affine. */
#define CT_POSITION_BITS 20

typedef struct ct_warp_job {
    const void *voxels; /* for cubic, the coefficients with their margin */
    ctpipe_type type;
    int64_t size[3];
    double matrix[3][4];
    ct_interpolation method;
    ct_ballot ballot;
    float low, high;
    int32_t fill_key;
} ct_warp_job;

typedef struct ct_position {
    int64_t below[3];
    double fraction[3];
} ct_position;

/* False outside the input. */
CT_SHARED bool ct_warp_locate(const ct_warp_job *job, int64_t x, int64_t y, int64_t z,
                              ct_position *position) {
    const int64_t unit = (int64_t)1 << CT_POSITION_BITS;
    for (int axis = 0; axis < 3; axis++) {
        const double *row = job->matrix[axis];
        double index = row[0] * (double)x + (row[1] * (double)y + row[2] * (double)z + row[3]);
        if (!(index >= -CT_WARP_REACH && index <= (double)(job->size[axis] - 1) + CT_WARP_REACH))
            return false;
        int64_t past_minus_one = (int64_t)(index * (double)unit + ((double)unit + 0.5));
        position->below[axis] = (past_minus_one >> CT_POSITION_BITS) - 1;
        position->fraction[axis] = (double)(past_minus_one & (unit - 1)) * (1 / (double)unit);
    }
    return true;
}

CT_SHARED ct_bracket ct_warp_bracket(const ct_warp_job *job, const ct_position *at, int axis) {
    ct_bracket bracket = {(int32_t)CT_MAX(at->below[axis], 0),
                          (int32_t)CT_MIN(at->below[axis] + 1, job->size[axis] - 1),
                          at->fraction[axis]};
    return bracket;
}

CT_SHARED int64_t ct_bracket_nearest(ct_bracket bracket) {
    return bracket.fraction >= 0.5 ? bracket.above : bracket.below;
}

CT_SHARED float ct_warp_linear(const ct_warp_job *job, ctpipe_type type, const ct_position *at) {
    int64_t start = 0, steps[3], stride = 1;
    float weights[3], values[8];
    for (int axis = 0; axis < 3; axis++) {
        ct_bracket bracket = ct_warp_bracket(job, at, axis);
        int64_t nearest = ct_bracket_nearest(bracket);
        start += nearest * stride;
        steps[axis] = (bracket.below + bracket.above - 2 * nearest) * stride;
        weights[axis] = (float)CT_MIN(bracket.fraction, 1 - bracket.fraction);
        stride *= job->size[axis];
    }
    for (int i = 0; i < 8; i++)
        values[i] = ct_load_float(job->voxels, type,
                                  start + (i & 1) * steps[0] + (i >> 1 & 1) * steps[1] +
                                      (i >> 2) * steps[2]);
    for (int i = 0; i < 4; i++)
        values[i] = ct_lerp(values[i], values[i + 4], weights[2]);
    return ct_lerp(ct_lerp(values[0], values[2], weights[1]),
                   ct_lerp(values[1], values[3], weights[1]), weights[0]);
}

CT_SHARED float ct_spline(const float *values, int64_t step, const float weights[4]) {
    float second = values[step];
    return second +
           (ct_pull(second, values[0], weights[0]) + ct_pull(second, values[2 * step], weights[2]) +
            ct_pull(second, values[3 * step], weights[3]));
}

CT_SHARED float ct_warp_cubic(const ct_warp_job *job, const ct_position *at) {
    const float *corner = (const float *)job->voxels;
    int64_t strides[3], stride = 1;
    float weights[3][4];
    for (int axis = 0; axis < 3; axis++) {
        double exact[4];
        ct_spline_weights(at->fraction[axis], exact);
        for (int k = 0; k < 4; k++)
            weights[axis][k] = (float)exact[k];
        corner += (at->below[axis] - 1 + CT_SPLINE_MARGIN) * stride;
        strides[axis] = stride;
        stride *= job->size[axis] + 2 * CT_SPLINE_MARGIN;
    }
    /* x comes last, so that the four columns go through the other two as one vector. */
    float rows[16], columns[4];
    for (int z = 0; z < 4; z++)
        for (int x = 0; x < 4; x++)
            rows[4 * z + x] = ct_spline(corner + z * strides[2] + x, strides[1], weights[1]);
    for (int x = 0; x < 4; x++)
        columns[x] = ct_spline(rows + x, 4, weights[2]);
    return ct_limit(ct_spline(columns, 1, weights[0]), job->low, job->high);
}

/* The key (see ct_load_key) of output voxel (x, y, z). `type` and `method` are the job's. */
CT_SHARED int32_t ct_warp_voxel(const ct_warp_job *job, ctpipe_type type, ct_interpolation method,
                                int64_t x, int64_t y, int64_t z) {
    ct_position at;
    if (!ct_warp_locate(job, x, y, z, &at))
        return job->fill_key;
    if (method == CT_LINEAR)
        return ct_float_key(ct_warp_linear(job, type, &at));
    if (method == CT_CUBIC)
        return ct_float_key(ct_warp_cubic(job, &at));
    ct_bracket xs = ct_warp_bracket(job, &at, 0), ys = ct_warp_bracket(job, &at, 1);
    ct_bracket zs = ct_warp_bracket(job, &at, 2);
    if (method != CT_NEAREST)
        return ct_vote(job->voxels, type, job->size, xs, ys, zs, job->ballot);
    int64_t row = ct_bracket_nearest(zs) * job->size[1] + ct_bracket_nearest(ys);
    return ct_load_key(job->voxels, type, row * job->size[0] + ct_bracket_nearest(xs));
}

#endif
