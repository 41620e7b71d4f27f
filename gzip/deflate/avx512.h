/* The host encoder's steps for AVX-512: sixteen words at a time, with no branch between them. */
#ifndef CT_GZIP_DEFLATE_AVX512_H
#define CT_GZIP_DEFLATE_AVX512_H

#include "gzip/deflate/host.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define CT_VECTOR_STEP CT_TARGET_AVX512 CT_INLINE

CT_VECTOR_STEP __m512i ct_all(int value) {
    return _mm512_set1_epi32(value);
}

CT_VECTOR_STEP __m512i ct_word_offsets(void) {
    return _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
}

/* Pairs eight 32-bit vector lanes of `low` with the same eight of `high`, as the halves of 64-bit
 * lanes. `half` is 0 for the first eight and 1 for the last. */
CT_VECTOR_STEP __m512i ct_widen(__m512i low, __m512i high, int half) {
    __m512i pairs = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_epi32(low, _mm512_add_epi32(pairs, ct_all(8 * half)), high);
}

CT_TARGET_AVX512 void ct_deflate_parse_avx512(ct_deflater *chunk);
CT_TARGET_AVX512 void ct_deflate_encode_avx512(const ct_deflater *chunk, ct_bit_writer *writer);

#endif
#endif
