/* Configs that work, but hardly as their writers meant. */
#include "tests/support/batch.h"
#include "tests/support/geometry.h"

static ctpipe_volume sample(void) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 12, 10, 8);
    for (int64_t i = 0; i < ct_voxel_count(&image.grid); i++)
        test_set_voxel(&image, i, (double)(i * 37 % 1400 - 1000));
    return image;
}

static const char *warnings_on(const ctpipe_volume *image, const char *stages) {
    ctpipe_volume labels = test_filled(CTPIPE_UINT8, image->grid, 1);
    return test_apply(test_format("[%s]", stages), image, &labels).warnings;
}

static const char *warnings_of(const char *stages) {
    ctpipe_volume image = sample();
    return warnings_on(&image, stages);
}

static void an_unequal_triple_needs_axes_in_order(void **state) {
    const char *const stages[] = {
        "{resample: {spacing: [0.8, 0.8, 2.5]}}", "{resample: {size: [4, 4, 0]}}",
        "{crop: {start: [1, 2, 1], size: 2}}",    "{crop: {above: 0, margin: [0, 0, 5]}}",
        "{fit: {multiple_of: [4, 4, 1]}}",        "{gaussian: {sigma: [1, 1, 0]}}",
        "{median: {radius: [1, 1, 0]}}"};
    ctpipe_volume flipped = sample(), turned = sample();
    flipped.grid = ct_grid_permuted(&flipped.grid, &(ct_axes){{0, 1, 2}, {true, true, true}});
    turned.grid = ct_grid_permuted(&turned.grid, &(ct_axes){{2, 1, 0}, {true, true, true}});
    for (size_t i = 0; i < CT_COUNT(stages); i++) {
        assert_contains(warnings_on(&turned, stages[i]), "axes_permuted: ");
        assert_contains(warnings_on(&turned, test_format("%s, reorient", stages[i])), "IPL");
        assert_string_equal(warnings_on(&flipped, stages[i]), "");
        assert_string_equal(warnings_on(&turned, test_format("reorient, max, %s", stages[i])), "");
        assert_string_equal(
            warnings_on(&turned, test_format("{reorient: {to: IPL}}, %s", stages[i])), "");
    }
    assert_contains(warnings_on(&turned, stages[0]), "2.5 to left-right");
    assert_string_equal(warnings_on(&turned, "{resample: {spacing: [2, 2, 2]}}, median"), "");
}

static void an_empty_mask_blanks_the_image(void **state) {
    assert_contains(warnings_of("{threshold: {min: 5000}}, apply_mask"), "empty_mask: apply_mask");
    assert_string_equal(warnings_of("{threshold: {min: 0}}, apply_mask"), "");
}

static void rounding_a_narrow_range_is_warned_of(void **state) {
    const char *const lossy[] = {"{normalize: {method: minmax}}", "{normalize: {method: zscore}}",
                                 "{window: {preset: lung, to: [-1, 1]}}"};
    for (size_t i = 0; i < CT_COUNT(lossy); i++)
        assert_contains(warnings_of(test_format("%s, {cast: {type: int16}}", lossy[i])),
                        "fractions_lost: cast");
    /* Floats that are all 0 or 1 lose nothing, and a wide range loses little. */
    assert_string_equal(warnings_of("{window: {center: 0.5, width: 1}}, {cast: {type: uint8}}"),
                        "");
    assert_string_equal(
        warnings_of("{window: {preset: lung, to: [0, 255]}}, {cast: {type: uint8}}"), "");
    assert_string_equal(warnings_of("{window: {preset: lung}}, {cast: {type: float32}}"), "");
}

/* Writers run only in a batch. */
static const char *log_of_writing(const char *stages) {
    return batch_run(batch_project(1, test_format("[%s]", stages)), 1, 0, 0, NULL).err;
}

static void writing_fractions_as_int16_is_warned_of(void **state) {
    assert_contains(log_of_writing("{window: {preset: lung}}, {write_nifti: {type: int16}}"),
                    "[fractions_lost]");
    assert_null(strstr(log_of_writing("{window: {preset: lung}}, write_nifti"), "fractions_lost"));
}

static void a_fixed_box_that_the_edge_cuts_is_warned_of(void **state) {
    assert_contains(warnings_of("{crop: {start: 4, size: 6}}"), "6x6x4, not 6x6x6");
    assert_string_equal(warnings_of("{crop: {start: 2, size: 6, margin: 9}}"), "");
    ctpipe_volume image = sample();
    ctpipe_grid grid =
        test_apply("[{crop: {start: 4, size: 6, pad: true}}]", &image, NULL).volumes[0].grid;
    assert_true(grid.size[0] == 6 && grid.size[1] == 6 && grid.size[2] == 6);
}

/* `stage` is its YAML up to the last parameter. */
static void assert_has_no_effect(const char *stage, const char *parameter) {
    ctpipe_volume image = sample();
    ctpipe_volume labels = test_filled(CTPIPE_UINT8, image.grid, 1);
    test_outcome with = test_apply(test_format("[{%s, %s}}]", stage, parameter), &image, &labels);
    test_outcome without = test_apply(test_format("[{%s}}]", stage), &image, NULL);
    test_assert_same_volume(&with.volumes[CTPIPE_IMAGE], &without.volumes[CTPIPE_IMAGE]);
    assert_contains(with.warnings, "no_effect: ");
    assert_contains(with.warnings, test_format("'%.*s'", (int)strcspn(parameter, ":"), parameter));
    assert_string_equal(without.warnings, "");
}

static void a_fill_that_resample_never_uses_is_named(void **state) {
    assert_has_no_effect("resample: {spacing: 2", "fill: 0");
}

static void a_grid_that_resample_never_uses_is_named(void **state) {
    ctpipe_volume image = sample();
    const char *like = test_save(test_format("%s/like.nii", test_folder()), &image);
    assert_has_no_effect("resample: {size: 5", "grid: center");
    assert_has_no_effect(test_format("resample: {like: %s", like), "grid: extent");
    assert_string_equal(warnings_of("{resample: {size: 5, grid: extent, clamp: false}}"), "");
}

static void a_plane_beside_ortho_is_named(void **state) {
    const char *log = log_of_writing("{write_png: {layout: ortho, plane: axial}}");
    assert_contains(log, "[no_effect]");
    assert_contains(log, "'plane'");
    assert_null(strstr(log_of_writing("{write_png: {layout: ortho}}"), "no_effect"));
}

static void other_parameters_without_effect_are_named(void **state) {
    assert_has_no_effect("resample: {spacing: 2, interpolation: nearest", "clamp: true");
    assert_has_no_effect("resample: {spacing: [1, 1, 4], interpolation: nearest",
                         "separate_z: auto");
    assert_has_no_effect("crop: {above: 0", "fill: 0.5");
    assert_has_no_effect("fit: {multiple_of: 5", "pad_only: true");
    assert_has_no_effect("normalize: {method: zscore, mean: 0, std: 9", "within: labels");
}

/* A header keeps 0.7 as 0.699999988, and 0.3 as 0.300000012. */
static void lengths_do_not_gain_a_voxel_from_a_rounded_spacing(void **state) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){40, 1, 1000}, (double[]){0.7F, 1, 0.3F});
    ctpipe_volume image = test_filled(CTPIPE_UINT8, grid, 0);
    test_set_voxel(&image, 20, 1);
    assert_int_equal(
        test_apply("[{crop: {above: 0, margin: 7}}]", &image, NULL).volumes[0].grid.size[0], 21);
    assert_int_equal(
        test_apply("[{crop: {above: 0, margin: 7.01}}]", &image, NULL).volumes[0].grid.size[0], 23);
    assert_int_equal(
        test_apply("[{resample: {spacing: [0, 0, 0.1]}}]", &image, NULL).volumes[0].grid.size[2],
        3000);
}

static void bounds_that_no_voxel_can_hold_are_refused(void **state) {
    ctpipe_volume image = sample();
    const char *const refused[] = {"clip: {min: 1e300}", "clip: {max: -1e39}",
                                   "window: {min: -1e300, max: 0}",
                                   "window: {min: -3e38, max: 3e38}"};
    for (size_t i = 0; i < CT_COUNT(refused); i++) {
        ctpipe_error error = test_try(test_format("[{%s}]", refused[i]), &image, NULL).error;
        assert_int_equal(error.status, CTPIPE_ERROR_USAGE);
        assert_contains(error.message, "float32");
    }
    test_outcome open = test_apply("[{clip: {min: -1e300, max: 1e300}}]", &image, NULL);
    test_assert_same_volume(&open.volumes[CTPIPE_IMAGE], &image);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unequal_triple_needs_axes_in_order),
        cmocka_unit_test(an_empty_mask_blanks_the_image),
        cmocka_unit_test(rounding_a_narrow_range_is_warned_of),
        cmocka_unit_test(writing_fractions_as_int16_is_warned_of),
        cmocka_unit_test(a_fixed_box_that_the_edge_cuts_is_warned_of),
        cmocka_unit_test(a_fill_that_resample_never_uses_is_named),
        cmocka_unit_test(a_grid_that_resample_never_uses_is_named),
        cmocka_unit_test(a_plane_beside_ortho_is_named),
        cmocka_unit_test(other_parameters_without_effect_are_named),
        cmocka_unit_test(lengths_do_not_gain_a_voxel_from_a_rounded_spacing),
        cmocka_unit_test(bounds_that_no_voxel_can_hold_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
