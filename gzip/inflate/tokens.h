/* What lies between Huffman decoding, which needs no earlier output, and copying, which does. */
#ifndef CT_GZIP_INFLATE_TOKENS_H
#define CT_GZIP_INFLATE_TOKENS_H

#include "core/base/memory.h"
#include "core/exec/simd.h"
#include "gzip/format.h"

#include <string.h>

enum {
    CT_TOKEN_COUNT_SHIFT = 6,
    CT_TOKEN_LONGEST = 126, /* the most that `minus_length` itself holds */
    CT_TOKEN_LONG = -127,   /* a match, whose length stands in place of the literals */
    CT_TOKEN_STORED = -128, /* the same for stored bytes; the next token is their offset */
};

/* Up to two literals, and then a match or nothing. The first four bytes are a sum of two table
 * entries (see codes.h), which is why the length is negative: its sign marks a match. */
typedef struct ct_token {
    uint8_t count; /* of literals, above CT_TOKEN_COUNT_SHIFT bits that mean nothing here */
    uint8_t literals[2];
    int8_t minus_length;
    uint16_t source; /* CT_DEFLATE_WINDOW less the distance */
} ct_token;

/* Output, with CT_DEFLATE_WINDOW bytes of room before `next` and CT_EXPAND_SLACK after `end`. */
typedef struct ct_expansion {
    uint8_t *next, *end;
    size_t history; /* how many of the bytes before `next` are real, up to CT_DEFLATE_WINDOW */
} ct_expansion;

enum { CT_EXPAND_SLACK = 65536 + 64 };

/* Turns tokens into bytes until they are used up or `out` has reached its end. Returns the first
 * token left, or NULL for a match that reaches before the start. `input` is what was decoded. */
const ct_token *ct_expand(const ct_token *token, const ct_token *end, const uint8_t *input,
                          ct_expansion *out);

#endif
