/* The host encoder's steps for AVX-512: sixteen words at a time, with no branch between them. */
#include "kernels/deflate_parse.h"

#if defined(__x86_64__)

#include <immintrin.h>

#define VECTOR_STEP CT_TARGET_AVX512 CT_INLINE

VECTOR_STEP __m512i all(int value) {
    return _mm512_set1_epi32(value);
}

VECTOR_STEP __m512i word_offsets(void) {
    return _mm512_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60);
}

/* Lanes 8 * `half` onward of both, as the halves of eight 64-bit lanes. */
VECTOR_STEP __m512i widen(__m512i low, __m512i high, int half) {
    __m512i pairs = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    return _mm512_permutex2var_epi32(low, _mm512_add_epi32(pairs, all(8 * half)), high);
}

/* ---- Distances ---- */

VECTOR_STEP uint64_t join_masks(const __mmask16 masks[4]) {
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

VECTOR_STEP void make_entries(uint64_t *last_seen, const uint8_t *group, size_t offset,
                              entries *made) {
    __m512i places = _mm512_add_epi32(word_offsets(), all(CT_FIRST_PLACE + (int)offset));
    for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
        __m512i words = _mm512_loadu_si512(group + 4 * word);
        __m512i hashes = _mm512_mullo_epi32(words ^ _mm512_srli_epi32(words, CT_HASH_FOLD),
                                            all((int)CT_HASH_FACTOR));
        for (int half = 0; half < 2; half++) {
            __m512i eight = widen(places, hashes, half);
            __m512i slots = _mm512_slli_epi64(_mm512_srli_epi64(eight, 64 - CT_HOST_HASH_BITS), 3);
            _mm512_store_si512(made->of + word + 8 * half, eight);
            _mm512_store_si512(made->slots + word + 8 * half,
                               _mm512_add_epi64(slots, _mm512_set1_epi64((intptr_t)last_seen)));
        }
        places = _mm512_add_epi32(places, all(64));
    }
    /* The table is now reached by other pointers. And loads beat picking lanes out of vectors. */
    __asm__("" : : "r"(made), "r"(last_seen) : "memory");
}

/* Enters eight words, and returns how each entry differs from the one it replaces. A gather would
 * miss what the same eight have just entered. */
VECTOR_STEP __m512i exchange_eight(const entries *made, int first) {
    __m512i earlier = all(0);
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
VECTOR_STEP __m512i narrow(__m512i first, __m512i second) {
    return _mm512_permutex2var_epi32(first, _mm512_srli_epi32(word_offsets(), 1), second);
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
    __m512i earlier = all(0);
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

CT_TARGET_AVX512 static void parse(ct_deflater *chunk) {
    ct_deflate_parse(chunk, (ct_group_loops){find_repeats, find_equal_words, enter_words, settle});
}

/* ---- Bits ---- */

enum { BATCH_GROUPS = 8, BATCH_WORDS = BATCH_GROUPS * CT_GROUP_WORDS };

/* Sixteen ct_bits of 32 bits at most. */
typedef struct fields {
    __m512i bits, lengths;
} fields;

/* Sixteen ct_bits. */
typedef struct wide_fields {
    __m512i low, high, lengths;
} wide_fields;

/* The tokens of some groups. Literals are listed apart as well, so that only they pay for the
 * look-ups among 256 codes. */
typedef struct token_list {
    /* distance << 16 | word; one more ends the last */
    _Alignas(64) uint32_t marks[BATCH_WORDS + 32];
    /* The literals' words, and then their wide_fields. */
    uint32_t low[BATCH_WORDS + 16], high[BATCH_WORDS + 16], lengths[BATCH_WORDS + 16];
    int count, literal_count;
} token_list;

/* Sixteen tokens, ready to be packed. */
typedef struct coded_tokens {
    __m512i even, odd, lengths;
    __m512i shifts;  /* where each starts in its 64-bit word of output */
    __mmask16 fills; /* those that end or pass that word */
} coded_tokens;

/* The matches' codes, laid out for permutes. */
typedef struct match_tables {
    _Alignas(64) uint32_t of_words[CT_GROUP_WORDS]; /* bits << 8 | length; a whole group is at 0 */
    ct_distance_tables distances;
} match_tables;

/* Output in 64-bit words. A token's bits are rotated into place, and a running XOR over all tokens
 * is stored wherever a word fills up: the difference between neighbours is then the word itself. */
typedef struct packer {
    uint8_t *next;
    __m512i position, sum; /* the same in every lane */
} packer;

/* As ct_distance_slot, in the low five bits. */
VECTOR_STEP __m512i distance_slots(__m512i distances) {
    __m512 below = _mm512_sub_ps(_mm512_cvtepi32_ps(distances), _mm512_set1_ps(0.5F));
    return _mm512_srli_epi32(_mm512_castps_si512(below), 22);
}

VECTOR_STEP void tabulate_matches(const ct_code *codes, match_tables *tables) {
    for (int words = 1; words <= CT_GROUP_WORDS; words++) {
        ct_bits length = ct_symbol_bits(codes, ct_length_symbol(4 * words));
        tables->of_words[words % CT_GROUP_WORDS] = (uint32_t)length.bits << 8 | length.length;
    }
    ct_tabulate_distances(codes, &tables->distances);
}

VECTOR_STEP void append(uint32_t *list, size_t *count, __mmask16 chosen, __m512i values) {
    _mm512_storeu_si512(list + *count, _mm512_mask_compress_epi32(values, chosen, values));
    *count += (size_t)__builtin_popcountll(chosen);
}

VECTOR_STEP void list_tokens(const ct_deflater *chunk, int first, int groups, token_list *list) {
    __m512i places = _mm512_srli_epi32(word_offsets(), 2);
    size_t count = 0, literal_count = 0;
    for (int group = first; group < first + groups; group++) {
        const uint8_t *bytes = chunk->bytes + (size_t)group * CT_DEFLATE_GROUP;
        ct_group_tokens tokens = chunk->tokens[group];
        for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
            __m512i distances =
                _mm512_cvtepu16_epi32(_mm256_load_si256((void *)&chunk->distances[group][word]));
            append(list->marks, &count, (__mmask16)(tokens.starts >> word),
                   _mm512_slli_epi32(distances, 16) | places);
            append(list->low, &literal_count, (__mmask16)(tokens.literals >> word),
                   _mm512_loadu_si512(bytes + 4 * word));
            places = _mm512_add_epi32(places, all(16));
        }
    }
    _mm512_storeu_si512(list->low + literal_count, all(0));
    _mm512_storeu_si512(list->marks + count + 1, all(0));
    list->marks[count] = groups * CT_GROUP_WORDS;
    list->count = (int)count;
    list->literal_count = (int)literal_count;
}

VECTOR_STEP fields join(fields first, fields second) {
    return (fields){first.bits | _mm512_sllv_epi32(second.bits, first.lengths),
                    _mm512_add_epi32(first.lengths, second.lengths)};
}

VECTOR_STEP wide_fields join_wide(fields first, fields second) {
    fields low = join(first, second);
    __m512i high = _mm512_srlv_epi32(second.bits, _mm512_sub_epi32(all(32), first.lengths));
    return (wide_fields){low.bits, high, low.lengths};
}

/* From the code in each lane's low half. */
VECTOR_STEP fields coded(__m512i codes) {
    return (fields){_mm512_srli_epi32(codes, 4) & all(0xfff), codes & all(15)};
}

VECTOR_STEP __m512i look_up_64(const ct_code *codes, __m512i indices) {
    return _mm512_permutex2var_epi16(_mm512_loadu_si512(codes), indices,
                                     _mm512_loadu_si512(codes + 32));
}

/* The codes of the low bytes of 32 16-bit lanes. */
VECTOR_STEP __m512i literal_codes(const ct_code *codes, __m512i bytes) {
    __mmask32 has_64 = _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(64));
    __mmask32 has_128 = _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(128));
    return _mm512_mask_blend_epi16(
        has_128,
        _mm512_mask_blend_epi16(has_64, look_up_64(codes, bytes), look_up_64(codes + 64, bytes)),
        _mm512_mask_blend_epi16(has_64, look_up_64(codes + 128, bytes),
                                look_up_64(codes + 192, bytes)));
}

VECTOR_STEP void code_literals(const ct_code *codes, token_list *list) {
    for (int at = 0, count = list->literal_count; at < count; at += 16) {
        __m512i words = _mm512_load_si512(list->low + at);
        __m512i even = literal_codes(codes, words);
        __m512i odd = literal_codes(codes, _mm512_srli_epi16(words, 8));
        wide_fields four =
            join_wide(join(coded(even), coded(odd)),
                      join(coded(_mm512_srli_epi32(even, 16)), coded(_mm512_srli_epi32(odd, 16))));
        _mm512_store_si512(list->low + at, four.low);
        _mm512_store_si512(list->high + at, four.high);
        _mm512_store_si512(list->lengths + at, four.lengths);
    }
}

VECTOR_STEP __m512i look_up_32(const uint32_t *table, __m512i indices) {
    return _mm512_permutex2var_epi32(_mm512_load_si512(table), indices,
                                     _mm512_load_si512(table + 16));
}

VECTOR_STEP wide_fields code_matches(const match_tables *by, __m512i words, __m512i distances) {
    __m512i length = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(words, all(32)),
                                             look_up_32(by->of_words, words),
                                             look_up_32(by->of_words + 32, words));
    __m512i slots = distance_slots(distances);
    __m512i shifted = _mm512_sllv_epi32(distances, look_up_32(by->distances.shifts, slots));
    return join_wide((fields){_mm512_srli_epi32(length, 8), length & all(255)},
                     (fields){_mm512_add_epi32(shifted, look_up_32(by->distances.addends, slots)),
                              look_up_32(by->distances.lengths, slots)});
}

/* Takes the list's literals from `*literal` on. Lanes that are not `valid` get no bits. */
VECTOR_STEP void code_sixteen(const match_tables *by, const token_list *list, int at,
                              size_t *literal, __mmask16 valid, coded_tokens *tokens) {
    __m512i marks = _mm512_load_si512(list->marks + at);
    __m512i distances = _mm512_srli_epi32(marks, 16);
    __m512i words = _mm512_sub_epi32(_mm512_loadu_si512(list->marks + at + 1), marks);
    wide_fields any = code_matches(by, words, distances);

    __mmask16 literals = _mm512_mask_testn_epi32_mask(valid, distances, distances);
    any.low = _mm512_mask_expandloadu_epi32(any.low, literals, list->low + *literal);
    any.high = _mm512_mask_expandloadu_epi32(any.high, literals, list->high + *literal);
    any.lengths = _mm512_mask_expandloadu_epi32(any.lengths, literals, list->lengths + *literal);
    *literal += (size_t)__builtin_popcountll(literals);

    __m512i low = _mm512_maskz_mov_epi32(valid, any.low);
    __m512i high = _mm512_maskz_mov_epi32(valid, any.high);
    tokens->even = _mm512_mask_shuffle_epi32(low, 0xaaaa, high, _MM_PERM_CCAA);
    tokens->odd = _mm512_mask_shuffle_epi32(high, 0x5555, low, _MM_PERM_DDBB);
    tokens->lengths = _mm512_maskz_mov_epi32(valid, any.lengths);
}

VECTOR_STEP void place_sixteen(packer *out, coded_tokens *tokens) {
    const __m512i zero = _mm512_setzero_si512(), lengths = tokens->lengths;
    __m512i ends = _mm512_add_epi32(lengths, _mm512_alignr_epi32(lengths, zero, 15));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 14));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 12));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 8));
    ends = _mm512_add_epi32(ends, out->position);
    out->position = _mm512_permutexvar_epi32(all(15), ends);
    __m512i starts = _mm512_sub_epi32(ends, lengths);
    tokens->shifts = starts & all(63);
    tokens->fills = _mm512_test_epi32_mask(starts ^ ends, all(64));
}

VECTOR_STEP void pack_sixteen(packer *out, const coded_tokens *tokens) {
    const __m512i zero = _mm512_setzero_si512();
    __m512i even_shifts = tokens->shifts & _mm512_set1_epi64(63);
    __m512i odd_shifts = _mm512_srli_epi64(tokens->shifts, 32);
    __m512i odd = _mm512_rolv_epi64(tokens->odd, odd_shifts);
    __m512i pairs = _mm512_rolv_epi64(tokens->even, even_shifts) ^ odd;
    __m512i sums = pairs ^ _mm512_alignr_epi64(pairs, zero, 7);
    sums ^= _mm512_alignr_epi64(sums, zero, 6);
    sums ^= _mm512_alignr_epi64(sums, zero, 4) ^ out->sum;
    out->sum = _mm512_permutexvar_epi64(_mm512_set1_epi64(7), sums);
    /* A token's own sum leaves out what it spills into the next word. */
    __m512i at_even = sums ^ pairs ^ _mm512_sllv_epi64(tokens->even, even_shifts);
    __m512i at_odd = sums ^ odd ^ _mm512_sllv_epi64(tokens->odd, odd_shifts);
    for (int half = 0; half < 2; half++) {
        __m512i order = _mm512_add_epi64(_mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11),
                                         _mm512_set1_epi64(4 * half));
        __m512i eight = _mm512_permutex2var_epi64(at_even, order, at_odd);
        __mmask8 fills = (__mmask8)(tokens->fills >> 8 * half);
        _mm512_storeu_si512(out->next, _mm512_mask_compress_epi64(eight, fills, eight));
        out->next += 8 * __builtin_popcountll(fills);
    }
}

/* Short loops, because a processor overlaps their rounds better than those of one long one. */
VECTOR_STEP void encode_list(packer *out, const match_tables *by, const token_list *list) {
    coded_tokens tokens[BATCH_WORDS / 16 + 1];
    int last = list->count / 16;
    size_t literal = 0;
    for (int i = 0; i < last; i++)
        code_sixteen(by, list, 16 * i, &literal, UINT16_MAX, &tokens[i]);
    code_sixteen(by, list, 16 * last, &literal, (__mmask16)((1 << list->count % 16) - 1),
                 &tokens[last]);
    for (int i = 0; i <= last; i++)
        place_sixteen(out, &tokens[i]);
    for (int i = 0; i <= last; i++)
        pack_sixteen(out, &tokens[i]);
}

/* Turns the running sums from `begin` to `end` into words. */
VECTOR_STEP void take_differences(uint8_t *begin, const uint8_t *end) {
    for (__m512i before = all(0); begin < end; begin += 64) {
        __m512i sums = _mm512_loadu_si512(begin);
        _mm512_storeu_si512(begin, sums ^ _mm512_alignr_epi64(sums, before, 7));
        before = sums;
    }
}

CT_TARGET_AVX512 static void encode(const ct_deflater *chunk, ct_bit_writer *writer) {
    packer out = {writer->next, all((int)writer->length), _mm512_set1_epi64((int64_t)writer->held)};
    match_tables tables;
    tabulate_matches(chunk->block.codes, &tables);
    token_list list;
    for (int group = 0; group < chunk->groups; group += BATCH_GROUPS) {
        list_tokens(chunk, group, CT_MIN(chunk->groups - group, BATCH_GROUPS), &list);
        code_literals(chunk->block.codes, &list);
        encode_list(&out, &tables, &list);
    }
    _mm512_storeu_si512(out.next, out.sum);
    take_differences(writer->next, out.next + 8);
    uint64_t length = _mm512_cvtsi512_si32(out.position) & 63;
    writer->next = out.next + length / 8;
    writer->length = length % 8;
    writer->held = *writer->next;
}

const ct_deflate_steps ct_deflate_steps_avx512 = {parse, encode};

#endif
