/* How voxels become deflate's literals and matches, on the host and on the device.
 *
 * The data is cut into 4-byte words, and each word gets a distance on its own: back to the voxel
 * before, to the row above or to the last equal word, or 0 for four literals. Neighbours with one
 * distance make one match. No match leaves its group of 64 words, so a group fits a bit mask, and
 * none waits for another to be parsed. */
#ifndef CT_GZIP_DEFLATE_WORDS_H
#define CT_GZIP_DEFLATE_WORDS_H

#include "gzip/deflate/block.h"
#include "gzip/deflate/deflate.h"

enum { CT_GROUP_WORDS = CT_DEFLATE_GROUP / 4 };

#define CT_HASH_FACTOR 0x9e3779b1U
#define CT_HASH_FOLD 15

/* The top `bits` of a hash that is one to one. Scaled integers are evenly spaced floats, which a
 * product alone would crowd into few slots for some scales: hence the fold. */
CT_SHARED uint32_t ct_word_hash(uint32_t word, int bits) {
    return (word ^ word >> CT_HASH_FOLD) * CT_HASH_FACTOR >> (32 - bits);
}

/* Whether the group at `offset` can be compared with the bytes `distance` before it. */
CT_SHARED bool ct_can_reach(size_t offset, size_t distance) {
    return distance <= offset && distance <= CT_DEFLATE_WINDOW;
}

/* Whether the words that start halfway between two words are remembered too, for later ones to
 * match. Narrow voxels repeat there as often as anywhere. */
CT_SHARED bool ct_has_half_steps(ct_deflate_shape shape) {
    return shape.voxel_bytes < 4;
}

/* In each run of ones, the bits from its lowest seed upward. */
CT_SHARED uint64_t ct_fill_runs_up(uint64_t runs, uint64_t seeds) {
    return (((runs + seeds) ^ runs) & runs) | seeds;
}

/* Which of a group's words repeat the voxel before them, and which the row above. */
typedef struct ct_repeats {
    uint64_t voxel, row;
} ct_repeats;

/* Keeps the repeats worth a match; `row` wins where both are left. The row is further away and so
 * dearer: it is taken only where it carries a match across a change of value. */
CT_SHARED ct_repeats ct_choose_repeats(ct_repeats found) {
    uint64_t runs = found.row & (found.row << 1 | found.row >> 1);
    uint64_t changes = runs & ~found.voxel;
    found.row = 0;
    if (!changes)
        return found;
    uint64_t down = ct_fill_runs_up(ct_reverse_bits(runs), ct_reverse_bits(changes));
    found.row = ct_fill_runs_up(runs, changes) | ct_reverse_bits(down);
    return found;
}

CT_SHARED ct_bits ct_literal_bits(const ct_code *codes, uint32_t word) {
    return ct_join_bits(
        ct_join_bits(ct_coded_bits(codes[word & 255]), ct_coded_bits(codes[word >> 8 & 255])),
        ct_join_bits(ct_coded_bits(codes[word >> 16 & 255]), ct_coded_bits(codes[word >> 24])));
}

/* The words in the literal or match that starts at `word`, by the mask of all that start. */
CT_SHARED uint32_t ct_token_words(uint64_t starts, int word) {
    uint64_t later = (starts >> 1 | (uint64_t)1 << 63) >> word;
#ifdef __CUDA_ARCH__
    return __ffsll((long long)later);
#else
    return __builtin_ctzll(later) + 1;
#endif
}

#endif
