/* The host encoder's steps in plain C, compiled for any processor and for AVX2. */
#include "gzip/deflate/parse.h"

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

CT_INLINE void make_entries(const uint8_t *group, size_t offset, uint64_t entries[CT_GROUP_WORDS]) {
    uint32_t place = CT_FIRST_PLACE + offset;
    for (int i = 0; i < CT_GROUP_WORDS; i++, place += 4)
        entries[i] = (uint64_t)ct_word_hash(load_word(group, i), 32) << 32 | place;
}

CT_INLINE void enter_words(uint64_t *last_seen, const uint8_t *group, size_t offset) {
    uint64_t entries[CT_GROUP_WORDS];
    make_entries(group, offset, entries);
#pragma GCC unroll 16
    for (const uint64_t *next = entries; next < entries + CT_GROUP_WORDS; next++)
        last_seen[*next >> (64 - CT_HOST_HASH_BITS)] = *next;
}

CT_INLINE int find_equal_words(uint64_t *last_seen, const uint8_t *group, size_t offset,
                               uint16_t *distances) {
    uint64_t entries[CT_GROUP_WORDS];
    make_entries(group, offset, entries);
#pragma GCC unroll 16
    for (uint64_t *next = entries; next < entries + CT_GROUP_WORDS; next++) {
        uint64_t entry = *next, slot = entry >> (64 - CT_HOST_HASH_BITS);
        *next = entry - last_seen[slot];
        last_seen[slot] = entry;
    }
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

CT_INLINE ct_group_tokens settle(uint16_t *distances, ct_repeats repeats, ct_deflate_shape shape) {
    set_distances(distances, repeats.voxel, (uint16_t)shape.voxel_bytes);
    set_distances(distances, repeats.row, (uint16_t)shape.row_bytes);
    uint8_t starts[CT_GROUP_WORDS], literals[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++) {
        literals[i] = -(distances[i] == 0);
        starts[i] = literals[i] | -(distances[i] != distances[i - 1]);
    }
    return (ct_group_tokens){mask_of(starts) | 1, mask_of(literals)};
}

/* The codes with all that can be worked out beforehand. */
typedef struct tables {
    ct_bits literals[256], lengths[CT_GROUP_WORDS + 1];
    ct_distance_tables distances;
} tables;

/* `slot` is read only with a distance. */
CT_INLINE ct_bits word_bits(const tables *by, const uint8_t *bytes, uint32_t distance,
                            const uint32_t *slot, size_t words) {
    const ct_distance_tables *to = &by->distances;
    if (distance) {
        size_t at = *slot; // NOLINT(clang-analyzer-core.uninitialized.Assign): set for every match
        uint32_t bits = (distance << to->shifts[at]) + to->addends[at];
        return ct_join_bits(by->lengths[words], ct_plain_bits(bits, to->lengths[at]));
    }
    return ct_join_bits(ct_join_bits(by->literals[bytes[0]], by->literals[bytes[1]]),
                        ct_join_bits(by->literals[bytes[2]], by->literals[bytes[3]]));
}

CT_INLINE void encode_group(const tables *by, const uint8_t *bytes, const uint16_t *distances,
                            ct_group_tokens tokens, ct_bit_writer *writer) {
    uint32_t slots[CT_GROUP_WORDS];
    if (tokens.starts == 1)
        slots[0] = ct_distance_slot(distances[0]);
    else if (tokens.starts != tokens.literals)
        for (int i = 0; i < CT_GROUP_WORDS; i++)
            slots[i] = ct_distance_slot(distances[i]);
    size_t word = 0;
    for (uint64_t left = tokens.starts - 1; left; left &= left - 1) {
        size_t next = __builtin_ctzll(left);
        ct_put_bits(writer,
                    word_bits(by, bytes + 4 * word, distances[word], slots + word, next - word));
        word = next;
    }
    ct_put_bits(writer, word_bits(by, bytes + 4 * word, distances[word], slots + word,
                                  CT_GROUP_WORDS - word));
}

CT_INLINE void encode(const ct_deflater *chunk, ct_bit_writer *out) {
    const ct_code *codes = chunk->block.codes;
    tables by;
    for (int byte = 0; byte < 256; byte++)
        by.literals[byte] = ct_coded_bits(codes[byte]);
    for (int words = 1; words <= CT_GROUP_WORDS; words++)
        by.lengths[words] = ct_symbol_bits(codes, ct_length_symbol(4 * words));
    ct_tabulate_distances(codes, &by.distances);
    ct_bit_writer writer = *out;
    for (int group = 0; group < chunk->groups; group++)
        encode_group(&by, chunk->bytes + (size_t)group * CT_DEFLATE_GROUP, chunk->distances[group],
                     chunk->tokens[group], &writer);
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
    target static void enter_words_##width(uint64_t *last_seen, const uint8_t *group,              \
                                           size_t offset) {                                        \
        enter_words(last_seen, group, offset);                                                     \
    }                                                                                              \
    target static ct_group_tokens settle_##width(uint16_t *distances, ct_repeats repeats,          \
                                                 ct_deflate_shape shape) {                         \
        return settle(distances, repeats, shape);                                                  \
    }                                                                                              \
    target static void parse_##width(ct_deflater *chunk) {                                         \
        ct_deflate_parse(chunk, (ct_group_loops){find_repeats_##width, find_equal_words_##width,   \
                                                 enter_words_##width, settle_##width});            \
    }                                                                                              \
    target static void encode_##width(const ct_deflater *chunk, ct_bit_writer *out) {              \
        encode(chunk, out);                                                                        \
    }                                                                                              \
    const ct_deflate_steps ct_deflate_steps_##width = {parse_##width, encode_##width}
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_STEPS(plain, );
DEFINE_STEPS(avx2, CT_TARGET_AVX2);
