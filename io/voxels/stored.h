/* Voxels as files store them: number types, byte order and scaling. */
#ifndef CT_IO_VOXELS_STORED_H
#define CT_IO_VOXELS_STORED_H

#include "core/exec/simd.h"

typedef enum ct_stored_type {
    CT_STORED_UINT8,
    CT_STORED_INT8,
    CT_STORED_UINT16,
    CT_STORED_INT16,
    CT_STORED_UINT32,
    CT_STORED_INT32,
    CT_STORED_UINT64,
    CT_STORED_INT64,
    CT_STORED_FLOAT16,
    CT_STORED_FLOAT32,
    CT_STORED_FLOAT64,
    CT_STORED_RGB24,
    CT_STORED_RGBA32
} ct_stored_type;

#define CT_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

/* A voxel's real value is stored * slope + intercept. Both are finite; 1 and 0 when unscaled. */
typedef struct ct_encoding {
    ct_stored_type type;
    bool swapped; /* the byte order is not this machine's */
    double slope, intercept;
} ct_encoding;

typedef struct ct_stored_traits {
    const char *name;
    size_t size;
    ctpipe_type working; /* the working type with the same bits, or CTPIPE_ABSENT */
    bool is_integer;
    double min, max; /* of an integer type */
} ct_stored_traits;

const ct_stored_traits *ct_stored_traits_of(ct_stored_type type);
ct_stored_type ct_stored_type_of(ctpipe_type working);
/* Copies voxels into this machine's byte order. Neither side needs alignment; they may be one. */
void ct_stored_copy(ct_simd simd, const ct_encoding *encoding, const void *stored, int64_t count,
                    void *native);
/* The real values of voxels of a numeric type, which need no alignment. */
void ct_stored_decode(ct_simd simd, const ct_encoding *encoding, const void *stored, int64_t count,
                      double *values);

#endif
