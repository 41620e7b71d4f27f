/* What is added up for each label, in arithmetic that C and CUDA both compile. Every sum is of
 * integers, so no order of the voxels changes it. */
#ifndef CT_KERNELS_LABELS_LABEL_SUMS_H
#define CT_KERNELS_LABELS_LABEL_SUMS_H

#include "core/volume/voxel.h"

/* ---- From a label to its place in the list of them ---- */

typedef struct ct_label_slot {
    int32_t label, place; /* the label 0 marks a free slot */
} ct_label_slot;

/* A hash table of 2^bits slots, at most a quarter of them taken. */
typedef struct ct_label_index {
    const ct_label_slot *slots;
    int bits;
} ct_label_index;

/* The slot that has the label, or else the free one where it belongs. */
CT_SHARED uint32_t ct_label_slot_of(ct_label_index index, int32_t label) {
    const uint32_t golden_ratio = 0x9e3779b9U;
    uint32_t at = (uint32_t)label * golden_ratio >> (32 - index.bits);
    while (index.slots[at].label != label && index.slots[at].label != 0)
        at = (at + 1) & ((1U << index.bits) - 1);
    return at;
}

CT_SHARED int32_t ct_label_place(ct_label_index index, int32_t label) {
    return index.slots[ct_label_slot_of(index, label)].place;
}

/* ---- Size and position ---- */

typedef struct ct_label_shape {
    int64_t voxels;
    int64_t index_sums[3];
    int64_t edge_contacts; /* above 0 if a voxel lies on one of the volume's six faces */
} ct_label_shape;

/* Of the voxels from `x` up to `end` in one row. */
CT_SHARED ct_label_shape ct_stretch_shape(const int64_t size[3], int64_t x, int64_t end, int64_t y,
                                          int64_t z) {
    int64_t n = end - x;
    bool touches =
        x == 0 || y == 0 || z == 0 || end == size[0] || y == size[1] - 1 || z == size[2] - 1;
    ct_label_shape shape = {n, {(x + end - 1) * n / 2, y * n, z * n}, touches};
    return shape;
}

CT_SHARED void ct_add_shape(ct_label_shape *total, const ct_label_shape *part) {
    total->voxels += part->voxels;
    for (int axis = 0; axis < 3; axis++)
        total->index_sums[axis] += part->index_sums[axis];
    total->edge_contacts += part->edge_contacts;
}

/* ---- Intensity ---- */

/* A sum in fixed point. A power of two scales the terms to below 2^29, and each is split into its
 * whole part and 29 bits of fraction. That keeps 58 bits of the largest term, more than a double
 * has, and leaves room to add up the 2^34 voxels that a volume may hold. */
typedef struct ct_fixed_sum {
    int64_t wholes, fractions;
} ct_fixed_sum;

enum { CT_FIXED_BITS = 29 };

CT_SHARED double ct_fixed_scale(double largest_term) {
    int exponent;
    (void)frexp(largest_term, &exponent);
    return ldexp(1.0, CT_FIXED_BITS - exponent);
}

CT_SHARED void ct_fixed_add(ct_fixed_sum *sum, double term, double scale, int64_t times) {
    double scaled = term * scale;
    int32_t whole = (int32_t)scaled;
    sum->wholes += times * whole;
    sum->fractions += times * (int32_t)((scaled - whole) * (1 << CT_FIXED_BITS));
}

CT_SHARED double ct_fixed_mean(ct_fixed_sum sum, double scale, int64_t count) {
    double total = (double)sum.wholes + (double)sum.fractions / (1 << CT_FIXED_BITS);
    return total / (double)count / scale;
}

/* What a back end finds for one label, in this order, since each sum is scaled by what came before
 * it. The keys are those of ct_load_key. */
typedef struct ct_label_tally {
    int64_t count;
    int32_t min_key, max_key;
    ct_fixed_sum values;    /* of the terms that ct_value_terms describes */
    ct_fixed_sum squares;   /* and ct_square_terms */
    int32_t middle_keys[2]; /* at the ranks (count - 1) / 2 and count / 2 */
} ct_label_tally;

typedef struct ct_terms {
    double scale, mean;
} ct_terms;

CT_SHARED double ct_term(double value, double mean, bool squared) {
    return squared ? (value - mean) * (value - mean) : value;
}

CT_SHARED ct_terms ct_value_terms(const ct_label_tally *tally, ctpipe_type type) {
    double min = ct_key_value(tally->min_key, type), max = ct_key_value(tally->max_key, type);
    ct_terms terms = {ct_fixed_scale(fmax(fabs(min), fabs(max))), 0};
    return terms;
}

CT_SHARED ct_terms ct_square_terms(const ct_label_tally *tally, ctpipe_type type) {
    double min = ct_key_value(tally->min_key, type), max = ct_key_value(tally->max_key, type);
    double mean = ct_fixed_mean(tally->values, ct_value_terms(tally, type).scale, tally->count);
    /* Rounding may not take it outside the values: a constant label has a std of exactly 0. */
    mean = mean < min ? min : mean > max ? max : mean;
    ct_terms terms = {ct_fixed_scale(fmax(ct_term(min, mean, true), ct_term(max, mean, true))),
                      mean};
    return terms;
}

#endif
