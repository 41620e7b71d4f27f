/* Reading deflate's Huffman codes, on the host or a device. Positions count bits from the start of
 * `input`, which on a device is aligned to 4. No input is trusted. */
#ifndef CT_GZIP_INFLATE_BLOCK_CODES_H
#define CT_GZIP_INFLATE_BLOCK_CODES_H

#include "gzip/format.h"

enum {
    CT_LONGEST_CODE = 15,
    CT_FULL_CODE = 1 << CT_LONGEST_CODE, /* a word of n bits fills CT_FULL_CODE >> n of its code */
    CT_NO_SYMBOL = CT_DEFLATE_FIRST_DISTANCE,
    CT_LOOKAHEAD = 640 /* bytes: a search's batch of 256, and a header of under 300 */
};

/* At least 57 bits. */
CT_SHARED uint64_t ct_bits_at(const uint8_t *input, size_t position) {
#ifdef __CUDA_ARCH__
    const uint32_t *words = reinterpret_cast<const uint32_t *>(input) + position / 32;
    uint32_t middle = __ldg(words + 1);
    return __funnelshift_r(__ldg(words), middle, position) |
           (uint64_t)__funnelshift_r(middle, __ldg(words + 2), position) << 32;
#else
    uint64_t word;
    memcpy(&word, input + position / 8, sizeof word);
    return word >> position % 8;
#endif
}

/* `count` is under 32. */
CT_SHARED uint32_t ct_low_bits(uint64_t bits, unsigned count) {
    return (uint32_t)bits & ((1u << count) - 1);
}

CT_SHARED unsigned ct_take_bits(const uint8_t *input, size_t *position, unsigned count) {
    *position += count;
    return ct_low_bits(ct_bits_at(input, *position - count), count);
}

/* Words are packed from their highest bit, and everything else from the lowest. */
CT_SHARED unsigned ct_reverse_15_bits(unsigned bits) {
#ifdef __CUDA_ARCH__
    return __brev(bits) >> 17;
#else
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return __builtin_bswap16((uint16_t)bits) >> 1;
#endif
}

/* What a length or distance symbol stands for: `base` plus the number in `extra` more bits. */
typedef struct ct_symbol_range {
    unsigned base, extra;
} ct_symbol_range;

/* See ct_deflate_symbol, which this undoes. */
CT_SHARED ct_symbol_range ct_range_of(unsigned least, unsigned rank, unsigned kept) {
    unsigned extra = rank >> kept > 0 ? (rank >> kept) - 1 : 0;
    ct_symbol_range range = {least + ((rank - (extra << kept)) << extra), extra};
    return range;
}

CT_SHARED ct_symbol_range ct_length_range(unsigned symbol) {
    return symbol == CT_DEFLATE_LETTERS - 1 ? ct_range_of(258, 0, 2)
                                            : ct_range_of(3, symbol - (CT_DEFLATE_END + 1), 2);
}

CT_SHARED ct_symbol_range ct_distance_range(unsigned symbol) {
    return ct_range_of(1, symbol, 1);
}

/* A whole code. It is slow to ask, so decoders tabulate its short words. */
typedef struct ct_codebook {
    uint16_t ends[CT_LONGEST_CODE + 1];   /* by length: past its last word, filled to 15 bits */
    uint16_t counts[CT_LONGEST_CODE + 1]; /* by length: the words of that length or less */
    uint16_t symbols[CT_NO_SYMBOL];       /* in the order of their words */
} ct_codebook;

/* The lengths must not overfill the code. */
CT_SHARED void ct_codebook_make(const uint8_t *lengths, unsigned count, ct_codebook *book) {
    uint16_t of_length[CT_LONGEST_CODE + 1] = {0}, next[CT_LONGEST_CODE + 1];
    for (unsigned symbol = 0; symbol < count; symbol++)
        of_length[lengths[symbol]]++;
    book->ends[0] = book->counts[0] = 0;
    for (int length = 1; length <= CT_LONGEST_CODE; length++) {
        next[length] = book->counts[length - 1];
        book->counts[length] = (uint16_t)(next[length] + of_length[length]);
        book->ends[length] =
            (uint16_t)(book->ends[length - 1] + of_length[length] * (CT_FULL_CODE >> length));
    }
    next[0] = book->counts[CT_LONGEST_CODE];
    for (unsigned symbol = 0; symbol < count; symbol++)
        book->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;
}

/* The symbol that `bits` begin with, above four bits of length. CT_NO_SYMBOL, of length 0, if they
 * begin with no word of the code. */
CT_SHARED unsigned ct_codebook_find(const ct_codebook *book, uint64_t bits) {
    uint16_t word = (uint16_t)ct_reverse_15_bits((unsigned)bits), length = 0;
#ifndef __CUDACC__
#pragma GCC unroll 1 /* or it is not vectorised */
#endif
    for (int i = 0; i <= CT_LONGEST_CODE; i++)
        length += word >= book->ends[i];
    if (length > CT_LONGEST_CODE)
        return CT_NO_SYMBOL << 4;
    unsigned among_equals = (word - book->ends[length - 1]) >> (CT_LONGEST_CODE - length);
    return (unsigned)book->symbols[book->counts[length - 1] + among_equals] << 4 | length;
}

#endif
