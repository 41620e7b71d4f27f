/* The Huffman codes of a deflate block (RFC 1951). Positions count bits from the start of `input`.
 */
#ifndef CT_IO_GUNZIP_CODES_H
#define CT_IO_GUNZIP_CODES_H

#include "io/gunzip/tokens.h"

enum {
    CT_SYMBOL_BITS = 11,
    CT_DISTANCE_BITS = 9,
    CT_LONGEST_CODE = 15,
    CT_END_OF_BLOCK = 256,
    CT_LAST_LENGTH = 285,
    CT_LAST_DISTANCE = 29,
    CT_MOST_SYMBOLS = 288,
    CT_LOOKAHEAD = 640, /* bytes: a search's batch of 256, and a header of under 300 */
    CT_ENTRY_BITS = 63, /* the part of a table entry that says how many bits it takes */
    CT_ENTRY_RARE = 32, /* the tables do not serve this symbol */
};

typedef enum ct_block_kind { CT_BLOCK_STORED, CT_BLOCK_FIXED, CT_BLOCK_DYNAMIC } ct_block_kind;

/* A whole code, for the symbols that the tables leave out. */
typedef struct ct_code {
    uint16_t ends[CT_LONGEST_CODE + 1];   /* by length: past its last word, filled to 15 bits */
    uint16_t counts[CT_LONGEST_CODE + 1]; /* by length: the words of that length or less */
    uint16_t symbols[CT_MOST_SYMBOLS];    /* in the order of their words */
} ct_code;

/* The tables are indexed by the next bits of input. An entry of `first` plus one of `second` is
 * the start of a ct_token. */
typedef struct ct_codes {
    uint16_t first[1 << CT_SYMBOL_BITS];  /* a literal, or 0 */
    uint32_t second[1 << CT_SYMBOL_BITS]; /* a literal, or a length with its extra bits */
    /* From the lowest byte: bits with the extra ones, bits without, and the largest `source`. */
    uint32_t distances[1 << CT_DISTANCE_BITS];
    ct_code symbol_code, distance_code;
    bool are_fixed;
} ct_codes;

/* At least 57 bits. */
CT_INLINE uint64_t ct_bits_at(const uint8_t *input, size_t position) {
    uint64_t word;
    memcpy(&word, input + position / 8, sizeof word);
    return word >> position % 8;
}

/* `count` is under 32. */
CT_INLINE uint32_t ct_low_bits(uint64_t bits, unsigned count) {
    return (uint32_t)bits & ((1u << count) - 1);
}

/* What a length or distance symbol stands for: `base` plus the number in `extra` more bits. */
typedef struct ct_symbol_range {
    unsigned base, extra;
} ct_symbol_range;

CT_INLINE ct_symbol_range ct_length_range(unsigned symbol) {
    unsigned rank = symbol - (CT_END_OF_BLOCK + 1);
    if (rank < 4 || symbol == CT_LAST_LENGTH)
        return (ct_symbol_range){rank < 4 ? 3 + rank : 258, 0};
    return (ct_symbol_range){3 + ((4 + rank % 4) << (rank / 4 - 1)), rank / 4 - 1};
}

CT_INLINE ct_symbol_range ct_distance_range(unsigned symbol) {
    if (symbol < 2)
        return (ct_symbol_range){1 + symbol, 0};
    return (ct_symbol_range){1 + ((2 + symbol % 2) << (symbol / 2 - 1)), symbol / 2 - 1};
}

/* Takes one symbol; CT_MOST_SYMBOLS if the bits are no word of the code. */
unsigned ct_code_take(const ct_code *code, const uint8_t *input, size_t *position);

void ct_codes_set_fixed(ct_codes *codes);
/* Takes a dynamic block's header, from after its first three bits. False if it breaks a rule. */
bool ct_codes_take(ct_codes *codes, const uint8_t *input, size_t *position);
/* Whether ct_codes_take would succeed. */
bool ct_codes_are_at(const uint8_t *input, size_t position);

#endif
