/* The checks on the volumes that a case is given. */
#include "tests/support/support.h"

enum { SIDE = 40 };

/* A cylinder of water with a rod of bone, in air, with padding in the corners. */
static ctpipe_volume scan(int air, int padding) {
    ctpipe_volume volume = test_volume(CTPIPE_INT16, SIDE, SIDE, 6);
    uint64_t seed = 1;
    for (int i = 0; i < SIDE * SIDE * 6; i++) {
        int x = i % SIDE, y = i / SIDE % SIDE;
        double radius = hypot(x - 19.5, y - 19.5) / 20;
        int above_air = radius < 0.2 ? 2000 : radius < 0.6 ? 1000 : 0;
        ((int16_t *)volume.voxels)[i] =
            (int16_t)(radius > 1 ? padding : air + above_air + (int)test_uniform(&seed, -20, 20));
    }
    return volume;
}

static void padding_does_not_hide_a_missing_intercept(void **state) {
    const int paddings[] = {-2000, -1024};
    for (size_t i = 0; i < CT_COUNT(paddings); i++) {
        ctpipe_volume right = scan(-1000, paddings[i]), wrong = scan(24, paddings[i]);
        assert_string_equal(test_apply("[max]", &right, NULL).warnings, "");
        const char *warnings = test_apply("[max]", &wrong, NULL).warnings;
        assert_contains(warnings, "not_hu: ");
        assert_contains(warnings, "rescale: {offset: -1024} and clip: {min: -1024}");

        test_outcome outcome =
            test_apply("[rescale: {offset: -1024}, clip: {min: -1024}]", &wrong, NULL);
        assert_string_equal(outcome.warnings, "");
        ctpipe_volume mended = outcome.volumes[CTPIPE_IMAGE];
        for (int k = 0; k < SIDE * SIDE * 6; k++)
            assert_true(((float *)mended.voxels)[k] == fmax(((int16_t *)right.voxels)[k], -1024));
    }
}

static void a_masked_scan_in_hu_draws_no_warning(void **state) {
    ctpipe_volume image = scan(-1000, -1000);
    for (int16_t *voxel = image.voxels, *end = voxel + SIDE * SIDE * 6; voxel < end; voxel++)
        *voxel = (int16_t)(*voxel > 500 ? *voxel : -1000);
    assert_string_equal(test_apply("[max]", &image, NULL).warnings, "");
}

static void the_affine_overrules_a_spacing_that_contradicts_it(void **state) {
    ctpipe_volume image = scan(-1000, -1000);
    image.grid.affine[2][2] = 3;
    test_outcome outcome = test_apply("[resample: {spacing: 1}]", &image, NULL);
    assert_contains(outcome.warnings, "pixdim_differs: image: its spacing is 1x1x1 mm, but its "
                                      "affine gives 1x1x3 mm");
    assert_int_equal(outcome.volumes[CTPIPE_IMAGE].grid.size[2], 18);
    assert_true(outcome.volumes[CTPIPE_IMAGE].grid.affine[2][2] == 1);
    assert_contains(outcome.warnings, "make the two agree");
    image.grid.spacing[2] = 3;
    outcome = test_apply("[resample: {spacing: 1}]", &image, NULL);
    assert_string_equal(outcome.warnings, "");
    assert_int_equal(outcome.volumes[CTPIPE_IMAGE].grid.size[2], 18);
}

static void float_labels_are_refused_by_their_type(void **state) {
    ctpipe_volume image = scan(-1000, -1000), labels = test_volume(CTPIPE_FLOAT32, SIDE, SIDE, 6);
    assert_string_equal(test_try("[max]", &image, &labels).error.message,
                        "labels: they are float32; convert them to uint8, int16, uint16 or int32");
    labels = test_volume(CTPIPE_UINT16, SIDE, SIDE, 6);
    ((uint16_t *)labels.voxels)[7] = 300;
    assert_int_equal(
        ((uint16_t *)test_apply("[max]", &image, &labels).volumes[CTPIPE_LABELS].voxels)[7], 300);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(padding_does_not_hide_a_missing_intercept),
        cmocka_unit_test(a_masked_scan_in_hu_draws_no_warning),
        cmocka_unit_test(the_affine_overrules_a_spacing_that_contradicts_it),
        cmocka_unit_test(float_labels_are_refused_by_their_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
