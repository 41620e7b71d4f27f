/* The plain width's multiply-add against the C library's. */
#include "kernels/filter/fused.h"
#include "tests/support/support.h"

static void assert_as_fmaf(float a, float b, float c) {
    float got = ct_fused(CT_SIMD_PLAIN, a, b, c), expected = fmaf(a, b, c);
    if (ct_float_key(got) != ct_float_key(expected))
        fail_msg("%a * %a + %a gave %a, not %a", a, b, c, got, expected);
}

/* The product is a hair off half a unit of c's last place, and a double sum loses the hair. */
static void what_a_double_would_round_twice(void **state) {
    const float a = 1 + 0x1p-23f, b = 0x1p-24f * (1 - 0x1p-23f), c = 1 + 0x1p-23f;
    assert_true((float)((double)a * b + c) != fmaf(a, b, c));
    for (int signs = 0; signs < 4; signs++)
        assert_as_fmaf(signs & 1 ? -a : a, b, signs & 2 ? -c : c);
}

static void any_magnitudes_and_zeros(void **state) {
    uint64_t seed = 1;
    for (int i = 0; i < 1000000; i++) {
        float v[3];
        for (int k = 0; k < 3; k++)
            v[k] = ldexpf((float)test_uniform(&seed, -1, 1), (int)(test_random(&seed) % 200) - 150);
        assert_as_fmaf(v[0], v[1], i % 2 ? v[2] : -v[0] * v[1]);
    }
    assert_as_fmaf(0.0f, -1, 0.0f);
    assert_as_fmaf(0.0f, -1, -0.0f);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_a_double_would_round_twice),
                                       cmocka_unit_test(any_magnitudes_and_zeros)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
