/* Single voxels, in arithmetic that C and CUDA both compile to the same bits. */
#ifndef CT_CORE_VOLUME_VOXEL_H
#define CT_CORE_VOLUME_VOXEL_H

#include <ctpipe/types.h>
#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#define CT_SHARED static __host__ __device__ __forceinline__
#else
#define CT_SHARED static inline __attribute__((always_inline))
#endif

CT_SHARED size_t ct_type_size(ctpipe_type type) {
    return type == CTPIPE_ABSENT                           ? 0
           : type == CTPIPE_UINT8                          ? 1
           : type == CTPIPE_INT16 || type == CTPIPE_UINT16 ? 2
           : type == CTPIPE_RGB24                          ? 3
                                                           : 4;
}

CT_SHARED int64_t ct_divide_up(int64_t count, int64_t divisor) {
    return (count + divisor - 1) / divisor;
}

/* Outside the volume the edge voxel repeats. */
CT_SHARED int64_t ct_clamp_index(int64_t index, int64_t size) {
    return index < 0 ? 0 : index >= size ? size - 1 : index;
}

/* An integer that orders as the float does, with -0 below +0 and NaNs beyond the infinities. */
CT_SHARED int32_t ct_float_key(float value) {
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ ((bits >> 31) & INT32_MAX);
}

CT_SHARED float ct_key_float(int32_t key) {
    int32_t bits = key ^ ((key >> 31) & INT32_MAX);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The loads and stores below cost nothing extra where `type` is a constant: see CT_BY_TYPE. */

/* An integer voxel's value, or a float voxel's ct_float_key. */
CT_SHARED int32_t ct_load_key(const void *voxels, ctpipe_type type, int64_t index) {
    switch (type) {
    case CTPIPE_UINT8: return ((const uint8_t *)voxels)[index];
    case CTPIPE_INT16: return ((const int16_t *)voxels)[index];
    case CTPIPE_UINT16: return ((const uint16_t *)voxels)[index];
    case CTPIPE_INT32: return ((const int32_t *)voxels)[index];
    default: return ct_float_key(((const float *)voxels)[index]);
    }
}

CT_SHARED void ct_store_key(void *voxels, ctpipe_type type, int64_t index, int32_t key) {
    switch (type) {
    case CTPIPE_UINT8: ((uint8_t *)voxels)[index] = (uint8_t)key; break;
    case CTPIPE_INT16: ((int16_t *)voxels)[index] = (int16_t)key; break;
    case CTPIPE_UINT16: ((uint16_t *)voxels)[index] = (uint16_t)key; break;
    case CTPIPE_INT32: ((int32_t *)voxels)[index] = key; break;
    default: ((float *)voxels)[index] = ct_key_float(key); break;
    }
}

CT_SHARED double ct_key_value(int32_t key, ctpipe_type type) {
    return type == CTPIPE_FLOAT32 ? (double)ct_key_float(key) : (double)key;
}

CT_SHARED float ct_load_float(const void *voxels, ctpipe_type type, int64_t index) {
    return type == CTPIPE_FLOAT32 ? ((const float *)voxels)[index]
                                  : (float)ct_load_key(voxels, type, index);
}

/* Exact for every type. */
CT_SHARED double ct_load_double(const void *voxels, ctpipe_type type, int64_t index) {
    return type == CTPIPE_FLOAT32 ? (double)((const float *)voxels)[index]
                                  : (double)ct_load_key(voxels, type, index);
}

/* Runs the statement with the constant `name` set to `type`, one of the five numeric types. */
#define CT_BY_TYPE(type, name, ...)                                                                \
    switch (type) {                                                                                \
        CT_TYPE_CASE(case CTPIPE_UINT8, CTPIPE_UINT8, name, __VA_ARGS__)                           \
        CT_TYPE_CASE(case CTPIPE_INT16, CTPIPE_INT16, name, __VA_ARGS__)                           \
        CT_TYPE_CASE(case CTPIPE_UINT16, CTPIPE_UINT16, name, __VA_ARGS__)                         \
        CT_TYPE_CASE(case CTPIPE_INT32, CTPIPE_INT32, name, __VA_ARGS__)                           \
        CT_TYPE_CASE(default, CTPIPE_FLOAT32, name, __VA_ARGS__)                                   \
    }
// NOLINTBEGIN(bugprone-macro-parentheses): a label and a name cannot take them
#define CT_TYPE_CASE(label, constant, name, ...)                                                   \
    label : {                                                                                      \
        const ctpipe_type name = constant;                                                         \
        __VA_ARGS__;                                                                               \
    } break;
// NOLINTEND(bugprone-macro-parentheses)

#endif
