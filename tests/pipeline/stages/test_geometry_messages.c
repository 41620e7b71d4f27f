/* What the geometry stages refuse, and what they warn of. */
#include "tests/support/support.h"

static void assert_refused(const char *stage, ctpipe_status status, const char *reason) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 20, 10, 8);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 20, 10, 8);
    test_outcome outcome = test_try(test_format("[{%s}]", stage), &image, &labels);
    assert_contains(outcome.error.message, reason);
    assert_int_equal(outcome.error.status, status);
}

static void parameters_that_do_not_go_together_are_config_errors(void **state) {
    const char *const rows[][2] = {
        {"reorient: {to: RAR}", "not an orientation"},
        {"reorient: {to: RASP}", "not an orientation"},
        {"resample: {clamp: true}", "give one of"},
        {"resample: {spacing: 1, size: 4}", "give one of"},
        {"resample: {like: a.nii, separate_z: auto}", "not with 'like'"},
        {"crop: {margin: 1}", "give one of"},
        {"crop: {above: 0, to: labels}", "give one of"},
        {"crop: {size: 4}", "go together"},
        {"crop: {above: 0, margin: 1, margin_voxels: 1}", "not both"},
        {"fit: {fill: 0}", "give either"},
        {"fit: {size: 4, multiple_of: 2}", "give either"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++)
        assert_refused(rows[i][0], CTPIPE_ERROR_USAGE, rows[i][1]);
}

static void results_past_the_limits_are_refused(void **state) {
    assert_refused("resample: {spacing: 0.001}", CTPIPE_ERROR_STAGE, "20000x10000x8000 voxels");
    assert_refused("resample: {spacing: [1e-300, 0, 0]}", CTPIPE_ERROR_STAGE, "past the limit");
    assert_refused("resample: {size: 1000000}", CTPIPE_ERROR_STAGE, "past the limit");
    assert_refused("crop: {above: 0, margin: 1e6, pad: true}", CTPIPE_ERROR_STAGE,
                   "past the limit");
    assert_refused("fit: {multiple_of: 1000000}", CTPIPE_ERROR_STAGE, "past the limit");
    assert_refused("resample: {spacing: 1000, antialias: true}", CTPIPE_ERROR_STAGE, "limit");
}

static void a_crop_that_finds_nothing_fails_the_case(void **state) {
    assert_refused("crop: {above: 0}", CTPIPE_ERROR_STAGE, "no voxel is above 0");
    assert_refused("crop: {to: labels}", CTPIPE_ERROR_STAGE, "labels is 0");
    assert_refused("crop: {to: nonzero}", CTPIPE_ERROR_STAGE, "image is 0");
    assert_refused("crop: {start: [0, 10, 0], size: 2}", CTPIPE_ERROR_STAGE, "is outside");
}

static bool warns_of_padding(const char *stages) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 32, 32, 4);
    image.grid.affine[1][2] = 0.3;
    image.grid.spacing[2] = ct_grid_column_length(&image.grid, 2);
    for (int i = 0; i < 32 * 32 * 4; i++) {
        double radius = hypot(i % 32 - 15.5, i / 32 % 32 - 15.5);
        ((int16_t *)image.voxels)[i] = (int16_t)(radius > 16  ? -3024
                                                 : radius > 9 ? -1000
                                                              : i % 400);
    }
    const char *warnings = test_apply(stages, &image, NULL).warnings;
    return strstr(warnings, "padding: ") && strstr(warnings, "clip");
}

static void only_blending_padding_draws_a_warning(void **state) {
    assert_true(warns_of_padding("[reorient, {resample: {spacing: 2}}]"));
    assert_true(warns_of_padding("[untilt]"));
    assert_true(warns_of_padding("[{project: {method: mean}}]"));
    assert_true(warns_of_padding("[stats]"));
    assert_true(warns_of_padding("[{normalize: {method: zscore}}]"));
    assert_false(warns_of_padding("[{normalize: {method: zscore, mean: 0, std: 9}}]"));
    assert_false(warns_of_padding("[{threshold: {min: -1024}}, {stats: {within: mask}}]"));
    assert_false(warns_of_padding("[{resample: {spacing: 2, interpolation: nearest}}, project]"));
    assert_false(warns_of_padding("[{clip: {min: -1024}}, {resample: {spacing: 2}}]"));
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_that_do_not_go_together_are_config_errors),
        cmocka_unit_test(results_past_the_limits_are_refused),
        cmocka_unit_test(a_crop_that_finds_nothing_fails_the_case),
        cmocka_unit_test(only_blending_padding_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
