/* What the host encoder's versions for each vector width share. */
#ifndef CT_GZIP_DEFLATE_HOST_H
#define CT_GZIP_DEFLATE_HOST_H

#include "gzip/deflate/words.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read and written as stored");

enum {
    CT_CHUNK_GROUPS = CT_DEFLATE_CHUNK / CT_DEFLATE_GROUP,
    CT_HOST_HASH_BITS = 12,
    CT_SAMPLE_SHIFT = 4
};

/* Masks of a group's words. */
typedef struct ct_group_tokens {
    uint64_t starts;   /* those at which literals or a match begin */
    uint64_t literals; /* those of the starts that have no distance */
} ct_group_tokens;

/* A chunk on its way through the encoder. */
typedef struct ct_deflater {
    ct_group_tokens tokens[CT_CHUNK_GROUPS];
    uint64_t last_seen[1 << CT_HOST_HASH_BITS];
    /* Not first, since `settle` may read one before a group's and ignore it. */
    _Alignas(64) uint16_t distances[CT_CHUNK_GROUPS][CT_GROUP_WORDS];
    const uint8_t *bytes;
    int groups, token_count;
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

/* One group in 1 << CT_SAMPLE_SHIFT: evenly spread, yet in step with no row length. */
CT_INLINE bool ct_is_sampled(int group) {
    return ct_word_hash(group, CT_SAMPLE_SHIFT) == 0;
}

/* A distance's code and extra bits are (distance << shift) + addend. */
typedef struct ct_distance_tables {
    _Alignas(64) uint32_t shifts[32], addends[32], lengths[32];
} ct_distance_tables;

/* The exponent and top mantissa bit of a float tell the distance symbols apart. */
CT_INLINE uint32_t ct_distance_slot(int32_t distance) {
    float below = (float)distance - 0.5F;
    uint32_t bits;
    memcpy(&bits, &below, sizeof bits);
    return bits >> 22 & 31;
}

CT_INLINE void ct_tabulate_distances(const ct_code *codes, ct_distance_tables *tables) {
    *tables = (ct_distance_tables){0};
    for (uint32_t base = 1; base <= CT_DEFLATE_WINDOW;) {
        ct_symbol symbol = ct_distance_symbol(base);
        ct_bits code = ct_coded_bits(codes[symbol.index]);
        uint32_t slot = ct_distance_slot((int32_t)base);
        tables->shifts[slot] = code.length;
        tables->addends[slot] = (uint32_t)code.bits - (base << code.length);
        tables->lengths[slot] = code.length + symbol.extra_length;
        base += 1U << symbol.extra_length;
    }
}

typedef struct ct_deflate_steps {
    /* Finds the chunk's distances and tokens. */
    void (*parse)(ct_deflater *chunk);
    /* Writes the chunk's literals and matches, and up to 128 stray bytes after them. */
    void (*encode)(const ct_deflater *chunk, ct_bit_writer *writer);
} ct_deflate_steps;

extern const ct_deflate_steps ct_deflate_steps_plain, ct_deflate_steps_avx2;

#endif
