/* One loop body, compiled for each vector width and picked at run time. */
#ifndef CT_CORE_EXEC_SIMD_H
#define CT_CORE_EXEC_SIMD_H

#include "core/exec/pool.h"

typedef enum ct_simd { CT_SIMD_PLAIN, CT_SIMD_AVX2, CT_SIMD_AVX512, CT_SIMD_COUNT } ct_simd;

/* The widest this processor runs. AVX2 includes FMA and BMI2; AVX-512 is F, BW, CD, DQ and VL. */
ct_simd ct_simd_best(void);
/* Whether a moment of AVX-512 slows the clock, and so the scalar work that follows it. */
bool ct_avx512_slows_clock(void);

#if defined(__x86_64__)
#define CT_TARGET_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt")))
#define CT_TARGET_AVX512                                                                           \
    __attribute__((target("avx2,fma,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,"     \
                          "avx512vl")))
#else
#define CT_TARGET_AVX2
#define CT_TARGET_AVX512
#endif

/* For the helpers of a vectorised body, which must be inlined to share its width. */
#define CT_INLINE static inline __attribute__((always_inline))

/* Before a loop in which no iteration touches what another writes. It spares gcc the overlap
 * checks, which fail for work in place. */
#ifdef __clang__
#define CT_INDEPENDENT
#else
#define CT_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define CT_UNWRAP(...) __VA_ARGS__

/* Defines `name`, a table of functions indexed by ct_simd, from the body that follows:
 *     CT_VECTORISED(negate, (float *v, int n), (v, n)) { ... }      negate[simd](v, n);
 * In the body, the constant `compiled_for` is the width. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define CT_VECTORISED(name, parameters, arguments)                                                 \
    CT_INLINE void name##_body(ct_simd compiled_for, CT_UNWRAP parameters);                        \
    static void name##_plain parameters {                                                          \
        name##_body(CT_SIMD_PLAIN, CT_UNWRAP arguments);                                           \
    }                                                                                              \
    CT_TARGET_AVX2 static void name##_avx2 parameters {                                            \
        name##_body(CT_SIMD_AVX2, CT_UNWRAP arguments);                                            \
    }                                                                                              \
    CT_TARGET_AVX512 static void name##_avx512 parameters {                                        \
        name##_body(CT_SIMD_AVX512, CT_UNWRAP arguments);                                          \
    }                                                                                              \
    static void(*const name[CT_SIMD_COUNT])                                                        \
        parameters = {name##_plain, name##_avx2, name##_avx512};                                   \
    CT_INLINE void name##_body(ct_simd compiled_for, CT_UNWRAP parameters)
// NOLINTEND(bugprone-macro-parentheses)

/* A vectorised ct_range_function: ct_parallel(exec, count, grain, name[exec->simd], context). */
#define CT_TASK(name)                                                                              \
    CT_VECTORISED(name, (void *context, int64_t begin, int64_t end, int thread),                   \
                  (context, begin, end, thread))

#endif
