/* What the host encoder's versions for each vector width share. */
#ifndef CT_KERNELS_DEFLATE_HOST_H
#define CT_KERNELS_DEFLATE_HOST_H

#include "kernels/deflate_words.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read and written as stored");

enum {
    CT_CHUNK_GROUPS = CT_DEFLATE_CHUNK / CT_DEFLATE_GROUP,
    CT_HOST_HASH_BITS = 12,
    /* Out of reach of the cleared table's place 0. */
    CT_FIRST_PLACE = 2 * CT_DEFLATE_WINDOW
};

/* A chunk on its way through the encoder. */
typedef struct ct_deflater {
    uint64_t starts[CT_CHUNK_GROUPS]; /* the words at which literals or a match begin */
    uint64_t last_seen[1 << CT_HOST_HASH_BITS];
    /* Not first, since `settle` may read one before a group's and ignore it. */
    _Alignas(64) uint16_t distances[CT_CHUNK_GROUPS][CT_GROUP_WORDS];
    const uint8_t *bytes;
    int groups, tokens;
    ct_deflate_shape shape;
    ct_deflate_block block;
    ct_deflate_work work;
} ct_deflater;

typedef struct ct_bit_writer {
    uint8_t *next;
    uint64_t held;
    uint64_t length; /* below 8 */
} ct_bit_writer;

/* Stores eight bytes, whatever the length. */
CT_INLINE void ct_put_bits(ct_bit_writer *writer, ct_bits more) {
    writer->held |= more.bits << writer->length;
    writer->length += more.length;
    memcpy(writer->next, &writer->held, 8);
    writer->next += writer->length / 8;
    writer->held >>= writer->length & 56;
    writer->length %= 8;
}

/* An entry is a word's whole hash, which no other word has, above its place in bytes. Each is put
 * in the table and becomes its difference from the one before it there: their distance if the
 * words are equal, and far more if not. */
CT_INLINE void ct_exchange_entries(uint64_t *last_seen, uint64_t entries[CT_GROUP_WORDS]) {
#pragma GCC unroll 16
    for (uint64_t *next = entries; next < entries + CT_GROUP_WORDS; next++) {
        uint64_t entry = *next, slot = entry >> (64 - CT_HOST_HASH_BITS);
        *next = entry - last_seen[slot];
        last_seen[slot] = entry;
    }
}

CT_INLINE void ct_enter_entries(uint64_t *last_seen, const uint64_t entries[CT_GROUP_WORDS]) {
#pragma GCC unroll 16
    for (const uint64_t *next = entries; next < entries + CT_GROUP_WORDS; next++)
        last_seen[*next >> (64 - CT_HOST_HASH_BITS)] = *next;
}

typedef struct ct_deflate_steps {
    /* Which of a group's words equal the bytes `distance` before them. */
    uint64_t (*find_repeats)(const uint8_t *group, size_t distance);
    /* Gives each word the distance to its last equal, or 0. Returns how many have one.
     * Without `distances`, the words are only entered in the table. */
    int (*find_equal_words)(uint64_t *last_seen, const uint8_t *group, size_t offset,
                            uint16_t *distances);
    /* Puts the repeats' distances over those, and returns the group's starts. */
    uint64_t (*settle)(uint16_t *distances, ct_repeats repeats, ct_deflate_shape shape);
    /* Writes the chunk's literals and matches, and up to 128 stray bytes after them. */
    void (*encode)(const ct_deflater *chunk, ct_bit_writer *writer);
} ct_deflate_steps;

extern const ct_deflate_steps ct_deflate_steps_plain, ct_deflate_steps_avx2,
    ct_deflate_steps_avx512;

#endif
