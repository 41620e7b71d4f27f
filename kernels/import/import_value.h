/* What becomes of single values of another library's array, in arithmetic that C and CUDA both
 * compile. */
#ifndef CT_KERNELS_IMPORT_IMPORT_VALUE_H
#define CT_KERNELS_IMPORT_IMPORT_VALUE_H

#include "kernels/scores/array.h"

#include <float.h>

/* Labels that went through a float or a slope are this close to whole; blended ones are not. */
#define CT_LABEL_TOLERANCE 0.01

typedef struct ct_import_rule {
    bool as_labels;
    bool replaces_non_finite; /* otherwise they stay, and labels refuse them */
    double non_finite;
} ct_import_rule;

typedef struct ct_survey {
    int64_t first_refused; /* its index in packed order, or INT64_MAX */
    int64_t not_whole;     /* values that int32 does not hold */
    int64_t replaced;      /* NaN and infinity */
    int64_t rounded;       /* values that float32 does not hold */
    int32_t min, max;      /* of 0 and the whole values */
} ct_survey;

#define CT_EMPTY_SURVEY                                                                            \
    { INT64_MAX, 0, 0, 0, 0, 0 }

/* Rows run along x, and are counted through y, z and the classes. */
CT_SHARED int64_t ct_array_rows(const ct_array *in) {
    return in->size[1] * in->size[2] * in->classes;
}

CT_SHARED int64_t ct_array_row_start(const ct_array *in, int64_t row) {
    int64_t slice = row / in->size[1];
    return row % in->size[1] * in->strides[1] + slice % in->size[2] * in->strides[2] +
           slice / in->size[2] * in->class_stride;
}

CT_SHARED void ct_element_copy(const void *first, int width, int64_t at, void *out, int64_t index) {
    if (width == 1)
        ((uint8_t *)out)[index] = ((const uint8_t *)first)[at];
    else if (width == 2)
        ((uint16_t *)out)[index] = ((const uint16_t *)first)[at];
    else
        ((uint32_t *)out)[index] = ((const uint32_t *)first)[at];
}

CT_SHARED bool ct_element_is_finite(double value) {
    return fabs(value) <= DBL_MAX;
}

/* What a value becomes. A label that is not whole is left for the survey to refuse. */
CT_SHARED double ct_element_mend(ct_import_rule rule, double value) {
    double kept =
        (rule.replaces_non_finite & !ct_element_is_finite(value)) ? rule.non_finite : value;
    double label = rint(kept);
    return (rule.as_labels & (fabs(label - kept) <= CT_LABEL_TOLERANCE)) ? label : kept;
}

/* 0 for a value that int32 does not hold, since casting that is undefined. */
CT_SHARED int32_t ct_element_whole(double value) {
    return (int32_t)(((value >= INT32_MIN) & (value <= INT32_MAX)) ? value : 0);
}

CT_SHARED void ct_survey_add(ct_survey *survey, ct_import_rule rule, double given, int64_t index) {
    double value = ct_element_mend(rule, given);
    int32_t whole = ct_element_whole(value);
    bool is_finite = ct_element_is_finite(value), is_whole = whole == value;
    bool is_refused = (rule.as_labels & !is_whole) | (is_finite & (fabs(value) > FLT_MAX));
    int64_t refused = is_refused ? index : INT64_MAX;
    survey->first_refused = refused < survey->first_refused ? refused : survey->first_refused;
    survey->not_whole += !is_whole;
    survey->replaced += rule.replaces_non_finite & !ct_element_is_finite(given);
    survey->rounded += is_finite & ((float)value != value);
    survey->min = whole < survey->min ? whole : survey->min;
    survey->max = whole > survey->max ? whole : survey->max;
}

CT_SHARED void ct_survey_merge(ct_survey *survey, const ct_survey *part) {
    if (part->first_refused < survey->first_refused)
        survey->first_refused = part->first_refused;
    survey->not_whole += part->not_whole;
    survey->replaced += part->replaced;
    survey->rounded += part->rounded;
    survey->min = part->min < survey->min ? part->min : survey->min;
    survey->max = part->max > survey->max ? part->max : survey->max;
}

/* Processors differ in which NaN a conversion gives, so every NaN is stored as the same one. */
CT_SHARED void ct_element_store(ct_import_rule rule, double given, ctpipe_type type, void *out,
                                int64_t index) {
    double value = ct_element_mend(rule, given);
    if (type == CTPIPE_FLOAT32)
        ((float *)out)[index] = value == value ? (float)value : ct_bits_float(0x7fc00000);
    else
        ct_store_key(out, type, index, ct_element_whole(value));
}

#endif
