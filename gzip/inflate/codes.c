#include "gzip/inflate/codes.h"

#include "gzip/inflate/block_header.h"

/* The word of code->symbols[rank], as the input has it. */
CT_INLINE unsigned word_of(const ct_codebook *code, unsigned rank, unsigned length) {
    return ct_reverse_15_bits(code->ends[length] -
                              (code->counts[length] - rank) * (CT_FULL_CODE >> length));
}

CT_INLINE void fill(uint32_t *table, unsigned table_bits, unsigned word, unsigned length,
                    uint32_t entry) {
    for (; word < 1u << table_bits; word += 1u << length)
        table[word] = entry;
}

/* A length's extra bits are looked up with its word. */
static void tabulate_length(uint32_t *table, unsigned symbol, unsigned word, unsigned length) {
    ct_symbol_range range = ct_length_range(symbol);
    unsigned bits = length + range.extra;
    if (bits > CT_SYMBOL_BITS)
        return;
    for (unsigned i = 0; i < 1u << range.extra && range.base + i <= CT_TOKEN_LONGEST; i++)
        fill(table, CT_SYMBOL_BITS, word | i << length, bits, bits | -(range.base + i) << 24);
}

static void tabulate_symbols(const uint8_t *lengths, ct_codes *codes) {
    const ct_codebook *code = &codes->symbol_code;
    const uint32_t one_literal = 1 << CT_TOKEN_COUNT_SHIFT;
    unsigned length_ranks[CT_DEFLATE_LETTERS - CT_DEFLATE_END], length_count = 0;
    /* The table doubles for each bit of a word, which repeats the shorter literals' entries. */
    codes->second[0] = CT_ENTRY_RARE;
    for (unsigned length = 1, size = 1; length <= CT_SYMBOL_BITS; length++, size *= 2) {
        memcpy(codes->second + size, codes->second, size * sizeof *codes->second);
        for (unsigned rank = code->counts[length - 1]; rank < code->counts[length]; rank++) {
            unsigned symbol = code->symbols[rank];
            if (symbol < CT_DEFLATE_END)
                codes->second[word_of(code, rank, length)] = length | one_literal | symbol << 16;
            else if (symbol > CT_DEFLATE_END && symbol < CT_DEFLATE_LETTERS)
                length_ranks[length_count++] = rank;
        }
    }
    for (unsigned i = 0; i < length_count; i++) {
        unsigned rank = length_ranks[i], symbol = code->symbols[rank], length = lengths[symbol];
        tabulate_length(codes->second, symbol, word_of(code, rank, length), length);
    }
    for (size_t i = 0; i < CT_COUNT(codes->first); i++) {
        uint32_t entry = codes->second[i];
        codes->first[i] = (uint16_t)(entry & one_literal ? entry | entry >> 8 : 0);
    }
}

static void tabulate_distances(const uint8_t *lengths, ct_codes *codes) {
    const ct_codebook *code = &codes->distance_code;
    fill(codes->distances, CT_DISTANCE_BITS, 0, 0, CT_ENTRY_RARE);
    for (unsigned rank = 0; rank < code->counts[CT_DISTANCE_BITS]; rank++) {
        unsigned symbol = code->symbols[rank], length = lengths[symbol];
        ct_symbol_range range = ct_distance_range(symbol);
        if (symbol < CT_DEFLATE_DISTANCES)
            fill(codes->distances, CT_DISTANCE_BITS, word_of(code, rank, length), length,
                 (length + range.extra) | length << 8 | (CT_DEFLATE_WINDOW - range.base) << 16);
    }
}

static void tabulate(const ct_code_lengths *lengths, ct_codes *codes) {
    const uint8_t *of_distances = lengths->of + lengths->letters;
    ct_codebook_make(lengths->of, lengths->letters, &codes->symbol_code);
    ct_codebook_make(of_distances, lengths->distances, &codes->distance_code);
    tabulate_symbols(lengths->of, codes);
    tabulate_distances(of_distances, codes);
}

void ct_codes_set_fixed(ct_codes *codes) {
    if (codes->are_fixed)
        return;
    ct_code_lengths lengths;
    ct_fixed_lengths(&lengths);
    tabulate(&lengths, codes);
    codes->are_fixed = true;
}

bool ct_codes_take(ct_codes *codes, const uint8_t *input, size_t *position) {
    ct_code_lengths lengths;
    if (!ct_take_lengths(input, position, &lengths))
        return false;
    tabulate(&lengths, codes);
    codes->are_fixed = false;
    return true;
}
