/* One stream of bits leaves a core idle, since each symbol's place depends on the one before, and
 * literal or match is a branch that cannot be predicted. So several decoders take turns, and a
 * step does the same work whatever it meets. */
#include "gzip/inflate/decode.h"

/* No step takes more than a match with the longest words and the most extra bits. */
enum { STEP_BITS = 15 + 5 + 15 + 13 };

static ct_token literal_token(unsigned literal) {
    return (ct_token){.count = 1 << CT_TOKEN_COUNT_SHIFT, .literals = {(uint8_t)literal}};
}

static ct_token long_token(int8_t kind, size_t length, unsigned source) {
    return (ct_token){0, {(uint8_t)length, (uint8_t)(length >> 8)}, kind, (uint16_t)source};
}

static void end_block(ct_decoder *d) {
    d->state = d->in_last_block ? CT_AFTER_LAST_BLOCK : CT_BETWEEN_BLOCKS;
}

static unsigned take_symbol(ct_decoder *d, const uint8_t *input, const ct_codebook *book) {
    unsigned entry = ct_codebook_find(book, ct_bits_at(input, d->position));
    d->position += entry % 16;
    return entry / 16;
}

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

/* Takes one symbol, of any kind, and writes one token. */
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

/* A step takes a literal if one comes, then a literal or a match, and writes one token. Each table
 * is asked for all decoders before any answer is used. Stops early when a block ends. */
CT_INLINE void take_steps_of(ct_decoder *const *busy, const int count, const uint8_t *input,
                             size_t steps) {
    ct_decoder *d[CT_DECODERS];
    uint64_t bits[CT_DECODERS];
    EACH_DECODER {
        /* Registers are scarce, and when all are busy one serves for every decoder's address. */
        d[i] = count == CT_DECODERS ? busy[0] + i : busy[i];
        bits[i] = ct_bits_at(input, d[i]->position);
    }
    for (size_t step = 0; step < steps; step++) {
        uint32_t start[CT_DECODERS];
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
            distance &= (uint32_t)((int32_t)start[i] >> 31); /* 0 without a match */
            size_t taken = (start[i] + distance) & CT_ENTRY_BITS;
            if (__builtin_expect(taken >= CT_ENTRY_RARE, 0)) {
                take_rare_step(d[i], input);
                d[i]->next++;
                bits[i] = ct_bits_at(input, d[i]->position);
                steps = d[i]->state == CT_IN_CODED_BLOCK ? steps : 0;
                continue;
            }
            size_t position = d[i]->position += taken;
            ct_token *token = d[i]->next++;
            uint32_t extra = ct_low_bits(bits[i], (uint8_t)distance) >> (distance >> 8 & 31);
            memcpy(token, &start[i], sizeof start[i]);
            token->source = (uint16_t)((distance >> 16) - extra);
            bits[i] = ct_bits_at(input, position);
        }
    }
}

/* The widths matter for BMI2's shifts alone. */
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

static void begin_stored_block(ct_decoder *d, const uint8_t *input) {
    d->position = (d->position + 7) / 8 * 8;
    uint64_t lengths = ct_bits_at(input, d->position);
    d->position += 32;
    d->stored_left = (uint16_t)lengths;
    d->state = (uint16_t)(lengths ^ lengths >> 16) == UINT16_MAX ? CT_IN_STORED_BLOCK : CT_BROKEN;
    if (d->state == CT_IN_STORED_BLOCK && d->stored_left == 0)
        end_block(d);
}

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

/* False at the goal. */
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

/* Goes on to coded symbols, and tells how many steps are sure to fit; 0 if it has to stop. */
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
