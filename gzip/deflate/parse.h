/* The host encoder's search for matches, which each vector width compiles around its own loops. */
#ifndef CT_GZIP_DEFLATE_PARSE_H
#define CT_GZIP_DEFLATE_PARSE_H

#include "gzip/deflate/host.h"

enum {
    /* An entry of `last_seen` is a word's whole hash, which no other word has, above its place in
     * bytes. Its difference from the entry that it replaces is their distance if the words are
     * equal, and far more if not. Places start out of reach of the cleared table's 0. */
    CT_FIRST_PLACE = 2 * CT_DEFLATE_WINDOW,
    /* Where fewer words than this in a group have an earlier equal, as in interpolated floats,
     * looking for them is mostly left out. Past luck counts up to CT_MOST_CREDIT. */
    CT_WORTHWHILE_MATCHES = 2,
    CT_MOST_CREDIT = 64,
};

typedef struct ct_group_loops {
    /* Which of a group's words equal the bytes `distance` before them. */
    uint64_t (*find_repeats)(const uint8_t *group, size_t distance);
    /* Gives each word the distance to its last equal, or 0. Returns how many have one. */
    int (*find_equal_words)(uint64_t *last_seen, const uint8_t *group, size_t offset,
                            uint16_t *distances);
    /* Only enters the words in the table. */
    void (*enter_words)(uint64_t *last_seen, const uint8_t *group, size_t offset);
    /* Puts the repeats' distances over those. */
    ct_group_tokens (*settle)(uint16_t *distances, ct_repeats repeats, ct_deflate_shape shape);
} ct_group_loops;

CT_INLINE void ct_deflate_parse(ct_deflater *chunk, const ct_group_loops loops) {
    const ct_deflate_shape shape = chunk->shape;
    int credit = CT_MOST_CREDIT, token_count = 0;
    memset(chunk->last_seen, 0, sizeof chunk->last_seen);
    for (int group = 0; group < chunk->groups; group++) {
        size_t offset = (size_t)group * CT_DEFLATE_GROUP;
        const uint8_t *bytes = chunk->bytes + offset;
        uint16_t *distances = chunk->distances[group];
        ct_repeats repeats = {0, 0};
        if (ct_can_reach(offset, shape.voxel_bytes))
            repeats.voxel = loops.find_repeats(bytes, shape.voxel_bytes);
        if (repeats.voxel == UINT64_MAX) {
            distances[0] = (uint16_t)shape.voxel_bytes;
            chunk->tokens[group] = (ct_group_tokens){.starts = 1};
            token_count++;
            continue;
        }
        if (ct_can_reach(offset, shape.row_bytes))
            repeats.row = loops.find_repeats(bytes, shape.row_bytes);
        repeats = ct_choose_repeats(repeats);

        if (repeats.row != UINT64_MAX && (credit > 0 || ct_is_sampled(group))) {
            int found = loops.find_equal_words(chunk->last_seen, bytes, offset, distances);
            if (ct_has_half_steps(shape) && offset > 0)
                loops.enter_words(chunk->last_seen, bytes - 2, offset - 2);
            credit = CT_MIN(CT_MAX(credit, 0) + found - CT_WORTHWHILE_MATCHES, CT_MOST_CREDIT);
        } else {
            memset(distances, 0, sizeof chunk->distances[group]);
        }
        chunk->tokens[group] = loops.settle(distances, repeats, shape);
        token_count += __builtin_popcountll(chunk->tokens[group].starts);
    }
    chunk->token_count = token_count;
}

#endif
