/* The search for matches, with AVX-512. words.h explains the method. parse.h has the loop that
 * calls the four steps in this file, and portable.c has the same steps in plain C.
 *
 * The data comes in groups of 64 words of 4 bytes. Each word needs a distance: how many bytes back
 * there is a copy of it, or 0 if there is none. The steps are:
 *
 * - find_repeats compares the whole group with the voxels just before it, or with the row above.
 * - find_equal_words looks each word up in the hash table `last_seen`, and enters it there.
 * - enter_words enters words without looking them up.
 * - settle merges those answers into one distance for each word, and marks where each token (a
 *   match, or a word of literals) begins.
 *
 * The hash table needs no second look at the data to confirm a match. Its 64-bit entries hold a
 * word's hash in the high half and the word's place, in bytes, in the low half. No two words have
 * the same 32-bit hash. So when a new entry replaces an old one, new minus old is the distance
 * between them if the words are equal. If they are not, the high halves differ, and the result is
 * far beyond the 32 KiB that a match may reach back. One subtraction does both jobs.
 *
 * A "lane" in this file is one element of a 512-bit vector. There are 32, 16 or 8 of them, for
 * elements of 16, 32 or 64 bits. A mask has one bit for each lane, or for each word of a group. */
#include "gzip/deflate/avx512.h"
#include "gzip/deflate/parse.h"

#if defined(__x86_64__)

/* Joins the masks of four vectors of 16 words into the mask of their group. */
CT_VECTOR_STEP uint64_t join_masks(const __mmask16 masks[4]) {
    return _mm512_kunpackd(_mm512_kunpackw(masks[3], masks[2]),
                           _mm512_kunpackw(masks[1], masks[0]));
}

/* Returns a mask of the words that equal the four bytes `distance` before them. */
CT_TARGET_AVX512 static inline uint64_t find_repeats(const uint8_t *group, size_t distance) {
    __mmask16 same[4];
    for (int i = 0; i < 4; i++)
        same[i] = _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(group + 64 * i),
                                          _mm512_loadu_si512(group + 64 * i - distance));
    return join_masks(same);
}

/* For each word of a group, its new entry and the address of its slot in the table. Vectors work
 * out both in advance. The table has to be updated one word at a time, and with the address ready
 * that takes only four instructions a word. */
typedef struct entries {
    _Alignas(64) uint64_t of[CT_GROUP_WORDS];
    uint64_t *slots[CT_GROUP_WORDS];
} entries;

/* `offset` is the group's place in the chunk. The hash is ct_word_hash, for 16 words at once. */
CT_VECTOR_STEP void make_entries(uint64_t *last_seen, const uint8_t *group, size_t offset,
                                 entries *made) {
    __m512i places = _mm512_add_epi32(ct_word_offsets(), ct_all(CT_FIRST_PLACE + (int)offset));
    for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
        __m512i words = _mm512_loadu_si512(group + 4 * word);
        __m512i hashes = _mm512_mullo_epi32(words ^ _mm512_srli_epi32(words, CT_HASH_FOLD),
                                            ct_all((int)CT_HASH_FACTOR));
        for (int half = 0; half < 2; half++) {
            /* A vector holds eight entries. The top bits of each are the index of its slot, and a
             * shift by 3 turns that into an offset in bytes. */
            __m512i eight = ct_widen(places, hashes, half);
            __m512i slots = _mm512_slli_epi64(_mm512_srli_epi64(eight, 64 - CT_HOST_HASH_BITS), 3);
            _mm512_store_si512(made->of + word + 8 * half, eight);
            _mm512_store_si512(made->slots + word + 8 * half,
                               _mm512_add_epi64(slots, _mm512_set1_epi64((intptr_t)last_seen)));
        }
        places = _mm512_add_epi32(places, ct_all(64));
    }
    /* This emits no instruction, but makes the compiler assume that both arrays may be read and
     * written here. That is needed because the slots' addresses were computed as integers, so it
     * cannot see that they point into `last_seen`. It also makes the callers load each entry from
     * memory, which is faster than extracting it from a vector lane. */
    __asm__("" : : "r"(made), "r"(last_seen) : "memory");
}

/* Enters eight words in the table, and returns each new entry minus the one that it replaces.
 *
 * The old entries are loaded one by one, each into its own vector lane. A gather instruction could
 * load all eight at once, but then a word would not find an equal word among the same eight. */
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

/* Cuts the 64-bit lanes of two vectors down to 32 bits, and returns all 16 in one vector. */
CT_VECTOR_STEP __m512i narrow(__m512i first, __m512i second) {
    return _mm512_permutex2var_epi32(first, _mm512_srli_epi32(ct_word_offsets(), 1), second);
}

/* Gives each word the distance back to the last equal word, or 0 if the table has none within
 * reach. Returns how many words got a distance. */
CT_TARGET_AVX512 static inline int find_equal_words(uint64_t *last_seen, const uint8_t *group,
                                                    size_t offset, uint16_t *distances) {
    entries made;
    make_entries(last_seen, group, offset, &made);
    /* Capped at 65,535, a difference fits 16 bits, and one that was out of reach still is. */
    __m512i differences[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        differences[i] =
            _mm512_min_epu64(exchange_eight(&made, 8 * i), _mm512_set1_epi64(UINT16_MAX));
    int found = 0;
    for (int i = 0; i < 2; i++) {
        /* Pack 32 differences into 16-bit lanes. The pack instruction takes four from each of its
         * two inputs in turn, so a permutation has to put them back in order. */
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

/* Enters a group's words in the table for later words to find, and looks nothing up. */
CT_TARGET_AVX512 static inline void enter_words(uint64_t *last_seen, const uint8_t *group,
                                                size_t offset) {
    entries made;
    make_entries(last_seen, group, offset, &made);
#pragma GCC unroll 64
    for (int word = 0; word < CT_GROUP_WORDS; word++)
        *made.slots[word] = made.of[word];
}

/* Fixes each word's distance. A repeat of the voxel before overrides what the table found, and a
 * repeat of the row above overrides both.
 *
 * A word starts a token if its distance differs from that of the word before it; otherwise it
 * lengthens that word's match. A word with distance 0 is four literals, and always a token. */
CT_TARGET_AVX512 static inline ct_group_tokens settle(uint16_t *distances, ct_repeats repeats,
                                                      ct_deflate_shape shape) {
    ct_group_tokens tokens = {0, 0};
    __m512i earlier = ct_all(0);
    for (int word = 0; word < CT_GROUP_WORDS; word += 32) {
        __m512i these = _mm512_load_si512(distances + word);
        these = _mm512_mask_set1_epi16(these, repeats.voxel >> word, (short)shape.voxel_bytes);
        these = _mm512_mask_set1_epi16(these, repeats.row >> word, (short)shape.row_bytes);
        _mm512_store_si512(distances + word, these);
        /* Move all distances up by one lane, with the last of the previous 32 coming in at the
         * bottom. The byte shift works only within each 128-bit quarter of a vector, so the inner
         * shift first lines each quarter up with the one below it. */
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
