#include "io/voxels/stored.h"

#include "core/volume/voxel.h"

static const ct_stored_traits TRAITS[] = {
    [CT_STORED_UINT8] = {"uint8", 1, CTPIPE_UINT8, true, 0, UINT8_MAX},
    [CT_STORED_INT8] = {"int8", 1, CTPIPE_ABSENT, true, INT8_MIN, INT8_MAX},
    [CT_STORED_UINT16] = {"uint16", 2, CTPIPE_UINT16, true, 0, UINT16_MAX},
    [CT_STORED_INT16] = {"int16", 2, CTPIPE_INT16, true, INT16_MIN, INT16_MAX},
    [CT_STORED_UINT32] = {"uint32", 4, CTPIPE_ABSENT, true, 0, UINT32_MAX},
    [CT_STORED_INT32] = {"int32", 4, CTPIPE_INT32, true, INT32_MIN, INT32_MAX},
    [CT_STORED_UINT64] = {"uint64", 8, CTPIPE_ABSENT, true, 0, 0x1p64},
    [CT_STORED_INT64] = {"int64", 8, CTPIPE_ABSENT, true, -0x1p63, 0x1p63},
    [CT_STORED_FLOAT16] = {"float16", 2, CTPIPE_ABSENT, false, 0, 0},
    [CT_STORED_FLOAT32] = {"float32", 4, CTPIPE_FLOAT32, false, 0, 0},
    [CT_STORED_FLOAT64] = {"float64", 8, CTPIPE_ABSENT, false, 0, 0},
    [CT_STORED_RGB24] = {"rgb24", 3, CTPIPE_RGB24, false, 0, 0},
    [CT_STORED_RGBA32] = {"rgba32", 4, CTPIPE_RGBA32, false, 0, 0},
};

const ct_stored_traits *ct_stored_traits_of(ct_stored_type type) {
    return &TRAITS[type];
}

ct_stored_type ct_stored_type_of(ctpipe_type working) {
    ct_stored_type type = CT_STORED_UINT8;
    while (type < CT_STORED_RGBA32 && TRAITS[type].working != working)
        type++;
    return type;
}

#define LOADER(bits)                                                                               \
    CT_INLINE uint##bits##_t load##bits(const uint8_t *bytes, int64_t index, bool swapped) {       \
        uint##bits##_t word;                                                                       \
        memcpy(&word, bytes + index * (int64_t)sizeof word, sizeof word);                          \
        return swapped ? __builtin_bswap##bits(word) : word;                                       \
    }
LOADER(16)
LOADER(32)
LOADER(64)

#define SWAP_ALL(bits)                                                                             \
    for (int64_t i = 0; i < count; i++) {                                                          \
        uint##bits##_t word = load##bits(bytes, i, true);                                          \
        memcpy(bytes + i * (int64_t)sizeof word, &word, sizeof word);                              \
    }

CT_VECTORISED(swap, (uint8_t * bytes, size_t size, int64_t count), (bytes, size, count)) {
    if (size == 2) {
        SWAP_ALL(16)
    } else if (size == 4) {
        SWAP_ALL(32)
    } else if (size == 8) {
        SWAP_ALL(64)
    }
}

void ct_stored_copy(ct_simd simd, const ct_encoding *encoding, const void *stored, int64_t count,
                    void *native) {
    size_t size = TRAITS[encoding->type].size;
    if (native != stored)
        memcpy(native, stored, (size_t)count * size);
    if (encoding->swapped && encoding->type != CT_STORED_RGBA32)
        swap[simd](native, size, count);
}

CT_INLINE double half_value(uint16_t bits) {
    int exponent = (bits >> 10) & 31, fraction = bits & 1023;
    double magnitude = exponent == 0   ? fraction * 0x1p-24
                       : exponent < 31 ? (fraction + 1024) * 0x1p-25 * (1 << exponent)
                       : fraction == 0 ? INFINITY
                                       : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

CT_INLINE double single_value(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

CT_INLINE double double_value(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define EACH(value)                                                                                \
    for (int64_t i = 0; i < count; i++)                                                            \
    values[i] = (double)(value)

CT_INLINE void load_all(ct_stored_type type, bool swapped, const uint8_t *restrict bytes,
                        int64_t count, double *restrict values) {
    switch (type) {
    case CT_STORED_INT8: EACH((int8_t)bytes[i]); break;
    case CT_STORED_UINT16: EACH(load16(bytes, i, swapped)); break;
    case CT_STORED_INT16: EACH((int16_t)load16(bytes, i, swapped)); break;
    case CT_STORED_UINT32: EACH(load32(bytes, i, swapped)); break;
    case CT_STORED_INT32: EACH((int32_t)load32(bytes, i, swapped)); break;
    case CT_STORED_UINT64: EACH(load64(bytes, i, swapped)); break;
    case CT_STORED_INT64: EACH((int64_t)load64(bytes, i, swapped)); break;
    case CT_STORED_FLOAT16: EACH(half_value(load16(bytes, i, swapped))); break;
    case CT_STORED_FLOAT32: EACH(single_value(load32(bytes, i, swapped))); break;
    case CT_STORED_FLOAT64: EACH(double_value(load64(bytes, i, swapped))); break;
    default: EACH(bytes[i]); break;
    }
}

CT_VECTORISED(decode, (ct_encoding encoding, const uint8_t *bytes, int64_t count, double *values),
              (encoding, bytes, count, values)) {
    if (encoding.swapped)
        load_all(encoding.type, true, bytes, count, values);
    else
        load_all(encoding.type, false, bytes, count, values);
    if (encoding.slope != 1 || encoding.intercept != 0)
        EACH(values[i] * encoding.slope + encoding.intercept);
}

void ct_stored_decode(ct_simd simd, const ct_encoding *encoding, const void *stored, int64_t count,
                      double *values) {
    decode[simd](*encoding, stored, count, values);
}
