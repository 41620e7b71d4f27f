#include "gzip/deflate/avx512.h"

_Static_assert(sizeof(ct_deflater) <= CT_DEFLATE_WORKSPACE, "the workspace holds a deflater");

enum {
    STORED_BYTES = 32768,
    EXACT_TOKENS = 4096 /* with more, the codes come from the sampled groups */
};

static const ct_deflate_steps *steps_for(ct_simd simd) {
#if defined(__x86_64__)
    static const ct_deflate_steps avx512 = {ct_deflate_parse_avx512, ct_deflate_encode_avx512};
    if (simd == CT_SIMD_AVX512)
        return &avx512;
#endif
    return simd == CT_SIMD_PLAIN ? &ct_deflate_steps_plain : &ct_deflate_steps_avx2;
}

/* A loop for each kind of token, since a branch between them could not be predicted. */
CT_INLINE void count_group(const ct_deflater *chunk, int group, uint32_t *counts) {
    const uint8_t *bytes = chunk->bytes + (size_t)group * CT_DEFLATE_GROUP;
    ct_group_tokens tokens = chunk->tokens[group];
    for (uint64_t left = tokens.literals; left; left &= left - 1)
        for (int i = 0; i < 4; i++)
            counts[bytes[4 * __builtin_ctzll(left) + i]]++;
    uint64_t matches = tokens.starts & ~tokens.literals, longer = matches & ~tokens.starts >> 1;
    counts[ct_length_symbol(4).index] += __builtin_popcountll(matches & ~longer);
    for (uint64_t left = longer; left; left &= left - 1)
        counts[ct_length_symbol(4 * ct_token_words(tokens.starts, __builtin_ctzll(left))).index]++;
    for (uint64_t left = matches; left; left &= left - 1)
        counts[ct_distance_symbol(chunk->distances[group][__builtin_ctzll(left)]).index]++;
}

CT_VECTORISED(plan_block, (ct_deflater * chunk), (chunk)) {
    bool samples = chunk->token_count > EXACT_TOKENS;
    uint32_t counts[CT_DEFLATE_SYMBOLS] = {0};
    for (int group = 0; group < chunk->groups; group++)
        if (!samples || ct_is_sampled(group))
            count_group(chunk, group, counts);
    for (int symbol = 0; samples && symbol < CT_DEFLATE_SYMBOLS; symbol++)
        counts[symbol] = (counts[symbol] << CT_SAMPLE_SHIFT) + 1;
    counts[CT_DEFLATE_END] = 1;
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
    const ct_deflate_steps *steps = steps_for(simd);
    steps->parse(chunk);
    plan_block[simd](chunk);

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
