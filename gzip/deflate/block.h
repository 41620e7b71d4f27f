/* A deflate block with dynamic codes (RFC 1951, 3.2.5 and 3.2.7), for the host and the device. */
#ifndef CT_GZIP_DEFLATE_BLOCK_H
#define CT_GZIP_DEFLATE_BLOCK_H

#include "gzip/deflate/huffman.h"
#include "gzip/format.h"

enum {
    /* Deflate allows 15. At 12, four literals fit one 64-bit store and a code fits 16 bits. */
    CT_DEFLATE_CODE_LIMIT = 12,
    CT_DEFLATE_HEADER_WORDS = 76,
    CT_DEFLATE_STORED_HEADER = 5
};

/* A symbol and the plain bits that follow its code. */
typedef struct ct_symbol {
    uint32_t index, extra, extra_length;
} ct_symbol;

/* Up to 56 bits of the stream, the first lowest. */
typedef struct ct_bits {
    uint64_t bits;
    uint32_t length;
} ct_bits;

CT_SHARED int ct_highest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return 31 - __clz((int)bits);
#else
    return 31 - __builtin_clz(bits);
#endif
}

/* Lengths and distances are both like small floats: an exponent and the top `kept` bits of the
 * mantissa make the symbol. */
CT_SHARED ct_symbol ct_deflate_symbol(uint32_t first, uint32_t value, int kept) {
    uint32_t extra_length = ct_highest_bit(value | 1U << kept) - kept;
    ct_symbol symbol = {first + (extra_length << kept) + (value >> extra_length),
                        value & ((1U << extra_length) - 1), extra_length};
    return symbol;
}

/* From 3 to 257 bytes. */
CT_SHARED ct_symbol ct_length_symbol(uint32_t bytes) {
    return ct_deflate_symbol(CT_DEFLATE_END + 1, bytes - 3, 2);
}

CT_SHARED ct_symbol ct_distance_symbol(uint32_t bytes) {
    return ct_deflate_symbol(CT_DEFLATE_FIRST_DISTANCE, bytes - 1, 1);
}

/* How many plain bits follow the symbol's code. */
CT_SHARED int ct_extra_length(int index) {
    int length = index >= CT_DEFLATE_FIRST_DISTANCE ? (index - CT_DEFLATE_FIRST_DISTANCE) / 2 - 1
                                                    : (index - CT_DEFLATE_END - 1) / 4 - 1;
    return length > 0 ? length : 0;
}

CT_SHARED ct_bits ct_join_bits(ct_bits first, ct_bits second) {
    ct_bits both = {first.bits | second.bits << first.length, first.length + second.length};
    return both;
}

CT_SHARED ct_bits ct_plain_bits(uint64_t bits, uint32_t length) {
    ct_bits plain = {bits, length};
    return plain;
}

CT_SHARED ct_bits ct_coded_bits(ct_code code) {
    return ct_plain_bits(ct_code_bits(code), ct_code_length(code));
}

CT_SHARED ct_bits ct_symbol_bits(const ct_code *codes, ct_symbol symbol) {
    return ct_join_bits(ct_coded_bits(codes[symbol.index]),
                        ct_plain_bits(symbol.extra, symbol.extra_length));
}

/* The header of a stored block that starts on a byte boundary, and is not the last. */
CT_SHARED ct_bits ct_stored_header(uint32_t bytes) {
    return ct_plain_bits((uint64_t)(bytes | ~bytes << 16) << 8, 8 * CT_DEFLATE_STORED_HEADER);
}

/* An empty stored block, which takes a stream of `length` bits to a byte boundary. */
CT_SHARED ct_bits ct_flush_bits(uint32_t length) {
    return ct_join_bits(ct_plain_bits(0, 3 + (-(length + 3) & 7)), ct_plain_bits(0xffff0000, 32));
}

/* ---- The header ---- */

typedef struct ct_deflate_block {
    ct_code codes[CT_DEFLATE_SYMBOLS];
    uint32_t header[CT_DEFLATE_HEADER_WORDS]; /* zeros past its length */
    uint32_t header_length;                   /* in bits */
} ct_deflate_block;

typedef struct ct_deflate_work {
    ct_huffman_work huffman;
    uint8_t lengths[CT_DEFLATE_SYMBOLS];
    uint8_t run_symbols[CT_DEFLATE_SYMBOLS], run_extras[CT_DEFLATE_SYMBOLS];
    uint32_t run_counts[CT_RUN_SYMBOLS];
    ct_code run_codes[CT_RUN_SYMBOLS];
} ct_deflate_work;

CT_SHARED void ct_header_add(ct_deflate_block *block, ct_bits more) {
    uint64_t shifted = more.bits << block->header_length % 32;
    block->header[block->header_length / 32] |= (uint32_t)shifted;
    block->header[block->header_length / 32 + 1] |= (uint32_t)(shifted >> 32);
    block->header_length += more.length;
}

/* Lists an alphabet's lengths up to its last code, and returns how many that is. */
CT_SHARED int ct_header_list(const ct_code *codes, int symbols, uint8_t *lengths) {
    while (!codes[symbols - 1])
        symbols--;
    for (int symbol = 0; symbol < symbols; symbol++)
        lengths[symbol] = (uint8_t)ct_code_length(codes[symbol]);
    return symbols;
}

CT_SHARED int ct_header_find_runs(int count, ct_deflate_work *work) {
    for (int symbol = 0; symbol < CT_RUN_SYMBOLS; symbol++)
        work->run_counts[symbol] = 0;
    int runs = 0;
    for (int at = 0, span; at < count; at += span, runs++) {
        int symbol = work->lengths[at];
        int longest = symbol == 0 ? 138 : at > 0 && work->lengths[at - 1] == symbol ? 6 : 1;
        for (span = 1; span < longest && at + span < count && work->lengths[at + span] == symbol;)
            span++;
        if (span < 3)
            span = 1;
        else
            symbol = symbol ? CT_RUN_SAME : span < 11 ? CT_RUN_FEW_ZEROS : CT_RUN_MANY_ZEROS;
        work->run_symbols[runs] = (uint8_t)symbol;
        work->run_extras[runs] = (uint8_t)(span >= 11 ? span - 11 : span >= 3 ? span - 3 : 0);
        work->run_counts[symbol]++;
    }
    return runs;
}

/* Makes the codes and the header of a block, not the last, whose symbols occur `counts` times. */
CT_SHARED void ct_deflate_plan_block(const uint32_t *counts, ct_deflate_block *block,
                                     ct_deflate_work *work) {
    memset(block, 0, sizeof *block);
    ct_code *distance_codes = block->codes + CT_DEFLATE_FIRST_DISTANCE;
    ct_huffman_build(counts, CT_DEFLATE_LETTERS, CT_DEFLATE_CODE_LIMIT, block->codes,
                     &work->huffman);
    ct_huffman_build(counts + CT_DEFLATE_FIRST_DISTANCE, CT_DEFLATE_DISTANCES,
                     CT_DEFLATE_CODE_LIMIT, distance_codes, &work->huffman);
    int letters = ct_header_list(block->codes, CT_DEFLATE_LETTERS, work->lengths);
    int distances = ct_header_list(distance_codes, CT_DEFLATE_DISTANCES, work->lengths + letters);
    int runs = ct_header_find_runs(letters + distances, work);
    ct_huffman_build(work->run_counts, CT_RUN_SYMBOLS, CT_RUN_CODE_LIMIT, work->run_codes,
                     &work->huffman);
    int places = CT_RUN_SYMBOLS;
    while (places > 4 && !work->run_codes[ct_header_order(places - 1)])
        places--;

    ct_header_add(block, ct_plain_bits(CT_BLOCK_DYNAMIC << 1, 3));
    ct_header_add(block, ct_plain_bits(letters - 257, 5));
    ct_header_add(block, ct_plain_bits(distances - 1, 5));
    ct_header_add(block, ct_plain_bits(places - 4, 4));
    for (int place = 0; place < places; place++)
        ct_header_add(block,
                      ct_plain_bits(ct_code_length(work->run_codes[ct_header_order(place)]), 3));
    for (int run = 0; run < runs; run++) {
        uint32_t index = work->run_symbols[run];
        ct_symbol symbol = {index, work->run_extras[run], ct_run_extra_length(index)};
        ct_header_add(block, ct_symbol_bits(work->run_codes, symbol));
    }
}

#endif
