/* From tokens to bits. A "lane" in this file is one element of a 512-bit vector. */
#include "gzip/deflate/avx512.h"

#if defined(__x86_64__)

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
CT_VECTOR_STEP __m512i distance_slots(__m512i distances) {
    __m512 below = _mm512_sub_ps(_mm512_cvtepi32_ps(distances), _mm512_set1_ps(0.5F));
    return _mm512_srli_epi32(_mm512_castps_si512(below), 22);
}

CT_VECTOR_STEP void tabulate_matches(const ct_code *codes, match_tables *tables) {
    for (int words = 1; words <= CT_GROUP_WORDS; words++) {
        ct_bits length = ct_symbol_bits(codes, ct_length_symbol(4 * words));
        tables->of_words[words % CT_GROUP_WORDS] = (uint32_t)length.bits << 8 | length.length;
    }
    ct_tabulate_distances(codes, &tables->distances);
}

CT_VECTOR_STEP void append(uint32_t *list, size_t *count, __mmask16 chosen, __m512i values) {
    _mm512_storeu_si512(list + *count, _mm512_mask_compress_epi32(values, chosen, values));
    *count += (size_t)__builtin_popcountll(chosen);
}

CT_VECTOR_STEP void list_tokens(const ct_deflater *chunk, int first, int groups, token_list *list) {
    __m512i places = _mm512_srli_epi32(ct_word_offsets(), 2);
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
            places = _mm512_add_epi32(places, ct_all(16));
        }
    }
    _mm512_storeu_si512(list->low + literal_count, ct_all(0));
    _mm512_storeu_si512(list->marks + count + 1, ct_all(0));
    list->marks[count] = groups * CT_GROUP_WORDS;
    list->count = (int)count;
    list->literal_count = (int)literal_count;
}

CT_VECTOR_STEP fields join(fields first, fields second) {
    return (fields){first.bits | _mm512_sllv_epi32(second.bits, first.lengths),
                    _mm512_add_epi32(first.lengths, second.lengths)};
}

CT_VECTOR_STEP wide_fields join_wide(fields first, fields second) {
    fields low = join(first, second);
    __m512i high = _mm512_srlv_epi32(second.bits, _mm512_sub_epi32(ct_all(32), first.lengths));
    return (wide_fields){low.bits, high, low.lengths};
}

/* From the code in each lane's low half. */
CT_VECTOR_STEP fields coded(__m512i codes) {
    return (fields){_mm512_srli_epi32(codes, 4) & ct_all(0xfff), codes & ct_all(15)};
}

CT_VECTOR_STEP __m512i look_up_64(const ct_code *codes, __m512i indices) {
    return _mm512_permutex2var_epi16(_mm512_loadu_si512(codes), indices,
                                     _mm512_loadu_si512(codes + 32));
}

/* The codes of the low bytes of 32 16-bit lanes. */
CT_VECTOR_STEP __m512i literal_codes(const ct_code *codes, __m512i bytes) {
    __mmask32 has_64 = _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(64));
    __mmask32 has_128 = _mm512_test_epi16_mask(bytes, _mm512_set1_epi16(128));
    return _mm512_mask_blend_epi16(
        has_128,
        _mm512_mask_blend_epi16(has_64, look_up_64(codes, bytes), look_up_64(codes + 64, bytes)),
        _mm512_mask_blend_epi16(has_64, look_up_64(codes + 128, bytes),
                                look_up_64(codes + 192, bytes)));
}

CT_VECTOR_STEP void code_literals(const ct_code *codes, token_list *list) {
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

CT_VECTOR_STEP __m512i look_up_32(const uint32_t *table, __m512i indices) {
    return _mm512_permutex2var_epi32(_mm512_load_si512(table), indices,
                                     _mm512_load_si512(table + 16));
}

CT_VECTOR_STEP wide_fields code_matches(const match_tables *by, __m512i words, __m512i distances) {
    __m512i length = _mm512_mask_blend_epi32(_mm512_test_epi32_mask(words, ct_all(32)),
                                             look_up_32(by->of_words, words),
                                             look_up_32(by->of_words + 32, words));
    __m512i slots = distance_slots(distances);
    __m512i shifted = _mm512_sllv_epi32(distances, look_up_32(by->distances.shifts, slots));
    return join_wide((fields){_mm512_srli_epi32(length, 8), length & ct_all(255)},
                     (fields){_mm512_add_epi32(shifted, look_up_32(by->distances.addends, slots)),
                              look_up_32(by->distances.lengths, slots)});
}

/* Takes the list's literals from `*literal` on. Lanes that are not `valid` get no bits. */
CT_VECTOR_STEP void code_sixteen(const match_tables *by, const token_list *list, int at,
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

CT_VECTOR_STEP void place_sixteen(packer *out, coded_tokens *tokens) {
    const __m512i zero = _mm512_setzero_si512(), lengths = tokens->lengths;
    __m512i ends = _mm512_add_epi32(lengths, _mm512_alignr_epi32(lengths, zero, 15));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 14));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 12));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 8));
    ends = _mm512_add_epi32(ends, out->position);
    out->position = _mm512_permutexvar_epi32(ct_all(15), ends);
    __m512i starts = _mm512_sub_epi32(ends, lengths);
    tokens->shifts = starts & ct_all(63);
    tokens->fills = _mm512_test_epi32_mask(starts ^ ends, ct_all(64));
}

CT_VECTOR_STEP void pack_sixteen(packer *out, const coded_tokens *tokens) {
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
CT_VECTOR_STEP void encode_list(packer *out, const match_tables *by, const token_list *list) {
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
CT_VECTOR_STEP void take_differences(uint8_t *begin, const uint8_t *end) {
    for (__m512i before = ct_all(0); begin < end; begin += 64) {
        __m512i sums = _mm512_loadu_si512(begin);
        _mm512_storeu_si512(begin, sums ^ _mm512_alignr_epi64(sums, before, 7));
        before = sums;
    }
}

CT_TARGET_AVX512 void ct_deflate_encode_avx512(const ct_deflater *chunk, ct_bit_writer *writer) {
    packer out = {writer->next, ct_all((int)writer->length),
                  _mm512_set1_epi64((int64_t)writer->held)};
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

#endif
