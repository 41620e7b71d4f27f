/* The numbers of deflate (RFC 1951) that packing and unpacking share. */
#ifndef CT_GZIP_FORMAT_H
#define CT_GZIP_FORMAT_H

#include "core/volume/voxel.h"

enum { CT_DEFLATE_WINDOW = 32768 }; /* the farthest that a match reaches back */

typedef enum ct_block_kind { CT_BLOCK_STORED, CT_BLOCK_FIXED, CT_BLOCK_DYNAMIC } ct_block_kind;

/* One array holds both alphabets: letters (literals, the end and lengths), and then distances.
 * Each has two places more than it may use. */
enum {
    CT_DEFLATE_END = 256,
    CT_DEFLATE_LETTERS = 286,
    CT_DEFLATE_FIRST_DISTANCE = 288,
    CT_DEFLATE_DISTANCES = 30,
    CT_DEFLATE_SYMBOLS = 320
};

/* A dynamic block's header lists the codes' lengths in a third alphabet: 0 to 15, and three kinds
 * of run. */
enum { CT_RUN_SAME = 16, CT_RUN_FEW_ZEROS, CT_RUN_MANY_ZEROS, CT_RUN_SYMBOLS };
enum { CT_RUN_CODE_LIMIT = 7 };

/* How many plain bits follow a symbol of the third alphabet. */
CT_SHARED unsigned ct_run_extra_length(unsigned symbol) {
    return symbol < CT_RUN_SAME ? 0 : symbol == CT_RUN_MANY_ZEROS ? 7 : symbol - 14;
}

/* The order of the third alphabet's own lengths: 16, 17, 18, 0, then 8, 7, 9, 6 ... 1, 15. */
CT_SHARED int ct_header_order(int place) {
    return place < 4   ? (CT_RUN_SAME + place) % CT_RUN_SYMBOLS
           : place % 2 ? 9 - place / 2
                       : 6 + place / 2;
}

#endif
