/* The host encoder's steps for AVX-512: sixteen words at a time, with no branch between them. */
#include "kernels/deflate_host.h"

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

CT_TARGET_AVX512 static uint64_t find_repeats(const uint8_t *group, size_t distance) {
    uint64_t repeats = 0;
    for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
        const uint8_t *bytes = group + 4 * word;
        uint64_t same = _mm512_cmpeq_epi32_mask(_mm512_loadu_si512(bytes),
                                                _mm512_loadu_si512(bytes - distance));
        repeats |= same << word;
    }
    return repeats;
}

CT_TARGET_AVX512 static int find_equal_words(uint64_t *last_seen, const uint8_t *group,
                                             size_t offset, uint16_t *distances) {
    _Alignas(64) uint64_t entries[CT_GROUP_WORDS];
    __m512i places = _mm512_add_epi32(word_offsets(), all(CT_FIRST_PLACE + (int)offset));
    for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
        __m512i words = _mm512_loadu_si512(group + 4 * word);
        __m512i hashes = _mm512_mullo_epi32(words ^ _mm512_srli_epi32(words, CT_HASH_FOLD),
                                            all((int)CT_HASH_FACTOR));
        _mm512_store_si512(entries + word, widen(places, hashes, 0));
        _mm512_store_si512(entries + word + 8, widen(places, hashes, 1));
        places = _mm512_add_epi32(places, all(64));
    }
    if (!distances) {
        ct_enter_entries(last_seen, entries);
        return 0;
    }
    ct_exchange_entries(last_seen, entries);
    int found = 0;
    for (int word = 0; word < CT_GROUP_WORDS; word += 8) {
        __m512i differences = _mm512_load_si512(entries + word);
        __mmask8 near = _mm512_cmple_epu64_mask(differences, _mm512_set1_epi64(CT_DEFLATE_WINDOW));
        _mm_store_si128((void *)(distances + word), _mm512_maskz_cvtepi64_epi16(near, differences));
        found += __builtin_popcount(near);
    }
    return found;
}

CT_TARGET_AVX512 static uint64_t settle(uint16_t *distances, ct_repeats repeats,
                                        ct_deflate_shape shape) {
    uint64_t starts = 0;
    __m512i earlier = all(0);
    for (int word = 0; word < CT_GROUP_WORDS; word += 32) {
        __m512i these = _mm512_load_si512(distances + word);
        these = _mm512_mask_set1_epi16(these, repeats.voxel >> word, (short)shape.voxel_bytes);
        these = _mm512_mask_set1_epi16(these, repeats.row >> word, (short)shape.row_bytes);
        _mm512_store_si512(distances + word, these);
        __m512i before = _mm512_alignr_epi8(these, _mm512_alignr_epi64(these, earlier, 6), 14);
        uint32_t goes_on =
            _mm512_mask_cmpeq_epi16_mask(_mm512_test_epi16_mask(these, these), these, before);
        starts |= (uint64_t)~goes_on << word;
        earlier = these;
    }
    return starts;
}

/* ---- Bits ---- */

enum { BATCH_GROUPS = 16, BATCH_WORDS = BATCH_GROUPS * CT_GROUP_WORDS };

/* The words of some groups at which literals or a match begin. */
typedef struct token_list {
    _Alignas(64) uint32_t words[BATCH_WORDS + 16];
    _Alignas(64) uint32_t
        marks[BATCH_WORDS + 16 + 1]; /* distance << 16 | byte offset; one more ends the last */
} token_list;

/* Sixteen tokens, ready to be packed. */
typedef struct coded_tokens {
    __m512i bits[2], lengths;
    __m256i shifts[2]; /* where each starts in its 64-bit word of output */
    __mmask16 fills;   /* those that end or pass that word */
} coded_tokens;

/* Sixteen ct_bits of 32 bits at most. */
typedef struct fields {
    __m512i bits, lengths;
} fields;

/* Output in 64-bit words. A token's bits are shifted into place, and a running XOR over all tokens
 * is stored wherever a word fills up: the difference between neighbours is then the word itself. */
typedef struct packer {
    uint8_t *next;
    __m512i position, sum; /* the same in every lane */
    __m512i spill;         /* in the last lane, what did not fit the last full word */
} packer;

VECTOR_STEP int list_tokens(const ct_deflater *chunk, int first, int groups, token_list *list) {
    __m512i offsets = word_offsets();
    int count = 0;
    for (int group = first; group < first + groups; group++)
        for (int word = 0; word < CT_GROUP_WORDS; word += 16) {
            __mmask16 starts = (__mmask16)(chunk->starts[group] >> word);
            __m512i words =
                _mm512_loadu_si512(chunk->bytes + (size_t)group * CT_DEFLATE_GROUP + 4 * word);
            __m512i distances =
                _mm512_cvtepu16_epi32(_mm256_load_si256((void *)&chunk->distances[group][word]));
            __m512i marks = _mm512_slli_epi32(distances, 16) | offsets;
            _mm512_storeu_si512(list->words + count,
                                _mm512_mask_compress_epi32(words, starts, words));
            _mm512_storeu_si512(list->marks + count,
                                _mm512_mask_compress_epi32(marks, starts, marks));
            count += __builtin_popcount(starts);
            offsets = _mm512_add_epi32(offsets, all(64));
        }
    _mm512_storeu_si512(list->words + count, all(0));
    _mm512_storeu_si512(list->marks + count + 1, all(0));
    list->marks[count] = groups * CT_DEFLATE_GROUP;
    return count;
}

VECTOR_STEP fields join(fields first, fields second) {
    return (fields){first.bits | _mm512_sllv_epi32(second.bits, first.lengths),
                    _mm512_add_epi32(first.lengths, second.lengths)};
}

VECTOR_STEP fields choose(__mmask16 takes_second, fields first, fields second) {
    return (fields){_mm512_mask_mov_epi32(first.bits, takes_second, second.bits),
                    _mm512_mask_mov_epi32(first.lengths, takes_second, second.lengths)};
}

/* From the code in each lane's low half. */
VECTOR_STEP fields coded(__m512i codes) {
    return (fields){_mm512_srli_epi32(codes, 4) & all(0xfff), codes & all(15)};
}

/* As ct_deflate_symbol and ct_symbol_bits, for an alphabet of 32 codes. */
VECTOR_STEP fields symbol_fields(const ct_code *codes, __m512i values, int kept) {
    __m512i extra_lengths =
        _mm512_sub_epi32(all(31 - kept), _mm512_lzcnt_epi32(values | all(1 << kept)));
    __m512i tops = _mm512_srlv_epi32(values, extra_lengths);
    __m512i symbols = _mm512_add_epi32(_mm512_slli_epi32(extra_lengths, kept), tops);
    return join(coded(_mm512_permutexvar_epi16(symbols, _mm512_loadu_si512(codes))),
                (fields){values ^ _mm512_sllv_epi32(tops, extra_lengths), extra_lengths});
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

VECTOR_STEP void pack_eight(packer *out, __m512i bits, __m256i starts, __mmask8 fills) {
    const __m512i zero = _mm512_setzero_si512();
    __m512i shifts = _mm512_cvtepu32_epi64(starts);
    __m512i spill = _mm512_srlv_epi64(bits, _mm512_sub_epi64(_mm512_set1_epi64(64), shifts));
    __m512i sums = _mm512_sllv_epi64(bits, shifts) ^ _mm512_alignr_epi64(spill, out->spill, 7);
    sums ^= _mm512_alignr_epi64(sums, zero, 7);
    sums ^= _mm512_alignr_epi64(sums, zero, 6);
    sums ^= _mm512_alignr_epi64(sums, zero, 4);
    __m512i total = _mm512_permutexvar_epi64(_mm512_set1_epi64(7), sums);
    sums ^= out->sum;
    _mm512_storeu_si512(out->next, _mm512_mask_compress_epi64(sums, fills, sums));
    out->next += 8 * __builtin_popcount(fills);
    out->sum ^= total;
    out->spill = spill;
}

VECTOR_STEP void place_sixteen(packer *out, coded_tokens *tokens) {
    const __m512i zero = _mm512_setzero_si512(), lengths = tokens->lengths;
    __m512i ends = _mm512_add_epi32(lengths, _mm512_alignr_epi32(lengths, zero, 15));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 14));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 12));
    ends = _mm512_add_epi32(ends, _mm512_alignr_epi32(ends, zero, 8));
    __m512i total = _mm512_permutexvar_epi32(all(15), ends);
    ends = _mm512_add_epi32(ends, out->position);
    out->position = _mm512_add_epi32(out->position, total);
    __m512i starts = _mm512_sub_epi32(ends, lengths);
    _mm512_storeu_si512(tokens->shifts, starts & all(63));
    tokens->fills = _mm512_test_epi32_mask(starts ^ ends, all(64));
}

VECTOR_STEP void code_sixteen(const ct_code *codes, const token_list *list, int at, __mmask16 valid,
                              coded_tokens *tokens) {
    __m512i words = _mm512_load_si512(list->words + at);
    __m512i even = literal_codes(codes, words);
    __m512i odd = literal_codes(codes, _mm512_srli_epi16(words, 8));
    fields first = join(coded(even), coded(odd));
    fields second = join(coded(_mm512_srli_epi32(even, 16)), coded(_mm512_srli_epi32(odd, 16)));

    __m512i marks = _mm512_load_si512(list->marks + at);
    __m512i distances = _mm512_srli_epi32(marks, 16);
    __mmask16 matches = _mm512_test_epi32_mask(distances, distances);
    __m512i bytes = _mm512_sub_epi32(_mm512_loadu_si512(list->marks + at + 1), marks) & all(0xffff);
    first = choose(matches, first,
                   symbol_fields(codes + CT_DEFLATE_END + 1, _mm512_sub_epi32(bytes, all(3)), 2));
    second = choose(
        matches, second,
        symbol_fields(codes + CT_DEFLATE_FIRST_DISTANCE, _mm512_sub_epi32(distances, all(1)), 1));
    const fields nothing = {all(0), all(0)};
    first = choose(valid, nothing, first);
    second = choose(valid, nothing, second);

    fields low = join(first, second);
    __m512i high = _mm512_srlv_epi32(second.bits, _mm512_sub_epi32(all(32), first.lengths));
    tokens->bits[0] = widen(low.bits, high, 0);
    tokens->bits[1] = widen(low.bits, high, 1);
    tokens->lengths = low.lengths;
}

/* Three short loops, because a processor overlaps their rounds better than those of one long one.
 */
VECTOR_STEP void encode_list(packer *out, const ct_code *codes, const token_list *list, int count) {
    coded_tokens tokens[BATCH_WORDS / 16 + 1];
    int last = count / 16;
    for (int i = 0; i < last; i++)
        code_sixteen(codes, list, 16 * i, UINT16_MAX, &tokens[i]);
    code_sixteen(codes, list, 16 * last, (__mmask16)((1 << count % 16) - 1), &tokens[last]);
    for (int i = 0; i <= last; i++)
        place_sixteen(out, &tokens[i]);
    for (int i = 0; i <= last; i++)
        for (int half = 0; half < 2; half++)
            pack_eight(out, tokens[i].bits[half], tokens[i].shifts[half],
                       (__mmask8)(tokens[i].fills >> 8 * half));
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
    packer out = {writer->next, all((int)writer->length), _mm512_set1_epi64((int64_t)writer->held),
                  all(0)};
    token_list list;
    for (int group = 0; group < chunk->groups; group += BATCH_GROUPS) {
        int count = list_tokens(chunk, group, CT_MIN(chunk->groups - group, BATCH_GROUPS), &list);
        encode_list(&out, chunk->block.codes, &list, count);
    }
    /* The last token was an empty one, which has taken up any spill. */
    _mm512_storeu_si512(out.next, out.sum);
    take_differences(writer->next, out.next + 8);
    uint64_t length = _mm512_cvtsi512_si32(out.position) & 63;
    writer->next = out.next + length / 8;
    writer->length = length % 8;
    writer->held = *writer->next;
}

const ct_deflate_steps ct_deflate_steps_avx512 = {find_repeats, find_equal_words, settle, encode};

#endif
