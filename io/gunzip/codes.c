#include "io/gunzip/codes.h"

/* A header spells the lengths of the block's two codes in a third, the "header code". */
enum { HEADER_SYMBOLS = 19, HEADER_BITS = 7, MOST_DISTANCES = 32, FULL = 1 << CT_LONGEST_CODE };

typedef struct code_lengths {
    unsigned symbol_count, distance_count;
    uint8_t of[CT_MOST_SYMBOLS + MOST_DISTANCES]; /* the distances follow the symbols */
} code_lengths;

/* ---- Codes ---- */

/* Words are packed from their highest bit, and everything else from the lowest. */
CT_INLINE unsigned reverse_15_bits(unsigned bits) {
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return __builtin_bswap16((uint16_t)bits) >> 1;
}

/* The lengths must not overfill the code. */
static void make_code(const uint8_t *lengths, unsigned count, ct_code *code) {
    uint16_t of_length[CT_LONGEST_CODE + 1] = {0}, next[CT_LONGEST_CODE + 1];
    for (unsigned symbol = 0; symbol < count; symbol++)
        of_length[lengths[symbol]]++;
    code->ends[0] = code->counts[0] = 0;
    for (int length = 1; length <= CT_LONGEST_CODE; length++) {
        next[length] = code->counts[length - 1];
        code->counts[length] = (uint16_t)(next[length] + of_length[length]);
        code->ends[length] =
            (uint16_t)(code->ends[length - 1] + of_length[length] * (FULL >> length));
    }
    next[0] = code->counts[CT_LONGEST_CODE];
    for (unsigned symbol = 0; symbol < count; symbol++)
        code->symbols[next[lengths[symbol]]++] = (uint16_t)symbol;
}

/* The word of code->symbols[rank], as the input has it. */
CT_INLINE unsigned word_of(const ct_code *code, unsigned rank, unsigned length) {
    return reverse_15_bits(code->ends[length] - (code->counts[length] - rank) * (FULL >> length));
}

unsigned ct_code_take(const ct_code *code, const uint8_t *input, size_t *position) {
    uint16_t word = (uint16_t)reverse_15_bits((unsigned)ct_bits_at(input, *position)), length = 0;
#pragma GCC unroll 1 /* or it is not vectorised */
    for (int i = 0; i <= CT_LONGEST_CODE; i++)
        length += word >= code->ends[i];
    if (length > CT_LONGEST_CODE)
        return CT_MOST_SYMBOLS;
    *position += length;
    unsigned shorter = code->counts[length - 1];
    return code->symbols[shorter + ((word - code->ends[length - 1]) >> (CT_LONGEST_CODE - length))];
}

/* ---- Tables ---- */

CT_INLINE void fill(uint32_t *table, unsigned table_bits, unsigned word, unsigned length,
                    uint32_t entry) {
    for (; word < 1u << table_bits; word += 1u << length)
        table[word] = entry;
}

static void tabulate_length(uint32_t *table, unsigned symbol, unsigned word, unsigned length) {
    ct_symbol_range range = ct_length_range(symbol);
    unsigned bits = length + range.extra;
    if (bits > CT_SYMBOL_BITS)
        return;
    for (unsigned i = 0; i < 1u << range.extra && range.base + i <= CT_TOKEN_LONGEST; i++)
        fill(table, CT_SYMBOL_BITS, word | i << length, bits, bits | -(range.base + i) << 24);
}

static void tabulate_symbols(const uint8_t *lengths, ct_codes *codes) {
    const ct_code *code = &codes->symbol_code;
    const uint32_t one_literal = 1 << CT_TOKEN_COUNT_SHIFT;
    fill(codes->second, CT_SYMBOL_BITS, 0, 0, CT_ENTRY_RARE);
    for (unsigned rank = 0; rank < code->counts[CT_SYMBOL_BITS]; rank++) {
        unsigned symbol = code->symbols[rank], length = lengths[symbol];
        unsigned word = word_of(code, rank, length);
        if (symbol < CT_END_OF_BLOCK)
            fill(codes->second, CT_SYMBOL_BITS, word, length, length | one_literal | symbol << 16);
        else if (symbol > CT_END_OF_BLOCK && symbol <= CT_LAST_LENGTH)
            tabulate_length(codes->second, symbol, word, length);
    }
    for (size_t i = 0; i < CT_COUNT(codes->first); i++) {
        uint32_t entry = codes->second[i];
        codes->first[i] = (uint16_t)(entry & one_literal ? entry | entry >> 8 : 0);
    }
}

static void tabulate_distances(const uint8_t *lengths, ct_codes *codes) {
    const ct_code *code = &codes->distance_code;
    fill(codes->distances, CT_DISTANCE_BITS, 0, 0, CT_ENTRY_RARE);
    for (unsigned rank = 0; rank < code->counts[CT_DISTANCE_BITS]; rank++) {
        unsigned symbol = code->symbols[rank], length = lengths[symbol];
        ct_symbol_range range = ct_distance_range(symbol);
        if (symbol <= CT_LAST_DISTANCE)
            fill(codes->distances, CT_DISTANCE_BITS, word_of(code, rank, length), length,
                 (length + range.extra) | length << 8 | (CT_WINDOW - range.base) << 16);
    }
}

static void tabulate(const code_lengths *lengths, ct_codes *codes) {
    const uint8_t *of_distances = lengths->of + lengths->symbol_count;
    make_code(lengths->of, lengths->symbol_count, &codes->symbol_code);
    make_code(of_distances, lengths->distance_count, &codes->distance_code);
    tabulate_symbols(lengths->of, codes);
    tabulate_distances(of_distances, codes);
}

void ct_codes_set_fixed(ct_codes *codes) {
    if (codes->are_fixed)
        return;
    code_lengths lengths = {.symbol_count = CT_MOST_SYMBOLS, .distance_count = MOST_DISTANCES};
    for (size_t i = 0; i < CT_COUNT(lengths.of); i++)
        lengths.of[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < CT_MOST_SYMBOLS ? 8 : 5;
    tabulate(&lengths, codes);
    codes->are_fixed = true;
}

/* ---- Headers ---- */

CT_INLINE unsigned take_bits(const uint8_t *input, size_t *position, unsigned count) {
    *position += count;
    return ct_low_bits(ct_bits_at(input, *position - count), count);
}

/* An entry of `table` is a symbol above three bits of length. False unless the code is full. */
static bool take_header_code(const uint8_t *input, size_t *position, uint32_t *table) {
    static const uint8_t ORDER[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint8_t lengths[HEADER_SYMBOLS] = {0};
    unsigned filled = 0;
    for (unsigned count = 4 + take_bits(input, position, 4), i = 0; i < count; i++) {
        lengths[ORDER[i]] = (uint8_t)take_bits(input, position, 3);
        filled += (FULL >> lengths[ORDER[i]]) % FULL;
    }
    if (filled != FULL)
        return false;
    ct_code code;
    make_code(lengths, HEADER_SYMBOLS, &code);
    for (unsigned rank = 0; rank < code.counts[HEADER_BITS]; rank++) {
        unsigned symbol = code.symbols[rank], length = lengths[symbol];
        fill(table, HEADER_BITS, word_of(&code, rank, length), length, symbol << 3 | length);
    }
    return true;
}

/* zlib's rule: a code is full, or has one word of one bit, or none. */
static bool is_proper(unsigned filled, unsigned words) {
    return filled == FULL || (words <= 1 && filled == words * FULL / 2);
}

static bool take_lengths(const uint8_t *input, size_t *position, code_lengths *lengths) {
    size_t at = *position;
    unsigned symbols = lengths->symbol_count = 257 + take_bits(input, &at, 5);
    unsigned distances = lengths->distance_count = 1 + take_bits(input, &at, 5);
    uint32_t table[1 << HEADER_BITS];
    if (symbols > CT_LAST_LENGTH + 1 || distances > CT_LAST_DISTANCE + 1 ||
        !take_header_code(input, &at, table))
        return false;
    unsigned filled[2] = {0, 0}, words[2] = {0, 0};
    for (unsigned i = 0; i < symbols + distances;) {
        uint32_t entry = table[ct_low_bits(ct_bits_at(input, at), HEADER_BITS)];
        unsigned symbol = entry >> 3, length = symbol, times = 1;
        at += entry & 7;
        if (symbol > CT_LONGEST_CODE) {
            times = symbol == 18 ? 11 + take_bits(input, &at, 7)
                                 : 3 + take_bits(input, &at, symbol == 17 ? 3 : 2);
            if ((symbol == 16 && i == 0) || i + times > symbols + distances)
                return false;
            length = symbol == 16 ? lengths->of[i - 1] : 0;
        }
        for (; times > 0; times--, i++) {
            lengths->of[i] = (uint8_t)length;
            filled[i >= symbols] += (FULL >> length) % FULL;
            words[i >= symbols] += length > 0;
        }
        if (filled[0] > FULL)
            return false;
    }
    *position = at;
    return lengths->of[CT_END_OF_BLOCK] > 0 && is_proper(filled[0], words[0]) &&
           is_proper(filled[1], words[1]);
}

bool ct_codes_take(ct_codes *codes, const uint8_t *input, size_t *position) {
    code_lengths lengths = {0};
    if (!take_lengths(input, position, &lengths))
        return false;
    tabulate(&lengths, codes);
    codes->are_fixed = false;
    return true;
}

bool ct_codes_are_at(const uint8_t *input, size_t position) {
    code_lengths lengths = {0};
    return take_lengths(input, &position, &lengths);
}
