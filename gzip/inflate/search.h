/* Finding a deflate block without having decoded the ones before it. */
#ifndef CT_GZIP_INFLATE_SEARCH_H
#define CT_GZIP_INFLATE_SEARCH_H

#include "core/exec/simd.h"

/* The first position before `end` that looks like the start of a dynamic block other than the
 * last, or `end`, which CT_LOOKAHEAD bytes follow. Positions count bits. It is a guess: it may miss
 * a block, and other bits may look like one. */
size_t ct_find_block(ct_simd simd, const uint8_t *input, size_t position, size_t end);

#endif
