#include "kernels/deflate_host.h"

_Static_assert(sizeof(ct_deflater) <= CT_DEFLATE_WORKSPACE, "the workspace holds a deflater");

enum {
    STORED_BYTES = 32768,
    /* Where fewer words than this in a group have an earlier equal, as in interpolated floats,
     * looking for them is mostly left out. Past luck counts up to MOST_CREDIT. */
    WORTHWHILE_MATCHES = 2,
    MOST_CREDIT = 64,
    /* With more tokens than this, the codes come from one group in 1 << SAMPLE_SHIFT. */
    EXACT_TOKENS = 4096,
    SAMPLE_SHIFT = 4
};

static const ct_deflate_steps *steps_for(ct_simd simd) {
#if defined(__x86_64__)
    if (simd == CT_SIMD_AVX512)
        return &ct_deflate_steps_avx512;
#endif
    return simd == CT_SIMD_PLAIN ? &ct_deflate_steps_plain : &ct_deflate_steps_avx2;
}

/* Evenly spread, yet in step with no row length. */
CT_INLINE bool is_sampled(int group) {
    return ct_word_hash(group, SAMPLE_SHIFT) == 0;
}

CT_INLINE int find_equal_words(ct_deflater *chunk, const ct_deflate_steps *steps, size_t offset,
                               uint16_t *distances) {
    const uint8_t *bytes = chunk->bytes + offset;
    int found = steps->find_equal_words(chunk->last_seen, bytes, offset, distances);
    if (ct_has_half_steps(chunk->shape) && offset > 0)
        steps->find_equal_words(chunk->last_seen, bytes - 2, offset - 2, NULL);
    return found;
}

CT_VECTORISED(parse, (ct_deflater * chunk, const ct_deflate_steps *steps), (chunk, steps)) {
    ct_deflate_shape shape = chunk->shape;
    int credit = MOST_CREDIT;
    chunk->tokens = 0;
    for (int group = 0; group < chunk->groups; group++) {
        size_t offset = (size_t)group * CT_DEFLATE_GROUP;
        const uint8_t *bytes = chunk->bytes + offset;
        uint16_t *distances = chunk->distances[group];
        ct_repeats repeats = {0, 0};
        if (ct_can_reach(offset, shape.voxel_bytes))
            repeats.voxel = steps->find_repeats(bytes, shape.voxel_bytes);
        if (repeats.voxel == UINT64_MAX) {
            distances[0] = (uint16_t)shape.voxel_bytes;
            chunk->starts[group] = 1;
            chunk->tokens++;
            continue;
        }
        if (ct_can_reach(offset, shape.row_bytes))
            repeats.row = steps->find_repeats(bytes, shape.row_bytes);
        repeats = ct_choose_repeats(repeats);

        if (repeats.row != UINT64_MAX && (credit > 0 || is_sampled(group))) {
            int found = find_equal_words(chunk, steps, offset, distances);
            credit = CT_MIN(CT_MAX(credit, 0) + found - WORTHWHILE_MATCHES, MOST_CREDIT);
        } else {
            memset(distances, 0, sizeof chunk->distances[group]);
        }
        chunk->starts[group] = steps->settle(distances, repeats, shape);
        chunk->tokens += __builtin_popcountll(chunk->starts[group]);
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
    bool samples = chunk->tokens > EXACT_TOKENS;
    uint32_t counts[CT_DEFLATE_SYMBOLS];
    for (int symbol = 0; symbol < CT_DEFLATE_SYMBOLS; symbol++)
        counts[symbol] = samples || symbol == CT_DEFLATE_END;
    for (int group = 0; group < chunk->groups; group++)
        if (!samples || is_sampled(group))
            count_group(chunk, group, samples ? 1 << SAMPLE_SHIFT : 1, counts);
    ct_deflate_plan_block(counts, &chunk->block, &chunk->work);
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
    const ct_deflate_steps *steps = steps_for(simd);
    parse[simd](chunk, steps);
    plan_block(chunk);

    const ct_deflate_block *block = &chunk->block;
    ct_bit_writer writer = {.next = out};
    for (uint32_t done = 0; done < block->header_length; done += 32)
        ct_put_bits(&writer,
                    (ct_bits){block->header[done / 32], CT_MIN(block->header_length - done, 32)});
    steps->encode(chunk, &writer);
    ct_put_bits(&writer, ct_coded_bits(block->codes[CT_DEFLATE_END]));
    ct_put_bits(&writer, ct_flush_bits(writer.length));
    size_t packed = writer.next - (uint8_t *)out;
    return packed < size ? packed : store(bytes, size, out);
}
