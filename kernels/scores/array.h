/* Arrays as networks leave them: a volume for each class, in any element type and any order. */
#ifndef CT_KERNELS_SCORES_ARRAY_H
#define CT_KERNELS_SCORES_ARRAY_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"

/* The first five are the numeric ctpipe_types, with their values. */
typedef enum ct_element {
    CT_ELEMENT_UINT8 = CTPIPE_UINT8,
    CT_ELEMENT_INT16 = CTPIPE_INT16,
    CT_ELEMENT_UINT16 = CTPIPE_UINT16,
    CT_ELEMENT_INT32 = CTPIPE_INT32,
    CT_ELEMENT_FLOAT32 = CTPIPE_FLOAT32,
    CT_ELEMENT_FLOAT16,
    CT_ELEMENT_BFLOAT16,
    CT_ELEMENT_FLOAT64,
    CT_ELEMENT_INT8,
    CT_ELEMENT_UINT32,
    CT_ELEMENT_INT64,
    CT_ELEMENT_UINT64
} ct_element;

/* Class c at voxel (x, y, z) is element c * class_stride + x * strides[0] + y * strides[1] +
 * z * strides[2] of `values`. A stride may be 0 or negative. */
typedef struct ct_array {
    const void *values;
    ct_element type;
    int64_t classes, size[3];
    int64_t class_stride, strides[3];
} ct_array;

CT_SHARED float ct_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Free of branches, and of arithmetic on subnormal floats, which is slow. */
CT_SHARED float ct_float16_value(uint16_t half) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    int32_t magnitude = half & 0x7fff;
    uint32_t normal = ((uint32_t)magnitude << 13) + ((magnitude >= 0x7c00 ? 224U : 112U) << 23);
    float small = (float)magnitude * 0x1p-24F;
    uint32_t subnormal, is_subnormal = -(uint32_t)(magnitude < 0x400);
    memcpy(&subnormal, &small, sizeof subnormal);
    return ct_bits_float((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                         (uint32_t)(half & 0x8000) << 16);
#endif
}

/* Of a float16 or a bfloat16. */
CT_SHARED float ct_half_value(uint16_t half, ct_element type) {
    return type == CT_ELEMENT_FLOAT16 ? ct_float16_value(half)
                                      : ct_bits_float((uint32_t)half << 16);
}

CT_SHARED bool ct_element_is_half(ct_element type) {
    return type == CT_ELEMENT_FLOAT16 || type == CT_ELEMENT_BFLOAT16;
}

CT_SHARED double ct_element_double(const void *values, ct_element type, int64_t index) {
    switch (type) {
    case CT_ELEMENT_FLOAT16:
    case CT_ELEMENT_BFLOAT16: return ct_half_value(((const uint16_t *)values)[index], type);
    case CT_ELEMENT_FLOAT64: return ((const double *)values)[index];
    case CT_ELEMENT_INT8: return ((const int8_t *)values)[index];
    case CT_ELEMENT_UINT32: return ((const uint32_t *)values)[index];
    case CT_ELEMENT_INT64: return (double)((const int64_t *)values)[index];
    case CT_ELEMENT_UINT64: return (double)((const uint64_t *)values)[index];
    default: return ct_load_double(values, (ctpipe_type)type, index);
    }
}

CT_SHARED float ct_element_float(const void *values, ct_element type, int64_t index) {
    return ct_element_is_half(type)     ? ct_half_value(((const uint16_t *)values)[index], type)
           : type == CT_ELEMENT_FLOAT32 ? ((const float *)values)[index]
                                        : (float)ct_element_double(values, type, index);
}

/* Runs the statement with `name` set to `type`: a constant for the three usual types of scores. */
// NOLINTBEGIN(bugprone-macro-parentheses): a name cannot take them
#define CT_BY_ELEMENT(type, name, ...)                                                             \
    switch (type) {                                                                                \
        CT_ELEMENT_CASE(case CT_ELEMENT_FLOAT16, CT_ELEMENT_FLOAT16, name, __VA_ARGS__)            \
        CT_ELEMENT_CASE(case CT_ELEMENT_BFLOAT16, CT_ELEMENT_BFLOAT16, name, __VA_ARGS__)          \
        CT_ELEMENT_CASE(case CT_ELEMENT_FLOAT32, CT_ELEMENT_FLOAT32, name, __VA_ARGS__)            \
        CT_ELEMENT_CASE(default, type, name, __VA_ARGS__)                                          \
    }
#define CT_ELEMENT_CASE(label, value, name, ...)                                                   \
    label : {                                                                                      \
        const ct_element name = value;                                                             \
        __VA_ARGS__;                                                                               \
    } break;
// NOLINTEND(bugprone-macro-parentheses)

size_t ct_element_size(ct_element type);
/* Packed, with x fastest and the class slowest. */
ct_array ct_array_packed(const void *values, ct_element type, int64_t classes,
                         const int64_t size[3]);
/* Whether each class is packed with x fastest. */
bool ct_array_is_packed(const ct_array *array);

/* What ct_array_copy came across. */
typedef struct ct_oddities {
    int32_t has_fraction; /* a value that is not whole */
    int32_t has_excess;   /* one that is not finite or is beyond the type's range */
} ct_oddities;

/* Copies the first class into `out`, which has its size and any numeric type. */
ctpipe_status ct_array_copy(ct_exec *exec, const ct_array *array, const ctpipe_volume *out,
                            ct_oddities *found);

typedef struct ct_array_copy_job {
    ct_array array;
    ctpipe_volume out;
    double low, high; /* of the output's type */
} ct_array_copy_job;

CT_SHARED void ct_array_copy_voxel(const ct_array_copy_job *job, int64_t x, int64_t y, int64_t z,
                                   ct_oddities *found) {
    const ct_array *in = &job->array;
    double value = ct_element_double(in->values, in->type,
                                     x * in->strides[0] + y * in->strides[1] + z * in->strides[2]);
    if (!(value >= job->low && value <= job->high)) {
        found->has_excess = 1;
        value = 0;
    }
    if (fabs(value) < INT32_MAX && value != (int32_t)value)
        found->has_fraction = 1;
    ct_store_key(job->out.voxels, job->out.type, (z * in->size[1] + y) * in->size[0] + x,
                 job->out.type == CTPIPE_FLOAT32 ? ct_float_key((float)value) : (int32_t)value);
}

/* `found` is cleared device memory. */
ctpipe_status ct_array_copy_cuda(ct_exec *exec, const ct_array_copy_job *job, ct_oddities *found);

#endif
