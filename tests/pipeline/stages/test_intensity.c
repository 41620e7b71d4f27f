/* What the engine and the intensity stages refuse and warn of; their numbers are in the
 * references. */
#include "tests/support/support.h"

static ctpipe_volume floats(const float *values, int64_t count) {
    ctpipe_volume volume = test_volume(CTPIPE_FLOAT32, count, 1, 1);
    memcpy(volume.voxels, values, (size_t)count * sizeof *values);
    return volume;
}

static void assert_refused(const char *stages, const ctpipe_volume *image, const char *reason) {
    test_outcome outcome = test_try(stages, image, NULL);
    assert_int_not_equal(outcome.error.status, CTPIPE_OK);
    assert_contains(outcome.error.message, reason);
}

static void a_divisor_must_be_positive(void **state) {
    ctpipe_volume air = floats((float[]){-1000, -1000}, 2);
    assert_refused("[{normalize: {method: max}}]", &air, "the maximum, which is -1000");
    assert_refused("[{normalize: {method: minmax}}]", &air, "max - min, which is 0");
    assert_refused("[{normalize: {method: zscore}}]", &air, "standard deviation, which is 0");
    assert_refused("[{threshold: {min: 0}}, {normalize: {method: max, within: mask}}]", &air,
                   "no voxel within the mask");
}

static void infinity_fails_the_case_even_if_clipped_later(void **state) {
    ctpipe_volume large = floats((float[]){-1000, 1, 3e38f}, 3);
    assert_refused("[{rescale: {scale: 2}}, {clip: {max: 1}}]", &large,
                   "rescale: the result holds");
    const char *path = test_save(test_format("%s/other.nii", test_folder()), &large);
    assert_refused(test_format("[{combine: {with: '%s', op: add}}]", path), &large, "infinity");
    ctpipe_volume shorter = floats((float[]){1, 2}, 2);
    assert_refused(test_format("[{combine: {with: '%s', op: add}}]", path), &shorter,
                   "other.nii: the grid");
    ctpipe_volume broken = floats((float[]){1, NAN}, 2);
    assert_refused("[max]", &broken, "NaN");
}

static void minus_zero_is_below_zero(void **state) {
    ctpipe_volume zeros = floats((float[]){0.0f, -0.0f, 0.0f}, 3);
    const char *results = test_apply("[stats]", &zeros, NULL).results;
    assert_contains(results, "0 min=-0\n0 max=0\n");
    const float *clipped = test_apply("[{clip: {min: 0}}]", &zeros, NULL).volumes[0].voxels;
    assert_false(signbit(clipped[1]));
}

static void cast_counts_what_saturates(void **state) {
    ctpipe_volume edges = floats((float[]){-1000, -0.51f, -0.5f, 0, 255.49f, 255.5f, 3e9f}, 7);
    assert_contains(test_apply("[{cast: {type: uint8}}]", &edges, NULL).warnings,
                    "saturated: cast: 4 of 7 voxels");
    assert_contains(test_apply("[{cast: {type: int32}}]", &edges, NULL).warnings, "1 of 7 voxels");
    assert_null(strstr(
        test_apply("[{clip: {min: 0, max: 255}}, {cast: {type: uint8}}]", &edges, NULL).warnings,
        "saturated"));
}

static void padding_is_followed_through_voxel_wise_stages(void **state) {
    ctpipe_volume padded = floats((float[]){-3024, -1000, 40}, 3);
    const char *const warned[] = {"max", "{normalize: {method: zscore}}", "{rescale: {scale: -1}}",
                                  "{clip: {max: 0}}", "median"};
    for (size_t i = 0; i < CT_COUNT(warned); i++)
        assert_contains(
            test_apply(test_format("[%s, {gaussian: {sigma: 1}}]", warned[i]), &padded, NULL)
                .warnings,
            "put clip");
    const char *const quiet[] = {"{clip: {min: -1024}}", "{window: {preset: lung}}",
                                 "{crop: {above: -2000}}"};
    for (size_t i = 0; i < CT_COUNT(quiet); i++)
        assert_string_equal(
            test_apply(test_format("[%s, {gaussian: {sigma: 1}}]", quiet[i]), &padded, NULL)
                .warnings,
            "");
}

static void odd_input_draws_a_warning(void **state) {
    ctpipe_volume offset = floats((float[]){24, 1064}, 2),
                  none = test_volume(CTPIPE_UINT8, 2, 1, 1);
    test_outcome outcome = test_apply("[{stats: {within: labels}}]", &offset, &none);
    assert_contains(outcome.warnings, "not_hu: the values span 24 to 1064");
    assert_contains(outcome.warnings, "empty_labels");
    assert_contains(outcome.warnings, "empty_region");
    assert_string_equal(outcome.results, "0 count=0\n");
    offset.grid.affine[1][2] = 1;
    assert_contains(test_apply("[max]", &offset, NULL).warnings,
                    "shear: the grid is sheared by 45");
    assert_null(strstr(test_apply("[untilt]", &offset, NULL).warnings, "shear"));
    ctpipe_volume colour = test_volume(CTPIPE_RGB24, 2, 2, 2);
    assert_refused("[max]", &colour, "put grayscale first");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_divisor_must_be_positive),
        cmocka_unit_test(infinity_fails_the_case_even_if_clipped_later),
        cmocka_unit_test(minus_zero_is_below_zero),
        cmocka_unit_test(cast_counts_what_saturates),
        cmocka_unit_test(padding_is_followed_through_voxel_wise_stages),
        cmocka_unit_test(odd_input_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
