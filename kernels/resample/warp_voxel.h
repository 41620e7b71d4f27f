/* One voxel of a warp, for both back ends. */
#ifndef CT_KERNELS_RESAMPLE_WARP_VOXEL_H
#define CT_KERNELS_RESAMPLE_WARP_VOXEL_H

#include "kernels/resample/vote.h"
#include "kernels/resample/warp.h"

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
    double first, last[3]; /* the positions that are inside */
    ct_interpolation method;
    ct_ballot ballot;
    float low, high;
    int32_t fill_key;
} ct_warp_job;

/* A position along one axis of the input. One that is outside is moved to the edge. */
typedef struct ct_place {
    int32_t below; /* may be -1 */
    float fraction;
    int32_t is_inside;
} ct_place;

/* Free of branches and of 64-bit conversions, so that it vectorises at every width. */
CT_SHARED ct_place ct_warp_place(const ct_warp_job *job, int axis, int32_t x, int32_t y,
                                 int32_t z) {
    const double unit = 1 << CT_POSITION_BITS, *row = job->matrix[axis];
    double index = row[0] * x + (row[1] * y + row[2] * z + row[3]);
    double kept = CT_MIN(CT_MAX(index, job->first), job->last[axis]);
    double shifted = kept + (1 + 0.5 / unit);
    int32_t whole = (int32_t)shifted;
    ct_place place = {whole - 1, (float)(int32_t)((shifted - whole) * unit) * (float)(1 / unit),
                      (float)(index - kept) == 0};
    return place;
}

CT_SHARED ct_bracket ct_place_bracket(ct_place place, int64_t size) {
    ct_bracket bracket = {CT_MAX(place.below, 0), CT_MIN(place.below + 1, (int32_t)size - 1),
                          place.fraction};
    return bracket;
}

/* Along one axis, the voxel nearest to a position, the other neighbour, and that one's weight. */
typedef struct ct_neighbours {
    int32_t nearest, other;
    float weight;
} ct_neighbours;

CT_SHARED ct_neighbours ct_place_neighbours(ct_place place, int64_t size) {
    int32_t is_nearer_above = place.fraction >= 0.5F, last = (int32_t)size - 1;
    ct_neighbours found = {CT_MIN(CT_MAX(place.below + is_nearer_above, 0), last),
                           CT_MIN(CT_MAX(place.below + 1 - is_nearer_above, 0), last),
                           CT_MIN(place.fraction, 1 - place.fraction)};
    return found;
}

/* Corner i is at corners[i * pitch]; its bits tell the axes on which it is the other neighbour. */
CT_SHARED float ct_trilinear(const float *corners, int pitch, float x, float y, float z) {
    float edges[4];
    for (int i = 0; i < 4; i++)
        edges[i] = ct_lerp(corners[i * pitch], corners[(i + 4) * pitch], z);
    return ct_lerp(ct_lerp(edges[0], edges[2], y), ct_lerp(edges[1], edges[3], y), x);
}

CT_SHARED float ct_spline(const float *values, int64_t step, const float weights[4]) {
    float second = values[step];
    return second +
           (ct_pull(second, values[0], weights[0]) + ct_pull(second, values[2 * step], weights[2]) +
            ct_pull(second, values[3 * step], weights[3]));
}

CT_SHARED float ct_warp_cubic(const ct_warp_job *job, const ct_place at[3]) {
    const float *corner = (const float *)job->voxels;
    int64_t strides[3], stride = 1;
    float weights[3][4];
    for (int axis = 0; axis < 3; axis++) {
        double exact[4];
        ct_spline_weights(at[axis].fraction, exact);
        for (int k = 0; k < 4; k++)
            weights[axis][k] = (float)exact[k];
        corner += (at[axis].below - 1 + CT_SPLINE_MARGIN) * stride;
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

/* The key (see ct_load_key) of output voxel (x, y, z), for cubic or for a vote. */
CT_SHARED int32_t ct_warp_voxel(const ct_warp_job *job, ctpipe_type type, bool is_cubic, int32_t x,
                                int32_t y, int32_t z) {
    const ct_place at[3] = {ct_warp_place(job, 0, x, y, z), ct_warp_place(job, 1, x, y, z),
                            ct_warp_place(job, 2, x, y, z)};
    if (!(at[0].is_inside & at[1].is_inside & at[2].is_inside))
        return job->fill_key;
    if (is_cubic)
        return ct_float_key(ct_warp_cubic(job, at));
    return ct_vote(job->voxels, type, job->size, ct_place_bracket(at[0], job->size[0]),
                   ct_place_bracket(at[1], job->size[1]), ct_place_bracket(at[2], job->size[2]),
                   job->ballot);
}

#endif
