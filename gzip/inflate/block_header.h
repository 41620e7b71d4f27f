/* Reading a deflate block's header, and spotting one, on the host or a device. */
#ifndef CT_GZIP_INFLATE_BLOCK_HEADER_H
#define CT_GZIP_INFLATE_BLOCK_HEADER_H

#include "gzip/inflate/block_codes.h"

/* Bits from a dynamic block's start. The third alphabet has up to 19 lengths of three bits. */
enum { CT_CODES_AT = 3, CT_RUN_COUNT_AT = 13, CT_RUN_LENGTHS_AT = 17 };

typedef struct ct_code_lengths {
    unsigned letters, distances;
    uint8_t of[CT_DEFLATE_SYMBOLS]; /* the distances follow the letters */
} ct_code_lengths;

CT_SHARED void ct_fixed_lengths(ct_code_lengths *lengths) {
    lengths->letters = CT_DEFLATE_FIRST_DISTANCE;
    lengths->distances = CT_DEFLATE_SYMBOLS - CT_DEFLATE_FIRST_DISTANCE;
    for (unsigned i = 0; i < CT_DEFLATE_SYMBOLS; i++)
        lengths->of[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < lengths->letters ? 8 : 5;
}

/* The third alphabet's code. An entry of `table` is a symbol above three bits of length. False
 * unless the code is full. */
CT_SHARED bool ct_take_run_code(const uint8_t *input, size_t *position, uint8_t *table) {
    unsigned listed_bits = 3 * (4 + ct_take_bits(input, position, 4)), filled = 0;
    uint64_t listed = ct_bits_at(input, *position) & (((uint64_t)1 << listed_bits) - 1);
    *position += listed_bits;
    for (int place = 0; place < CT_RUN_SYMBOLS; place++)
        filled += (CT_FULL_CODE >> (listed >> 3 * place & 7)) % CT_FULL_CODE;
    if (filled != CT_FULL_CODE)
        return false;

    uint8_t lengths[CT_RUN_SYMBOLS];
    unsigned next_word[CT_RUN_CODE_LIMIT + 2] = {0};
    for (int place = 0; place < CT_RUN_SYMBOLS; place++) {
        unsigned length = lengths[ct_header_order(place)] = listed >> 3 * place & 7;
        next_word[length + 1] += (CT_FULL_CODE >> length) % CT_FULL_CODE;
    }
    for (int length = 2; length <= CT_RUN_CODE_LIMIT; length++)
        next_word[length] += next_word[length - 1];
    for (unsigned symbol = 0; symbol < CT_RUN_SYMBOLS; symbol++) {
        unsigned length = lengths[symbol];
        if (length == 0)
            continue;
        for (unsigned i = ct_reverse_15_bits(next_word[length]); i < 1 << CT_RUN_CODE_LIMIT;
             i += 1u << length)
            table[i] = (uint8_t)(symbol << 3 | length);
        next_word[length] += CT_FULL_CODE >> length;
    }
    return true;
}

/* zlib's rule: a code is full, or has one word of one bit, or none. */
CT_SHARED bool ct_is_proper_code(unsigned filled, unsigned words) {
    return filled == CT_FULL_CODE || (words <= 1 && filled == words * CT_FULL_CODE / 2);
}

/* Takes a dynamic block's header from CT_CODES_AT on. False if it breaks a rule. */
CT_SHARED bool ct_take_lengths(const uint8_t *input, size_t *position, ct_code_lengths *lengths) {
    size_t at = *position;
    unsigned letters = lengths->letters = 257 + ct_take_bits(input, &at, 5);
    unsigned distances = lengths->distances = 1 + ct_take_bits(input, &at, 5);
    uint8_t table[1 << CT_RUN_CODE_LIMIT];
    if (letters > CT_DEFLATE_LETTERS || distances > CT_DEFLATE_DISTANCES ||
        !ct_take_run_code(input, &at, table))
        return false;
    unsigned filled[2] = {0, 0}, words[2] = {0, 0};
    for (unsigned i = 0; i < letters + distances;) {
        unsigned entry = table[ct_low_bits(ct_bits_at(input, at), CT_RUN_CODE_LIMIT)];
        unsigned symbol = entry >> 3, length = symbol, times = 1;
        at += entry & 7;
        if (symbol >= CT_RUN_SAME) {
            times = (symbol == CT_RUN_MANY_ZEROS ? 11 : 3) +
                    ct_take_bits(input, &at, ct_run_extra_length(symbol));
            if ((symbol == CT_RUN_SAME && i == 0) || i + times > letters + distances)
                return false;
            length = symbol == CT_RUN_SAME ? lengths->of[i - 1] : 0;
        }
        for (; times > 0; times--, i++) {
            lengths->of[i] = (uint8_t)length;
            filled[i >= letters] += (CT_FULL_CODE >> length) % CT_FULL_CODE;
            words[i >= letters] += length > 0;
        }
        if (filled[0] > CT_FULL_CODE)
            return false;
    }
    *position = at;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): 257 or more are set
    return lengths->of[CT_DEFLATE_END] > 0 && ct_is_proper_code(filled[0], words[0]) &&
           ct_is_proper_code(filled[1], words[1]);
}

/* Whether a dynamic block that began at `start` would have a header that breaks no rule. */
CT_SHARED bool ct_has_codes(const uint8_t *input, size_t start) {
    ct_code_lengths lengths;
    size_t position = start + CT_CODES_AT;
    return ct_take_lengths(input, &position, &lengths);
}

/* ---- Cheap tests of many positions at once: each bit of a result stands for one ---- */

/* Not the last block, dynamic, counts under 30, and at least 12 lengths in the third alphabet. */
CT_SHARED uint64_t ct_with_likely_counts(uint64_t bits) {
    uint64_t two_ones = bits & bits >> 1, four_ones = two_ones & two_ones >> 2;
    return ~bits & ~bits >> 1 & bits >> 2 & ~four_ones >> 4 & ~four_ones >> 9 & bits >> 16;
}

/* The first six lengths are those of 16, 17, 18, 0, 8, 7, and the next of 9, 6, 10, 5, 11, 4. A
 * block of voxels has words of 8 to 10 bits, and only 16, 8, 9 or 10 is ever half of its header. */
CT_SHARED uint64_t ct_with_likely_lengths(uint64_t early, uint64_t late) {
    uint64_t early_high = early >> 1 | early >> 2, late_high = late >> 1 | late >> 2;
    uint64_t early_one = early & ~early_high, late_one = late & ~late_high;
    uint64_t early_used = early | early_high, late_used = late | late_high;
    return early_used >> 12 & late_used & late_used >> 6 &
           ~(early_one >> 3 | early_one >> 6 | early_one >> 9 | early_one >> 15) &
           ~(late_one >> 3 | late_one >> 9 | late_one >> 12 | late_one >> 15);
}

/* Where a block may start, of the 32 positions from `bytes` on. It passes over a few that do. */
CT_SHARED uint64_t ct_likely_starts(const uint8_t *bytes) {
    return ct_with_likely_counts(ct_bits_at(bytes, 0)) & UINT32_MAX &
           ct_with_likely_lengths(ct_bits_at(bytes, CT_RUN_LENGTHS_AT),
                                  ct_bits_at(bytes, CT_RUN_LENGTHS_AT + 6 * 3));
}

#endif
