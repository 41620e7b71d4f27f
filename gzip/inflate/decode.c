/* Huffman decoding: from the bits of a deflate stream to tokens (tokens.h), which expand.c later
 * turns into bytes.
 *
 * A deflate block is a series of symbols, whose codes have different lengths. A symbol is a literal
 * byte, the end of the block, or the length of a match. A length is followed by the match's
 * distance. Both may have "extra bits" after their code, which pick a number from a range.
 *
 * The obvious loop over symbols is slow for two reasons, and this file answers each:
 *
 * - Where a symbol starts is known only once the one before it has been looked up, so the core
 *   mostly waits for table lookups. Here up to four decoders, each at its own place in the file,
 *   take turns on one thread. While one waits for a lookup, the core works on the others.
 * - Whether a literal or a match comes next cannot be predicted, so a branch on it is often guessed
 *   wrong. Here a step makes the same three lookups whatever comes next, and the tables (codes.h)
 *   are built so that a lookup that does not apply changes nothing.
 *
 * The tables serve only the common symbols. Long codes, long matches, the end of a block and errors
 * go through take_rare_step, which is the obvious decoder.
 *
 * Positions in the input count bits. */
#include "gzip/inflate/decode.h"

/* The most bits that a step can consume: the longest code of a length and its extra bits, and then
 * the same for a distance. */
enum { STEP_BITS = 15 + 5 + 15 + 13 };

static ct_token literal_token(unsigned literal) {
    return (ct_token){.count = 1 << CT_TOKEN_COUNT_SHIFT, .literals = {(uint8_t)literal}};
}

/* A token without literals, which keeps a 16-bit length where they would be. */
static ct_token long_token(int8_t kind, size_t length, unsigned source) {
    return (ct_token){0, {(uint8_t)length, (uint8_t)(length >> 8)}, kind, (uint16_t)source};
}

static void end_block(ct_decoder *d) {
    d->state = d->in_last_block ? CT_AFTER_LAST_BLOCK : CT_BETWEEN_BLOCKS;
}

/* A codebook's entry is the symbol times 16, plus the length of its code. */
static unsigned take_symbol(ct_decoder *d, const uint8_t *input, const ct_codebook *book) {
    unsigned entry = ct_codebook_find(book, ct_bits_at(input, d->position));
    d->position += entry % 16;
    return entry / 16;
}

/* Reads the extra bits of a length or a distance, and returns that length or distance. */
static unsigned take_number(ct_decoder *d, const uint8_t *input, ct_symbol_range range) {
    return range.base + ct_take_bits(input, &d->position, range.extra);
}

static void take_match(ct_decoder *d, const uint8_t *input, unsigned symbol) {
    unsigned length = take_number(d, input, ct_length_range(symbol));
    symbol = take_symbol(d, input, &d->codes.distance_code);
    if (symbol >= CT_DEFLATE_DISTANCES) {
        d->state = CT_BROKEN;
        return;
    }
    unsigned source = CT_DEFLATE_WINDOW - take_number(d, input, ct_distance_range(symbol));
    *d->next = long_token(length > CT_TOKEN_LONGEST ? CT_TOKEN_LONG : (int8_t) - (int)length,
                          length, source);
}

/* Decodes one symbol of any kind, and writes one token, which is empty at a block's end or an
 * error. It is not inlined, so that it takes no registers from the fast loop. */
__attribute__((noinline)) static void take_rare_step(ct_decoder *d, const uint8_t *input) {
    unsigned symbol = take_symbol(d, input, &d->codes.symbol_code);
    *d->next = (ct_token){0};
    if (symbol < CT_DEFLATE_END)
        *d->next = literal_token(symbol);
    else if (symbol == CT_DEFLATE_END)
        end_block(d);
    else if (symbol < CT_DEFLATE_LETTERS)
        take_match(d, input, symbol);
    else
        d->state = CT_BROKEN;
}

#define EACH_DECODER _Pragma("GCC unroll 4") for (int i = 0; i < count; i++)

/* The fast loop. In each step, each of the `count` decoders writes one token, from three lookups:
 *
 * 1. `first` gives a literal if one comes next. If not, it gives 0, which consumes no bits.
 * 2. `second` gives the symbol after that: a literal, or the length of a match.
 * 3. `distances` gives the match's distance. If there is no match, its answer is set to 0.
 *
 * The entries of `first` and `second` are laid out so that their sum is the first four bytes of the
 * token: the number of literals, the literals and the length. The lowest six bits of every entry
 * say how many bits of input it consumes, so the same sum adds those up too.
 *
 * Each lookup is made for all decoders before the next is made for any, so that their waits
 * overlap. There are no checks of bounds: steps_ahead has made sure that `steps` steps fit. The
 * loop ends early when a decoder reaches the end of its block or an error. */
CT_INLINE void take_steps_of(ct_decoder *const *busy, const int count, const uint8_t *input,
                             size_t steps) {
    ct_decoder *d[CT_DECODERS];
    uint64_t bits[CT_DECODERS]; /* each decoder's next input, with the first bit lowest */
    EACH_DECODER {
        /* If all decoders are busy, they are neighbours in one array. Saying so lets the compiler
         * reach all four through one register. */
        d[i] = count == CT_DECODERS ? busy[0] + i : busy[i];
        bits[i] = ct_bits_at(input, d[i]->position);
    }
    for (size_t step = 0; step < steps; step++) {
        uint32_t start[CT_DECODERS]; /* the first four bytes of each token */
        if (step % 8 == 0) {
            EACH_DECODER __builtin_prefetch(input + d[i]->position / 8 + 256);
            EACH_DECODER __builtin_prefetch(d[i]->next + 64, 1);
        }
        EACH_DECODER start[i] = d[i]->codes.first[ct_low_bits(bits[i], CT_SYMBOL_BITS)];
        EACH_DECODER {
            bits[i] >>= start[i] & CT_ENTRY_BITS;
            uint32_t second = d[i]->codes.second[ct_low_bits(bits[i], CT_SYMBOL_BITS)];
            bits[i] >>= second & CT_ENTRY_BITS;
            start[i] += second;
        }
        EACH_DECODER {
            uint32_t distance = d[i]->codes.distances[ct_low_bits(bits[i], CT_DISTANCE_BITS)];
            /* A match's length is stored negated in the top byte. So this shift gives all ones
             * after a length, which keeps `distance`, and 0 after a literal, which clears it. */
            distance &= (uint32_t)((int32_t)start[i] >> 31);
            size_t taken = (start[i] + distance) & CT_ENTRY_BITS;
            /* A symbol that is not in the tables claims a huge number of bits, so this one test
             * finds it. The position has not moved yet, so the slow decoder starts afresh. */
            if (__builtin_expect(taken >= CT_ENTRY_RARE, 0)) {
                take_rare_step(d[i], input);
                d[i]->next++;
                bits[i] = ct_bits_at(input, d[i]->position);
                steps = d[i]->state == CT_IN_CODED_BLOCK ? steps : 0;
                continue;
            }
            size_t position = d[i]->position += taken;
            ct_token *token = d[i]->next++;
            /* Byte 0 of `distance` counts the bits of its code and its extra bits together, and
             * byte 1 those of the code alone. The high half is the token's `source` if the extra
             * bits are 0. A greater distance means a lower source, so they are subtracted. */
            uint32_t extra = ct_low_bits(bits[i], (uint8_t)distance) >> (distance >> 8 & 31);
            memcpy(token, &start[i], sizeof start[i]);
            token->source = (uint16_t)((distance >> 16) - extra);
            bits[i] = ct_bits_at(input, position);
        }
    }
}

/* The loop uses no vectors. It is compiled for each vector width because the processors with wide
 * vectors also have BMI2, whose shifts are faster. A constant `count` lets EACH_DECODER unroll. */
CT_VECTORISED(take_steps, (ct_decoder *const *busy, int count, const uint8_t *input, size_t steps),
              (busy, count, input, steps)) {
    _Static_assert(CT_DECODERS == 4, "each count has its loop");
    switch (count) {
    case 1: take_steps_of(busy, 1, input, steps); break;
    case 2: take_steps_of(busy, 2, input, steps); break;
    case 3: take_steps_of(busy, 3, input, steps); break;
    default: take_steps_of(busy, 4, input, steps); break;
    }
}

/* A stored block holds uncompressed bytes. It starts at the next whole byte, with its length in 16
 * bits and then the same bits inverted. */
static void begin_stored_block(ct_decoder *d, const uint8_t *input) {
    d->position = (d->position + 7) / 8 * 8;
    uint64_t lengths = ct_bits_at(input, d->position);
    d->position += 32;
    d->stored_left = (uint16_t)lengths;
    d->state = (uint16_t)(lengths ^ lengths >> 16) == UINT16_MAX ? CT_IN_STORED_BLOCK : CT_BROKEN;
    if (d->state == CT_IN_STORED_BLOCK && d->stored_left == 0)
        end_block(d);
}

/* The bytes are not copied here. Two tokens tell how many there are and where in the input. */
static void take_stored_bytes(ct_decoder *d, size_t limit) {
    size_t length = CT_MIN(d->stored_left, (limit - d->position) / 8);
    uint32_t offset = (uint32_t)(d->position / 8);
    *d->next++ = long_token(CT_TOKEN_STORED, length, 0);
    memcpy(d->next++, &offset, sizeof offset);
    d->position += 8 * length;
    d->stored_left -= length;
    if (d->stored_left == 0)
        end_block(d);
}

/* Reads a block's header. Returns false, without moving, if the decoder has reached its goal: that
 * is the first block with codes of its own (a dynamic one) at or after `d->goal`. */
static bool begin_block(ct_decoder *d, const uint8_t *input) {
    uint64_t bits = ct_bits_at(input, d->position);
    unsigned kind = bits >> 1 & 3;
    if (kind == CT_BLOCK_DYNAMIC && d->position >= d->goal)
        return false;
    d->in_last_block = bits & 1;
    d->position += 3;
    d->state = CT_IN_CODED_BLOCK;
    if (kind == CT_BLOCK_STORED)
        begin_stored_block(d, input);
    else if (kind == CT_BLOCK_FIXED)
        ct_codes_set_fixed(&d->codes);
    else if (kind != CT_BLOCK_DYNAMIC || !ct_codes_take(&d->codes, input, &d->position))
        d->state = CT_BROKEN;
    return true;
}

/* Takes the decoder through headers and stored blocks until it is in a block of Huffman codes.
 * Returns how many steps it can take there without starting one past `limit` or running out of room
 * for tokens. Returns 0 if the decoder has to stop. */
static size_t steps_ahead(ct_decoder *d, const uint8_t *input, size_t limit) {
    while (d->position < limit && d->end - d->next >= CT_STEP_TOKENS) {
        if (d->state == CT_IN_CODED_BLOCK)
            return CT_MIN((limit - d->position) / STEP_BITS + 1, (size_t)(d->end - d->next));
        if (d->state == CT_IN_STORED_BLOCK)
            take_stored_bytes(d, limit);
        else if (d->state != CT_BETWEEN_BLOCKS || !begin_block(d, input))
            break;
    }
    return 0;
}

/* Each round runs the decoders that can go on, for as many steps as is safe for all of them. */
void ct_decode(ct_simd simd, ct_decoder *decoders, int count, const uint8_t *input, size_t limit) {
    for (;;) {
        ct_decoder *busy[CT_DECODERS];
        int busy_count = 0;
        size_t steps = SIZE_MAX;
        for (int i = 0; i < count; i++) {
            size_t ahead = steps_ahead(&decoders[i], input, limit);
            if (ahead > 0) {
                busy[busy_count++] = &decoders[i];
                steps = CT_MIN(steps, ahead);
            }
        }
        if (busy_count == 0)
            return;
        take_steps[simd](busy, busy_count, input, steps);
    }
}
