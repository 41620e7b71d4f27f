/* The tables by which a core decodes a deflate block. */
#ifndef CT_GZIP_INFLATE_CODES_H
#define CT_GZIP_INFLATE_CODES_H

#include "gzip/inflate/block_codes.h"
#include "gzip/inflate/tokens.h"

enum {
    CT_SYMBOL_BITS = 11,
    CT_DISTANCE_BITS = 8,
    CT_ENTRY_BITS = 63, /* the part of a table entry that says how many bits it takes */
    /* The entry of a symbol that the tables do not serve: so many bits that a step's sum shows it,
     * and no more than fit beside two other entries. A step that truly takes as many is rare too.
     */
    CT_ENTRY_RARE = CT_ENTRY_BITS - 2 * CT_SYMBOL_BITS,
};

/* The tables are indexed by the next bits of input. An entry of `first` plus one of `second` is
 * the start of a ct_token. */
typedef struct ct_codes {
    uint16_t first[1 << CT_SYMBOL_BITS];  /* a literal, or 0 */
    uint32_t second[1 << CT_SYMBOL_BITS]; /* a literal, or a length with its extra bits */
    /* From the lowest byte: bits with the extra ones, bits without, and the largest `source`. */
    uint32_t distances[1 << CT_DISTANCE_BITS];
    ct_codebook symbol_code, distance_code;
    bool are_fixed;
} ct_codes;

void ct_codes_set_fixed(ct_codes *codes);
/* Takes a dynamic block's header, from after its first three bits. False if it breaks a rule. */
bool ct_codes_take(ct_codes *codes, const uint8_t *input, size_t *position);

#endif
