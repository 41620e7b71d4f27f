#include "gzip/deflate/block.h"
#include "tests/support/support.h"

/* Checks that the code is complete, within the limit and free of prefixes. Returns its cost. */
static uint64_t build(const uint32_t *counts, int symbols, int limit, ct_code *codes) {
    ct_huffman_work work;
    ct_huffman_build(counts, symbols, limit, codes, &work);
    uint8_t claims[1 << CT_DEFLATE_CODE_LIMIT] = {0};
    uint64_t cost = 0;
    for (int symbol = 0; symbol < symbols; symbol++) {
        uint32_t length = ct_code_length(codes[symbol]);
        assert_in_range(length, counts[symbol] > 0, limit);
        for (uint32_t bits = ct_code_bits(codes[symbol]); length && bits < 1U << limit;
             bits += 1U << length)
            claims[bits]++;
        cost += (uint64_t)counts[symbol] * length;
    }
    for (int bits = 0; bits < 1 << limit; bits++)
        assert_int_equal(claims[bits], 1);
    return cost;
}

/* The lengths 3 3 3 3 3 2 4 4 of RFC 1951, 3.2.2, whose codes are here with their bits reversed. */
static void codes_are_canonical(void **state) {
    const uint32_t counts[] = {2, 2, 2, 2, 2, 4, 1, 1}, expected[] = {2, 6, 1, 5, 3, 0, 7, 15};
    ct_code codes[8];
    assert_int_equal(build(counts, 8, 7, codes), 46);
    for (int symbol = 0; symbol < 8; symbol++)
        assert_int_equal(ct_code_bits(codes[symbol]), expected[symbol]);
}

static void one_symbol_or_none_still_makes_a_complete_code(void **state) {
    for (int used = -1; used < 3; used++) {
        uint32_t counts[3] = {used == 0, used == 1, used == 2};
        ct_code codes[3];
        assert_int_equal(build(counts, 3, 7, codes), used >= 0);
    }
}

/* Without a limit these counts give a code of 27 bits. */
static void fibonacci_counts_stay_within_the_limit(void **state) {
    uint32_t counts[28] = {1, 1};
    for (int symbol = 2; symbol < 28; symbol++)
        counts[symbol] = counts[symbol - 1] + counts[symbol - 2];
    ct_code codes[28];
    build(counts, 28, CT_DEFLATE_CODE_LIMIT, codes);
    build(counts, CT_RUN_SYMBOLS, 7, codes);
}

/* Gallager's bound for Huffman codes, with 0.1 bit more for the limit. */
static void random_counts_cost_little_more_than_their_entropy(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        uint32_t counts[CT_DEFLATE_LETTERS];
        double total = 0, entropy = 0, most = 0;
        for (int symbol = 0; symbol < CT_DEFLATE_LETTERS; symbol++) {
            counts[symbol] = (uint32_t)(pow(test_uniform(&seed, 0, 1), 1 + round % 60) * 4000);
            counts[symbol] += round % 2;
            total += counts[symbol];
            most = fmax(most, counts[symbol]);
        }
        for (int symbol = 0; symbol < CT_DEFLATE_LETTERS; symbol++)
            entropy += counts[symbol] ? counts[symbol] * log2(total / counts[symbol]) : 0;
        ct_code codes[CT_DEFLATE_LETTERS];
        uint64_t cost = build(counts, CT_DEFLATE_LETTERS, CT_DEFLATE_CODE_LIMIT, codes);
        assert_true((double)cost <= entropy + most + (0.086 + 0.1) * total);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(codes_are_canonical),
        cmocka_unit_test(one_symbol_or_none_still_makes_a_complete_code),
        cmocka_unit_test(fibonacci_counts_stay_within_the_limit),
        cmocka_unit_test(random_counts_cost_little_more_than_their_entropy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
