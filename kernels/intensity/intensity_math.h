/* The voxel-wise formulas. Float arithmetic is float32 throughout, as NumPy's is on a float32
 * array. */
#ifndef CT_KERNELS_INTENSITY_INTENSITY_MATH_H
#define CT_KERNELS_INTENSITY_INTENSITY_MATH_H

#include "core/volume/voxel.h"

typedef enum ct_intensity_op {
    CT_DIVIDE,         /* (v - origin) / divisor */
    CT_DIVIDE_NONZERO, /* the same, but 0 stays */
    CT_RESCALE,        /* v * scale + offset */
    CT_WINDOW,         /* ct_window(v, origin, divisor) * scale + offset */
    CT_RAMP,           /* the same for a window that starts at `origin` */
    CT_CONVERT, /* to the output type, half to even, and clamped to `low_key` and `high_key` */
    CT_GRAYSCALE,
} ct_intensity_op;

typedef struct ct_intensity {
    ct_intensity_op op;
    float origin, divisor, scale, offset;
    int32_t low_key, high_key;
} ct_intensity;

CT_SHARED float ct_clamp_share(float share) {
    share = share < 0.0f ? 0.0f : share;
    return share > 1.0f ? 1.0f : share;
}

/* From 0 to 1. */
CT_SHARED float ct_window(float value, float center, float width) {
    return ct_clamp_share((value - center) / width + 0.5f);
}

/* The operations whose result is float32 whatever came in. */
CT_SHARED float ct_intensity_float(ct_intensity_op op, const ct_intensity *with, float value) {
    if (op == CT_DIVIDE)
        return (value - with->origin) / with->divisor;
    if (op == CT_DIVIDE_NONZERO)
        return (value - (value == 0.0f ? 0.0f : with->origin)) / with->divisor;
    if (op == CT_RAMP)
        value = ct_clamp_share((value - with->origin) / with->divisor);
    if (op == CT_WINDOW)
        value = ct_window(value, with->origin, with->divisor);
    return value * with->scale + with->offset;
}

/* Saturates, as C's own conversion does not. */
CT_SHARED int32_t ct_round_to_int32(float value) {
    float low = value < -0x1p31f ? -0x1p31f : value;
    int32_t rounded = (int32_t)rintf(low > 0x1.fffffep30f ? 0x1.fffffep30f : low);
    return value >= 0x1p31f ? INT32_MAX : rounded;
}

/* CT_CONVERT, from a key of one type to a key of the other. */
CT_SHARED int32_t ct_intensity_key(const ct_intensity *with, int32_t key, ctpipe_type in_type,
                                   ctpipe_type out_type) {
    if (in_type == CTPIPE_FLOAT32 && out_type != CTPIPE_FLOAT32)
        key = ct_round_to_int32(ct_key_float(key));
    if (in_type != CTPIPE_FLOAT32 && out_type == CTPIPE_FLOAT32)
        key = ct_float_key((float)key);
    key = key < with->low_key ? with->low_key : key;
    return key > with->high_key ? with->high_key : key;
}

CT_SHARED uint8_t ct_gray(const uint8_t *rgb) {
    return (uint8_t)((299u * rgb[0] + 587u * rgb[1] + 114u * rgb[2]) / 1000u);
}

/* In the order of `combine`'s choices. */
typedef enum ct_combine_op {
    CT_ADD,
    CT_SUBTRACT,
    CT_MULTIPLY,
    CT_LESSER,
    CT_GREATER
} ct_combine_op;

CT_SHARED float ct_combined(ct_combine_op op, float a, float b) {
    switch (op) {
    case CT_ADD: return a + b;
    case CT_SUBTRACT: return a - b;
    case CT_MULTIPLY: return a * b;
    case CT_LESSER: return ct_float_key(a) < ct_float_key(b) ? a : b;
    default: return ct_float_key(a) > ct_float_key(b) ? a : b;
    }
}

#endif
