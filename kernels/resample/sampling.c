#include "kernels/resample/sampling.h"

#include <stdlib.h>

#define SQRT_3 1.7320508075688772

enum { TAPS_BEFORE = CT_CUBIC_TAPS / 2 - 1, RESPONSE_LENGTH = CT_CUBIC_TAPS / 2 + 2 };

double ct_sampling_position(const ct_sampling *sampling, int64_t j) {
    return ((double)j + sampling->before) * sampling->numerator / sampling->denominator +
           sampling->after;
}

/* Further out than the filter reaches, nothing changes any more. */
static double bounded_position(const ct_sampling *sampling, int64_t j) {
    double position = fmax(ct_sampling_position(sampling, j), -CT_CUBIC_TAPS);
    return fmin(position, (double)sampling->in_size + CT_CUBIC_TAPS);
}

static int32_t nearest_voxel(const ct_sampling *sampling, int64_t j) {
    int64_t index = (int64_t)floor(bounded_position(sampling, j) + 0.5);
    return (int32_t)ct_clamp_index(index, sampling->in_size);
}

const int32_t *ct_sampling_nearest(ct_exec *exec, const ct_sampling *sampling) {
    int32_t *table = ct_host_scratch(exec, sampling->out_size * sizeof *table);
    for (int64_t j = 0; table && j < sampling->out_size; j++)
        table[j] = nearest_voxel(sampling, j);
    return table;
}

const ct_bracket *ct_sampling_brackets(ct_exec *exec, const ct_sampling *sampling) {
    size_t bytes = sampling->out_size * sizeof(ct_bracket);
    ct_bracket *table = ct_host_scratch(exec, bytes);
    if (!table)
        return NULL;
    for (int64_t j = 0; j < sampling->out_size; j++) {
        double position = bounded_position(sampling, j), below = floor(position);
        int32_t nearest = nearest_voxel(sampling, j);
        table[j] = (ct_bracket){nearest, nearest, 0};
        if (sampling->method != CT_NEAREST)
            table[j] = (ct_bracket){(int32_t)ct_clamp_index((int64_t)below, sampling->in_size),
                                    (int32_t)ct_clamp_index((int64_t)below + 1, sampling->in_size),
                                    position - below};
    }
    return ct_table(exec, table, bytes);
}

static int count_taps(const ct_sampling *sampling) {
    if (sampling->method == CT_SPLINE_COEFFICIENTS)
        return CT_CUBIC_TAPS;
    for (int64_t j = 0; sampling->method != CT_NEAREST && j < sampling->out_size; j++) {
        double position = bounded_position(sampling, j);
        if (position != floor(position))
            return sampling->method == CT_LINEAR ? 1 : CT_CUBIC_TAPS;
    }
    return 0;
}

/* response[d] is what a voxel adds to the spline coefficient d voxels away. */
static void cubic_weights(const double *response, ct_interpolation method, double fraction,
                          float *weights) {
    double spline[4] = {0, 1, 0, 0};
    if (method == CT_CUBIC)
        ct_spline_weights(fraction, spline);
    bool is_on_voxel = method == CT_CUBIC && fraction == 0;
    for (int k = 0; k < CT_CUBIC_TAPS; k++) {
        double weight = 0;
        for (int c = 0; c < 4 && !is_on_voxel; c++)
            weight += spline[c] * response[abs(k - TAPS_BEFORE - (c - 1))];
        weights[k] = (float)weight;
    }
}

static size_t table_bytes(int64_t out_size, int count) {
    return out_size * (count * sizeof(float) + 2 * sizeof(int32_t));
}

ctpipe_status ct_sampling_taps(ct_exec *exec, const ct_sampling *sampling, ct_taps *taps) {
    int count = count_taps(sampling);
    int64_t size = sampling->out_size;
    float *weights = ct_host_scratch(exec, table_bytes(size, count));
    if (!weights)
        return ct_failure(exec->error);
    int32_t *nearest = (int32_t *)(weights + size * count), *first = nearest + size;
    *taps = (ct_taps){count, count == 0 && size == sampling->in_size, nearest, first, weights};

    double response[RESPONSE_LENGTH] = {SQRT_3};
    for (int d = 1; d < RESPONSE_LENGTH; d++)
        response[d] = response[d - 1] * (SQRT_3 - 2);

    for (int64_t j = 0; j < size; j++) {
        double position = bounded_position(sampling, j), fraction = position - floor(position);
        int32_t below = (int32_t)floor(position);
        bool is_nearer_above = fraction >= 0.5;
        if (count == 0) {
            nearest[j] = first[j] = nearest_voxel(sampling, j);
            taps->is_identity &= nearest[j] == j;
            continue;
        }
        nearest[j] = below + is_nearer_above;
        if (count == 1) {
            first[j] = below + !is_nearer_above;
            weights[j] = (float)(is_nearer_above ? 1 - fraction : fraction);
        } else {
            first[j] = below - TAPS_BEFORE;
            cubic_weights(response, sampling->method, fraction, weights + j * count);
        }
    }
    return CTPIPE_OK;
}

ctpipe_status ct_taps_send(ct_exec *exec, int64_t out_size, ct_taps *taps) {
    taps->weights = ct_table(exec, taps->weights, table_bytes(out_size, taps->count));
    if (!taps->weights)
        return ct_failure(exec->error);
    taps->nearest = (const int32_t *)(taps->weights + out_size * taps->count);
    taps->first = taps->nearest + out_size;
    return CTPIPE_OK;
}
