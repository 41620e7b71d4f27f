/* A multiply-add that rounds once, at every vector width. */
#ifndef CT_KERNELS_FILTER_FUSED_H
#define CT_KERNELS_FILTER_FUSED_H

#include "core/exec/simd.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* fmaf. Plain x86-64 has no such instruction and the C library's stand-in is very slow. A double
 * holds the product exactly, and rounding its sum a second time can go astray only from halfway
 * between two floats, or among the subnormal ones. */
CT_INLINE float ct_fused(ct_simd simd, float a, float b, float c) {
#ifndef FP_FAST_FMAF
    if (simd == CT_SIMD_PLAIN) {
        const uint64_t half_unit = (uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
        double sum = (double)a * b + c;
        uint64_t bits;
        memcpy(&bits, &sum, sizeof bits);
        if (bits % (2 * half_unit) != half_unit && (fabs(sum) >= FLT_MIN || sum == 0))
            return (float)sum;
    }
#endif
    return fmaf(a, b, c);
}

#endif
