/* From tokens to bytes. This is the one part that cannot be shared among threads. */
#include "gzip/inflate/tokens.h"

enum { WIDE = 16, MOST_PER_SHORT_TOKEN = 2 + WIDE };

CT_INLINE void copy_wide(uint8_t *to, const uint8_t *from) {
    uint8_t bytes[WIDE];
    memcpy(bytes, from, WIDE);
    memcpy(to, bytes, WIDE);
}

/* Writes a little past the end. */
static void copy_match(uint8_t *to, size_t distance, size_t length) {
    const uint8_t *from = to - distance, *end = to + length;
    if (distance <= 8 && 8 % distance == 0) {
        /* A run of one voxel stays in a register, since reading fresh stores is slow. */
        uint64_t run;
        memcpy(&run, from, sizeof run);
        run &= UINT64_MAX >> (64 - 8 * distance);
        for (size_t bits = 8 * distance; bits < 64; bits *= 2)
            run |= run << bits;
        for (; to < end; to += 4 * sizeof run)
            memcpy(to, (uint64_t[]){run, run, run, run}, 4 * sizeof run);
        return;
    }
    /* Each copy doubles the stretch that repeats. */
    for (; to - from < WIDE && to < end; to += to - from)
        copy_wide(to, from);
    for (; to < end; to += WIDE, from += WIDE)
        copy_wide(to, from);
}

/* Stops at a token that one wide copy does not serve. Inlined, it would store `*next` each time. */
__attribute__((noinline)) static const ct_token *expand_short(const ct_token *token,
                                                              const ct_token *end, uint8_t **next) {
    uint8_t *to = *next;
    for (; token < end; token++) {
        ptrdiff_t minus_length = (ptrdiff_t)token->minus_length, source = token->source;
        if (__builtin_expect(minus_length < -WIDE || source > CT_DEFLATE_WINDOW + minus_length, 0))
            break;
        size_t count = (size_t)token->count >> CT_TOKEN_COUNT_SHIFT;
        memcpy(to, token->literals, sizeof token->literals);
        to += count;
        copy_wide(to, to - CT_DEFLATE_WINDOW + source);
        to -= minus_length;
    }
    *next = to;
    return token;
}

static const ct_token *expand_one(const ct_token *token, const uint8_t *input, ct_expansion *out) {
    size_t count = token->count >> CT_TOKEN_COUNT_SHIFT, length = (size_t)-token->minus_length;
    size_t distance = CT_DEFLATE_WINDOW - token->source;
    if (length > CT_TOKEN_LONGEST)
        length = token->literals[0] | (size_t)token->literals[1] << 8;
    memcpy(out->next, token->literals, sizeof token->literals);
    if (token->minus_length == CT_TOKEN_STORED) {
        uint32_t offset;
        memcpy(&offset, ++token, sizeof offset);
        memcpy(out->next, input + offset, length);
    } else if (length > 0) {
        if (distance > out->history + count)
            return NULL;
        copy_match(out->next + count, distance, length);
    }
    out->next += count + length;
    out->history = CT_MIN(out->history + count + length, CT_DEFLATE_WINDOW);
    return token + 1;
}

const ct_token *ct_expand(const ct_token *token, const ct_token *end, const uint8_t *input,
                          ct_expansion *out) {
    while (token && token < end && out->next < out->end) {
        /* Behind a whole window no distance is too far. */
        if (out->history == CT_DEFLATE_WINDOW) {
            ptrdiff_t fitting = (out->end - out->next) / MOST_PER_SHORT_TOKEN;
            token = expand_short(token, token + CT_MIN(end - token, fitting), &out->next);
        }
        if (token < end)
            token = expand_one(token, input, out);
    }
    return token;
}
