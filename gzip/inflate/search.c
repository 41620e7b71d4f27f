/* Every bit may start a block, so the tests go from cheap to dear: the header's first fields for
 * all positions at once, then whether its code is full, then all its rules. */
#include "gzip/inflate/search.h"

#include "core/base/memory.h"
#include "gzip/inflate/block_header.h"

/* In a word of flags each bit stands for one position. */
enum { BATCH_WORDS = 32, BATCH_BITS = 64 * BATCH_WORDS };

/* How much of the header code three lengths, of three bits each, fill: in 128ths. */
#define SHARE(length) ((128 >> (length)) % 128)
#define SHARES_1(s)                                                                                \
    (s), (s) + SHARE(1), (s) + SHARE(2), (s) + SHARE(3), (s) + SHARE(4), (s) + SHARE(5),           \
        (s) + SHARE(6), (s) + SHARE(7)
#define SHARES_2(s)                                                                                \
    SHARES_1(s), SHARES_1((s) + SHARE(1)), SHARES_1((s) + SHARE(2)), SHARES_1((s) + SHARE(3)),     \
        SHARES_1((s) + SHARE(4)), SHARES_1((s) + SHARE(5)), SHARES_1((s) + SHARE(6)),              \
        SHARES_1((s) + SHARE(7))
static const uint8_t SHARES_3[512] = {SHARES_2(SHARE(0)), SHARES_2(SHARE(1)), SHARES_2(SHARE(2)),
                                      SHARES_2(SHARE(3)), SHARES_2(SHARE(4)), SHARES_2(SHARE(5)),
                                      SHARES_2(SHARE(6)), SHARES_2(SHARE(7))};

CT_INLINE bool header_code_is_full(const uint8_t *input, size_t start) {
    unsigned count = 4 + ct_low_bits(ct_bits_at(input, start + CT_RUN_COUNT_AT), 4), sum = 0;
    uint64_t lengths =
        ct_bits_at(input, start + CT_RUN_LENGTHS_AT) & (((uint64_t)1 << 3 * count) - 1);
    for (int i = 0; i < 19; i += 3)
        sum += SHARES_3[lengths >> 3 * i & 511];
    return sum == 128;
}

/* Lowers `first` to the first start among BATCH_BITS positions. Each round tries one flag of each
 * word that has any left, which spares a mispredicted branch for every flag. */
CT_VECTORISED(search_batch, (const uint8_t *input, size_t *first), (input, first)) {
    uint64_t flags[BATCH_WORDS];
    size_t words[BATCH_WORDS], count = 0;
    for (size_t i = 0; i < BATCH_WORDS; i++)
        flags[i] = ct_likely_starts(input + 8 * i) | ct_likely_starts(input + 8 * i + 4) << 32;
    for (size_t i = 0; i < BATCH_WORDS; i++) {
        words[count] = i;
        count += flags[i] != 0;
    }
    for (size_t kept; count > 0; count = kept) {
        kept = 0;
        for (size_t i = 0; i < count; i++) {
            size_t word = words[i], start = 64 * word + (size_t)__builtin_ctzll(flags[word]);
            if (header_code_is_full(input, start) && ct_has_codes(input, start))
                *first = CT_MIN(*first, start);
            flags[word] &= flags[word] - 1;
            words[kept] = word;
            kept += flags[word] != 0;
        }
    }
}

size_t ct_find_block(ct_simd simd, const uint8_t *input, size_t position, size_t end) {
    for (position = (position + 7) / 8 * 8; position < end; position += BATCH_BITS) {
        size_t first = BATCH_BITS;
        search_batch[simd](input + position / 8, &first);
        if (first < BATCH_BITS)
            return CT_MIN(position + first, end);
    }
    return end;
}
