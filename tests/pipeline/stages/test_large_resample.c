/* Resampling volumes of a real scan's proportions. */
#include "tests/support/geometry.h"

static void a_constant_scan_stays_constant_to_its_last_slice(void **state) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){512, 512, 54}, (double[]){0.730469, 0.730469, 5});
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, -987);
    const char *const options[] = {"grid: center", "grid: extent, interpolation: cubic",
                                   "grid: origin, interpolation: nearest"};
    const int64_t slices[] = {180, 180, 178};
    for (int i = 0; i < 3; i++) {
        const char *stages = test_format("[{resample: {spacing: 1.5, %s}}]", options[i]);
        ctpipe_volume out = test_apply(stages, &image, NULL).volumes[CTPIPE_IMAGE];
        assert_int_equal(out.grid.size[2], slices[i]);
        test_assert_all(&out, -987, stages);
    }
}

/* Long enough on every axis for several bands, tiles and turns of the ring. */
static void large_zooms_have_the_bits_of_one_plain_thread(void **state) {
    const char *const targets[] = {
        "size: [99, 50, 95], interpolation: cubic, clamp: true",
        "size: [301, 11, 29], interpolation: cubic",
        "size: [2, 150, 260], interpolation: cubic",
        "size: [150, 40, 77], interpolation: cubic, clamp: true, separate_z: true",
        "size: [60, 0, 7]",
        "size: [20, 30, 400]",
        "size: [99, 90, 50], label_interpolation: argmax",
    };
    uint64_t seed = 4;
    ctpipe_grid grid = test_random_grid(&seed, 141, 71, 135);
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, 0),
                  labels = test_filled(CTPIPE_INT16, grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        test_set_voxel(&image, i, (int16_t)test_random(&seed));
        test_set_voxel(&labels, i, floor(test_world_ramp(&grid, i) / 300));
    }
    ct_exec *plain = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    for (size_t i = 0; i < CT_COUNT(targets); i++) {
        const char *stages = test_format("[{resample: {%s}}]", targets[i]);
        test_outcome expected =
            test_run_config(plain, test_format("stages: %s", stages), &image, &labels);
        test_outcome outcome = test_apply(stages, &image, &labels);
        for (int role = CTPIPE_IMAGE; role <= CTPIPE_LABELS; role++)
            test_assert_same_volume(&outcome.volumes[role], &expected.volumes[role]);
    }
    test_exec_free(plain);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_scan_stays_constant_to_its_last_slice),
        cmocka_unit_test(large_zooms_have_the_bits_of_one_plain_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
