#include "core/exec/simd.h"

ct_simd ct_simd_best(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("fma"))
        return CT_SIMD_PLAIN;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
    return has_avx512 ? CT_SIMD_AVX512 : CT_SIMD_AVX2;
#else
    return CT_SIMD_PLAIN;
#endif
}

/* Skylake to Cooper Lake, which are those without VBMI. A Skylake Xeon loses a quarter. */
bool ct_avx512_slows_clock(void) {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512f") && !__builtin_cpu_supports("avx512vbmi");
#else
    return false;
#endif
}
