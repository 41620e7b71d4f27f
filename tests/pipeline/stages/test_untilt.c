/* `untilt` finds the scanner's slices in any storage order. */
#include "tests/support/geometry.h"

/* `axes` has a column for each, and the slices lie across the third. */
static void check_stack(const double axes[3][3]) {
    ctpipe_grid grid = {.size = {9, 8, 6}, .space_code = 1};
    for (int row = 0; row < 3; row++)
        memcpy(grid.affine[row], axes[row], sizeof axes[row]);
    for (int axis = 0; axis < 3; axis++)
        grid.spacing[axis] = ct_grid_column_length(&grid, axis);
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, 0);
    ctpipe_volume labels = test_filled(CTPIPE_UINT8, grid, 0);
    uint64_t seed = 1;
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        int64_t slice = i / (grid.size[0] * grid.size[1]);
        test_set_voxel(&image, i, (double)(200 * slice + test_random(&seed) % 100));
        test_set_voxel(&labels, i, test_random(&seed) % 5);
    }
    /* Each slice has values of its own, so any mixing of two would show. */
    ctpipe_volume out = test_apply("[{untilt: {fill: -1}}]", &image, NULL).volumes[CTPIPE_IMAGE];
    assert_int_equal(out.grid.size[2], grid.size[2]);
    assert_true(ct_grid_shear_degrees(&out.grid) == 0);
    for (int64_t i = 0; i < ct_voxel_count(&out.grid); i++) {
        int64_t slice = i / (out.grid.size[0] * out.grid.size[1]);
        if (test_voxel(&out, i) != -1)
            assert_in_range(test_voxel(&out, i), 200 * slice, 200 * slice + 99);
    }
    test_assert_untilts_alike(&image, &labels);

    /* The first slice stays unshifted, so its values stay whole. */
    for (int64_t i = 0; i < out.grid.size[0] * out.grid.size[1]; i++)
        assert_true(test_voxel(&out, i) == floor(test_voxel(&out, i)));
}

static void a_tilted_gantry(void **state) {
    double c = cos(0.3), s = sin(0.3);
    check_stack((const double[3][3]){{-0.5, 0, 0}, {0, -0.5 * c, 0}, {0, -0.5 * s, 2.5}});
    check_stack((const double[3][3]){{1, 0, 0}, {0, c, 0}, {0, s, -1}});
    check_stack((const double[3][3]){{0.9, 0, 0}, {0, 1.1 * c, 0}, {0, -1.1 * s, 0.6}});
}

static void shifts_of_half_a_voxel(void **state) {
    check_stack((const double[3][3]){{1, 0, 0}, {0, 1, 0.5}, {0, 0, 2}});
}

static void a_tilt_about_two_axes(void **state) {
    check_stack((const double[3][3]){{1, 0, -0.37}, {0, -1.25, 0.81}, {0, 0, 2}});
}

static void coronal_and_sagittal_slices(void **state) {
    check_stack((const double[3][3]){{0.8, 0, 0}, {0, 0, 1}, {0, 0.8, 0.3}});
    check_stack((const double[3][3]){{0.8, 0, 0}, {0, 0, 3}, {0, 1.1, 0.7}});
    check_stack((const double[3][3]){{0, 0, 3}, {0.8, 0, 0.7}, {0, 0.8, 0}});
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tilted_gantry),
        cmocka_unit_test(shifts_of_half_a_voxel),
        cmocka_unit_test(a_tilt_about_two_axes),
        cmocka_unit_test(coronal_and_sagittal_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
