/* The options with which stages follow nnU-Net's crop to the voxels that are not 0. */
#include "tests/support/geometry.h"

static ctpipe_volume row_of(ctpipe_type type, const double values[6]) {
    ctpipe_volume row = test_volume(type, 6, 1, 1);
    for (int i = 0; i < 6; i++)
        test_set_voxel(&row, i, values[i]);
    return row;
}

static void assert_gives(const char *stages, ctpipe_role role, const double expected[6]) {
    ctpipe_volume image = row_of(CTPIPE_FLOAT32, (double[]){0, -0.0, 0, -7, 1e-30, 3});
    ctpipe_volume labels = row_of(CTPIPE_UINT8, (double[]){0, 2, 255, 0, 255, 2});
    test_outcome outcome = test_apply(stages, &image, &labels);
    for (int i = 0; i < 6; i++)
        assert_true(test_voxel(&outcome.volumes[role], i) == expected[i]);
}

static void threshold_takes_what_is_outside_its_range(void **state) {
    assert_gives("[{threshold: {min: 0, max: 0, invert: true}}]", CTPIPE_MASK,
                 (double[]){0, 0, 0, 1, 1, 1});
    assert_gives("[{threshold: {min: 1, invert: true, within: labels}}]", CTPIPE_MASK,
                 (double[]){0, 1, 1, 0, 1, 0});
    assert_gives("[{threshold: {min: 0}}, {threshold: {max: 0, invert: true, within: mask}}]",
                 CTPIPE_MASK, (double[]){0, 0, 0, 0, 1, 1});
}

static void relabel_spares_the_mask(void **state) {
    const char *mask = "{threshold: {min: 0, max: 0, invert: true}}";
    assert_gives(test_format("[%s, {relabel: {map: {0: -1}, outside: mask}}]", mask), CTPIPE_LABELS,
                 (double[]){-1, 2, 255, 0, 255, 2});
    assert_gives(test_format("[%s, {relabel: {map: {2: 1}, others: 0, outside: mask}}]", mask),
                 CTPIPE_LABELS, (double[]){0, 1, 0, 0, 255, 2});
    ctpipe_volume blank = test_volume(CTPIPE_UINT8, 2, 2, 2);
    assert_contains(
        test_try("[{relabel: {map: {0: 1}, outside: mask}}]", &blank, &blank).error.message,
        "mask");
}

static void a_blank_image_can_pass(void **state) {
    ctpipe_volume blank = test_volume(CTPIPE_INT16, 5, 4, 3);
    const char *stages = "[{crop: {to: nonzero, if_empty: keep}}, "
                         "{normalize: {method: zscore, min_divisor: 1e-8}}]";
    test_outcome outcome = test_apply(stages, &blank, NULL);
    assert_true(ct_grid_same_size(&outcome.volumes[CTPIPE_IMAGE].grid, &blank.grid));
    test_assert_all(&outcome.volumes[CTPIPE_IMAGE], 0, stages);
    assert_gives("[{normalize: {method: max, min_divisor: 4}}]", CTPIPE_IMAGE,
                 (double[]){0, 0, 0, -1.75, 1e-30F / 4, 0.75});
}

static void a_named_axis_takes_the_nearest_slice(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_FLOAT32, 2, 2, 2);
    for (int i = 0; i < 8; i++)
        test_set_voxel(&image, i, 4 * (i & 1) + 40 * (i >> 1 & 1) + 400 * (i >> 2));
    /* The voxel (1, 1, 1) lies a quarter of the way along each axis. */
    const double expected[3] = {110, 101, 11};
    for (int axis = 0; axis < 3; axis++) {
        const char *stages = test_format("[{resample: {size: 4, separate_z: %c}}]", 'x' + axis);
        test_outcome outcome = test_apply(stages, &image, NULL);
        assert_true(test_voxel(&outcome.volumes[CTPIPE_IMAGE], 21) == expected[axis]);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threshold_takes_what_is_outside_its_range),
        cmocka_unit_test(relabel_spares_the_mask),
        cmocka_unit_test(a_blank_image_can_pass),
        cmocka_unit_test(a_named_axis_takes_the_nearest_slice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
