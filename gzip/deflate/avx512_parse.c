/* From words to distances and tokens. */
#include "gzip/deflate/avx512.h"
#include "gzip/deflate/parse.h"

#if defined(__x86_64__)

CT_VECTOR_STEP uint64_t join_masks(const __mmask16 masks[4]) {
    return _mm512_kunpackd(_mm512_kunpackw(masks[3], masks[2]),
                           _mm512_kunpackw(masks[1], masks[0]));
}

CT_TARGET_AVX512 static inline uint64_t find_repeats(const uint8_t *group, size_t distance) {
    __mmask16 same[4];
    for (int i = 0; i < 4; i++)
        same[i] = _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(group + 64 * i),
                                          _mm512_loadu_si512(group + 64 * i - distance));
    return join_masks(same);
}

/* With whole addresses, a word takes four instructions to exchange. */
typedef struct entries {
    _Alignas(64) uint64_t of[CT_GROUP_WORDS];
    uint64_t *slots[CT_GROUP_WORDS];
} entries;

CT_VECTOR_STEP void make_entries(uint64_t *last_seen, const uint8_t *group, size_t offset,
                                 entries *made) {
    __m512i places = _mm512_add_epi32(ct_word_offsets(), ct_all(CT_FIRST_PLACE + (int)offset));
    for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
        __m512i words = _mm512_loadu_si512(group + 4 * word);
        __m512i hashes = _mm512_mullo_epi32(words ^ _mm512_srli_epi32(words, CT_HASH_FOLD),
                                            ct_all((int)CT_HASH_FACTOR));
        for (int half = 0; half < 2; half++) {
            __m512i eight = ct_widen(places, hashes, half);
            __m512i slots = _mm512_slli_epi64(_mm512_srli_epi64(eight, 64 - CT_HOST_HASH_BITS), 3);
            _mm512_store_si512(made->of + word + 8 * half, eight);
            _mm512_store_si512(made->slots + word + 8 * half,
                               _mm512_add_epi64(slots, _mm512_set1_epi64((intptr_t)last_seen)));
        }
        places = _mm512_add_epi32(places, ct_all(64));
    }
    /* The table is now reached by other pointers. And loads beat picking lanes out of vectors. */
    __asm__("" : : "r"(made), "r"(last_seen) : "memory");
}

/* Enters eight words, and returns how each entry differs from the one it replaces. A gather would
 * miss what the same eight have just entered. */
CT_VECTOR_STEP __m512i exchange_eight(const entries *made, int first) {
    __m512i earlier = ct_all(0);
#pragma GCC unroll 8
    for (int lane = 0; lane < 8; lane++) {
        uint64_t *slot = made->slots[first + lane];
        __m128i entry = _mm_loadl_epi64((const void *)slot);
        earlier = lane == 0 ? _mm512_broadcastq_epi64(entry)
                            : _mm512_mask_broadcastq_epi64(earlier, (__mmask8)(1 << lane), entry);
        *slot = made->of[first + lane];
    }
    return _mm512_sub_epi64(_mm512_load_si512(made->of + first), earlier);
}

/* The low halves of the lanes of both. */
CT_VECTOR_STEP __m512i narrow(__m512i first, __m512i second) {
    return _mm512_permutex2var_epi32(first, _mm512_srli_epi32(ct_word_offsets(), 1), second);
}

CT_TARGET_AVX512 static inline int find_equal_words(uint64_t *last_seen, const uint8_t *group,
                                                    size_t offset, uint16_t *distances) {
    entries made;
    make_entries(last_seen, group, offset, &made);
    __m512i differences[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        differences[i] =
            _mm512_min_epu64(exchange_eight(&made, 8 * i), _mm512_set1_epi64(UINT16_MAX));
    int found = 0;
    for (int i = 0; i < 2; i++) {
        const __m512i *four = differences + 4 * i;
        __m512i packed = _mm512_packus_epi32(narrow(four[0], four[1]), narrow(four[2], four[3]));
        packed = _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
        __mmask32 near =
            _mm512_cmple_epu16_mask(packed, _mm512_set1_epi16((short)CT_DEFLATE_WINDOW));
        _mm512_store_si512(distances + 32 * i, _mm512_maskz_mov_epi16(near, packed));
        found += __builtin_popcount(near);
    }
    return found;
}

CT_TARGET_AVX512 static inline void enter_words(uint64_t *last_seen, const uint8_t *group,
                                                size_t offset) {
    entries made;
    make_entries(last_seen, group, offset, &made);
#pragma GCC unroll 64
    for (int word = 0; word < CT_GROUP_WORDS; word++)
        *made.slots[word] = made.of[word];
}

CT_TARGET_AVX512 static inline ct_group_tokens settle(uint16_t *distances, ct_repeats repeats,
                                                      ct_deflate_shape shape) {
    ct_group_tokens tokens = {0, 0};
    __m512i earlier = ct_all(0);
    for (int word = 0; word < CT_GROUP_WORDS; word += 32) {
        __m512i these = _mm512_load_si512(distances + word);
        these = _mm512_mask_set1_epi16(these, repeats.voxel >> word, (short)shape.voxel_bytes);
        these = _mm512_mask_set1_epi16(these, repeats.row >> word, (short)shape.row_bytes);
        _mm512_store_si512(distances + word, these);
        __m512i before = _mm512_alignr_epi8(these, _mm512_alignr_epi64(these, earlier, 6), 14);
        tokens.starts |= (uint64_t)_mm512_cmpneq_epi16_mask(these, before) << word;
        tokens.literals |= (uint64_t)_mm512_testn_epi16_mask(these, these) << word;
        earlier = these;
    }
    tokens.starts |= tokens.literals;
    return tokens;
}

CT_TARGET_AVX512 void ct_deflate_parse_avx512(ct_deflater *chunk) {
    ct_deflate_parse(chunk, (ct_group_loops){find_repeats, find_equal_words, enter_words, settle});
}

#endif
