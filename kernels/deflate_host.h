/* What the host's portable and AVX-512 encoders share. */
#ifndef CT_KERNELS_DEFLATE_HOST_H
#define CT_KERNELS_DEFLATE_HOST_H

#include "kernels/deflate_words.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read and written as stored");

enum {
    CT_CHUNK_GROUPS = CT_DEFLATE_CHUNK / CT_DEFLATE_GROUP,
    CT_HOST_HASH_BITS = 13
};

/* A chunk on its way through the encoder. */
typedef struct ct_deflater {
    _Alignas(64) uint16_t distances[CT_CHUNK_GROUPS][CT_GROUP_WORDS];
    uint64_t starts[CT_CHUNK_GROUPS]; /* the words at which literals or a match begin */
    uint16_t last_seen[1 << CT_HOST_HASH_BITS];
    const uint8_t *bytes;
    int groups;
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

#endif
