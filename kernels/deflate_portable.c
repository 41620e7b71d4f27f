/* The host encoder's steps in plain C, compiled for any processor and for AVX2. */
#include "kernels/deflate_host.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

CT_INLINE uint32_t load_word(const uint8_t *bytes, size_t word) {
    uint32_t value;
    memcpy(&value, bytes + 4 * word, 4);
    return value;
}

/* From flags of 0 or 255. */
CT_INLINE uint64_t mask_of(const uint8_t flags[CT_GROUP_WORDS]) {
    uint64_t mask = 0;
#if defined(__SSE2__)
    for (int i = 0; i < CT_GROUP_WORDS; i += 16)
        mask |= (uint64_t)_mm_movemask_epi8(_mm_loadu_si128((const void *)(flags + i))) << i;
#else
    for (int i = 0; i < CT_GROUP_WORDS; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, 8);
        mask |= (eight & 0x0101010101010101) * 0x0102040810204080 >> 56 << i;
    }
#endif
    return mask;
}

CT_INLINE uint64_t find_repeats(const uint8_t *group, size_t distance) {
    uint8_t same[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++)
        same[i] = -(load_word(group, i) == load_word(group - distance, i));
    return mask_of(same);
}

CT_INLINE int find_equal_words(uint64_t *last_seen, const uint8_t *group, size_t offset,
                               uint16_t *distances) {
    uint64_t entries[CT_GROUP_WORDS];
    uint32_t place = CT_FIRST_PLACE + offset;
    for (int i = 0; i < CT_GROUP_WORDS; i++, place += 4)
        entries[i] = (uint64_t)ct_word_hash(load_word(group, i), 32) << 32 | place;
    if (!distances) {
        ct_enter_entries(last_seen, entries);
        return 0;
    }
    ct_exchange_entries(last_seen, entries);
    uint16_t found = 0;
    for (int i = 0; i < CT_GROUP_WORDS; i++) {
        uint32_t low = (uint32_t)entries[i], high = (uint32_t)(entries[i] >> 32);
        uint16_t is_near = (high == 0) & (low <= CT_DEFLATE_WINDOW);
        distances[i] = (uint16_t)(low & -is_near);
        found += is_near;
    }
    return found;
}

CT_INLINE void set_distances(uint16_t *distances, uint64_t mask, uint16_t distance) {
    static const uint16_t bit[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                     256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    for (; mask; mask >>= 16, distances += 16)
#pragma GCC unroll 1
        for (int i = 0; i < 16; i++)
            distances[i] = (uint16_t)mask & bit[i] ? distance : distances[i];
}

CT_INLINE uint64_t settle(uint16_t *distances, ct_repeats repeats, ct_deflate_shape shape) {
    set_distances(distances, repeats.voxel, (uint16_t)shape.voxel_bytes);
    set_distances(distances, repeats.row, (uint16_t)shape.row_bytes);
    uint8_t starts[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++)
        starts[i] = -((distances[i] == 0) | (distances[i] != distances[i - 1]));
    return mask_of(starts) | 1;
}

/* The codes with all that can be worked out beforehand. */
typedef struct tables {
    ct_bits literals[256], lengths[CT_GROUP_WORDS + 1];
    const ct_code *codes;
} tables;

CT_INLINE ct_bits word_bits(const tables *by, const uint8_t *bytes, uint32_t distance,
                            uint32_t words) {
    if (distance)
        return ct_join_bits(by->lengths[words],
                            ct_symbol_bits(by->codes, ct_distance_symbol(distance)));
    return ct_join_bits(ct_join_bits(by->literals[bytes[0]], by->literals[bytes[1]]),
                        ct_join_bits(by->literals[bytes[2]], by->literals[bytes[3]]));
}

CT_INLINE void encode(const ct_deflater *chunk, ct_bit_writer *out) {
    tables by = {.codes = chunk->block.codes};
    for (int byte = 0; byte < 256; byte++)
        by.literals[byte] = ct_coded_bits(by.codes[byte]);
    for (int words = 1; words <= CT_GROUP_WORDS; words++)
        by.lengths[words] = ct_symbol_bits(by.codes, ct_length_symbol(4 * words));
    ct_bit_writer writer = *out;
    for (int group = 0; group < chunk->groups; group++) {
        const uint8_t *bytes = chunk->bytes + (size_t)group * CT_DEFLATE_GROUP;
        const uint16_t *distances = chunk->distances[group];
        size_t word = 0;
        for (uint64_t left = chunk->starts[group] - 1; left; left &= left - 1) {
            size_t next = __builtin_ctzll(left);
            ct_put_bits(&writer, word_bits(&by, bytes + 4 * word, distances[word], next - word));
            word = next;
        }
        ct_put_bits(&writer,
                    word_bits(&by, bytes + 4 * word, distances[word], CT_GROUP_WORDS - word));
    }
    *out = writer;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `target` is an attribute
#define DEFINE_STEPS(width, target)                                                                \
    target static uint64_t find_repeats_##width(const uint8_t *group, size_t distance) {           \
        return find_repeats(group, distance);                                                      \
    }                                                                                              \
    target static int find_equal_words_##width(uint64_t *last_seen, const uint8_t *group,          \
                                               size_t offset, uint16_t *distances) {               \
        return find_equal_words(last_seen, group, offset, distances);                              \
    }                                                                                              \
    target static uint64_t settle_##width(uint16_t *distances, ct_repeats repeats,                 \
                                          ct_deflate_shape shape) {                                \
        return settle(distances, repeats, shape);                                                  \
    }                                                                                              \
    target static void encode_##width(const ct_deflater *chunk, ct_bit_writer *out) {              \
        encode(chunk, out);                                                                        \
    }                                                                                              \
    const ct_deflate_steps ct_deflate_steps_##width = {                                            \
        find_repeats_##width, find_equal_words_##width, settle_##width, encode_##width}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_STEPS(plain, );
DEFINE_STEPS(avx2, CT_TARGET_AVX2);
