/* From deflate's bits to tokens, for several stretches of input at once. */
#ifndef CT_GZIP_INFLATE_DECODE_H
#define CT_GZIP_INFLATE_DECODE_H

#include "gzip/inflate/codes.h"

enum {
    CT_DECODERS = 4,   /* enough to keep a core busy while each waits for its tables */
    CT_STEP_TOKENS = 2 /* the room that a decoder needs to go on */
};

typedef enum ct_decoder_state {
    CT_BETWEEN_BLOCKS,
    CT_IN_STORED_BLOCK,
    CT_IN_CODED_BLOCK,
    CT_AFTER_LAST_BLOCK,
    CT_BROKEN
} ct_decoder_state;

/* It can be copied, and go on in other input that holds the same bytes at `position`. */
typedef struct ct_decoder {
    ct_codes codes;
    size_t position;
    size_t goal; /* it stops before the first dynamic block from here on */
    ct_token *next, *end;
    ct_decoder_state state;
    bool in_last_block;
    size_t stored_left;
} ct_decoder;

/* Runs up to CT_DECODERS until each has reached its goal, the end of its room for tokens, the last
 * block's end, an error or `limit`, a whole byte's position that CT_LOOKAHEAD follow. */
void ct_decode(ct_simd simd, ct_decoder *decoders, int count, const uint8_t *input, size_t limit);

#endif
