#include "kernels/deflate_host.h"

_Static_assert(sizeof(ct_deflater) <= CT_DEFLATE_WORKSPACE, "the workspace holds a deflater");
_Static_assert(CT_DEFLATE_CHUNK / 4 <= UINT16_MAX + 1, "a word's place fits last_seen");

enum { STORED_BYTES = 32768, SAMPLE_SHIFT = 3, EXACT_TOKENS = 8192 };

CT_INLINE uint32_t load_word(const uint8_t *bytes, size_t word) {
    uint32_t value;
    memcpy(&value, bytes + 4 * word, 4);
    return value;
}

CT_INLINE uint64_t mask_of(const uint8_t flags[CT_GROUP_WORDS]) {
    uint64_t mask = 0;
    for (int i = 0; i < CT_GROUP_WORDS; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, 8);
        mask |= eight * 0x0102040810204080 >> 56 << i;
    }
    return mask;
}

CT_INLINE uint64_t find_repeats(const uint8_t *bytes, size_t offset, size_t distance) {
    if (!ct_can_reach(offset, distance))
        return 0;
    uint8_t same[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++)
        same[i] = load_word(bytes + offset, i) == load_word(bytes + offset - distance, i);
    return mask_of(same);
}

CT_INLINE void find_equal_words(ct_deflater *chunk, uint32_t first, uint16_t *restrict distances) {
    const uint8_t *bytes = chunk->bytes, *group = bytes + 4 * first;
    uint32_t hashes[CT_GROUP_WORDS], seen[CT_GROUP_WORDS];
    uint16_t places[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++)
        hashes[i] = ct_word_hash(load_word(group, i), CT_HOST_HASH_BITS);
#pragma GCC unroll 8
    for (int i = 0; i < CT_GROUP_WORDS; i++) {
        uint16_t place = chunk->last_seen[hashes[i]];
        chunk->last_seen[hashes[i]] = (uint16_t)(first + i);
        places[i] = place;
        seen[i] = load_word(bytes, place);
    }
    for (int i = 0; i < CT_GROUP_WORDS; i++) {
        uint16_t back = (uint16_t)(first + i - places[i]);
        bool found = (seen[i] == load_word(group, i)) & (back <= CT_WINDOW_WORDS);
        distances[i] = found ? (uint16_t)(4 * back) : 0;
    }
}

CT_INLINE void set_distances(uint16_t *distances, uint64_t mask, uint16_t distance) {
    static const uint16_t bit[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                     256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    for (; mask; mask >>= 16, distances += 16)
#pragma GCC unroll 1
        for (int i = 0; i < 16; i++)
            distances[i] = (uint16_t)mask & bit[i] ? distance : distances[i];
}

CT_INLINE uint64_t find_starts(const uint16_t *distances) {
    uint8_t starts[CT_GROUP_WORDS];
    for (int i = 0; i < CT_GROUP_WORDS; i++)
        starts[i] = (distances[i] == 0) | (distances[i] != distances[i - 1]);
    return mask_of(starts) | 1;
}

CT_VECTORISED(parse, (ct_deflater * chunk), (chunk)) {
    ct_deflate_shape shape = chunk->shape;
    for (int group = 0; group < chunk->groups; group++) {
        size_t offset = (size_t)group * CT_DEFLATE_GROUP;
        uint16_t *distances = chunk->distances[group];
        ct_repeats repeats = {find_repeats(chunk->bytes, offset, shape.voxel_bytes), 0};
        if (repeats.voxel == UINT64_MAX) {
            distances[0] = (uint16_t)shape.voxel_bytes;
            chunk->starts[group] = 1;
            continue;
        }
        repeats.row = find_repeats(chunk->bytes, offset, shape.row_bytes);
        repeats = ct_choose_repeats(repeats);
        find_equal_words(chunk, group * CT_GROUP_WORDS, distances);
        set_distances(distances, repeats.voxel, (uint16_t)shape.voxel_bytes);
        set_distances(distances, repeats.row, (uint16_t)shape.row_bytes);
        chunk->starts[group] = find_starts(distances);
    }
}

static void count_group(const ct_deflater *chunk, int group, uint32_t weight, uint32_t *counts) {
    const uint8_t *bytes = chunk->bytes + (size_t)group * CT_DEFLATE_GROUP;
    uint64_t starts = chunk->starts[group];
    for (uint64_t left = starts; left; left &= left - 1) {
        int word = __builtin_ctzll(left);
        uint32_t distance = chunk->distances[group][word];
        if (distance) {
            counts[ct_length_symbol(4 * ct_token_words(starts, word)).index] += weight;
            counts[ct_distance_symbol(distance).index] += weight;
        } else {
            for (int i = 0; i < 4; i++)
                counts[bytes[4 * word + i]] += weight;
        }
    }
}

static void plan_block(ct_deflater *chunk) {
    int tokens = 0;
    for (int group = 0; group < chunk->groups; group++)
        tokens += __builtin_popcountll(chunk->starts[group]);
    bool samples = tokens > EXACT_TOKENS;
    uint32_t counts[CT_DEFLATE_SYMBOLS];
    for (int symbol = 0; symbol < CT_DEFLATE_SYMBOLS; symbol++)
        counts[symbol] = samples || symbol == CT_DEFLATE_END;
    for (int group = 0; group < chunk->groups; group++)
        if (!samples || ct_word_hash(group, SAMPLE_SHIFT) == 0)
            count_group(chunk, group, samples ? 1 << SAMPLE_SHIFT : 1, counts);
    ct_deflate_plan_block(counts, &chunk->block, &chunk->work);
}

CT_VECTORISED(encode, (const ct_deflater *chunk, ct_bit_writer *out), (chunk, out)) {
    const ct_code *codes = chunk->block.codes;
    ct_bits lengths[CT_GROUP_WORDS + 1];
    for (int words = 1; words <= CT_GROUP_WORDS; words++)
        lengths[words] = ct_symbol_bits(codes, ct_length_symbol(4 * words));
    ct_bit_writer writer = *out;
    for (int group = 0; group < chunk->groups; group++) {
        const uint8_t *bytes = chunk->bytes + (size_t)group * CT_DEFLATE_GROUP;
        uint64_t starts = chunk->starts[group];
        for (uint64_t left = starts; left; left &= left - 1) {
            int word = __builtin_ctzll(left);
            uint32_t distance = chunk->distances[group][word];
            ct_put_bits(&writer,
                        distance ? ct_join_bits(lengths[ct_token_words(starts, word)],
                                                ct_symbol_bits(codes, ct_distance_symbol(distance)))
                                 : ct_literal_bits(codes, load_word(bytes, word)));
        }
    }
    *out = writer;
}

static size_t store(const uint8_t *bytes, size_t size, uint8_t *out) {
    ct_bit_writer writer = {.next = out};
    for (size_t done = 0; done < size; done += STORED_BYTES) {
        size_t part = CT_MIN(size - done, STORED_BYTES);
        ct_put_bits(&writer, ct_stored_header(part));
        memcpy(writer.next, bytes + done, part);
        writer.next += part;
    }
    return writer.next - out;
}

size_t ct_deflate_chunk(ct_simd simd, const void *bytes, size_t size, ct_deflate_shape shape,
                        void *out, void *workspace) {
    ct_deflater *chunk = workspace;
    chunk->bytes = bytes;
    chunk->groups = (int)(size / CT_DEFLATE_GROUP);
    chunk->shape = shape;
    memset(chunk->last_seen, 0, sizeof chunk->last_seen);
    parse[simd](chunk);
    plan_block(chunk);

    const ct_deflate_block *block = &chunk->block;
    ct_bit_writer writer = {.next = out};
    for (uint32_t done = 0; done < block->header_length; done += 32)
        ct_put_bits(&writer,
                    (ct_bits){block->header[done / 32], CT_MIN(block->header_length - done, 32)});
    encode[simd](chunk, &writer);
    ct_put_bits(&writer, ct_coded_bits(block->codes[CT_DEFLATE_END]));
    ct_put_bits(&writer, ct_flush_bits(writer.length));
    size_t packed = writer.next - (uint8_t *)out;
    return packed < size ? packed : store(bytes, size, out);
}
