/* The median stage against its definition: half the box lies on either side of it. */
#include "kernels/filter/median_network.h"
#include "tests/support/filters.h"

static bool is_median(const ctpipe_volume *image, int64_t index, const int radius[3], int32_t key) {
    int64_t place[3];
    int below = 0, above = 0, half = ct_median_box_voxels(radius) / 2;
    test_place_of(&image->grid, index, place);
    for (int dz = -radius[2]; dz <= radius[2]; dz++)
        for (int dy = -radius[1]; dy <= radius[1]; dy++)
            for (int dx = -radius[0]; dx <= radius[0]; dx++) {
                int32_t other = ct_load_key(image->voxels, image->type,
                                            test_index_near(&image->grid, place, dx, dy, dz));
                below += other < key;
                above += other > key;
            }
    return below <= half && above <= half;
}

static void check(const char *stages, const ctpipe_volume *image, const int radius[3]) {
    ctpipe_volume actual = test_apply(stages, image, NULL).volumes[CTPIPE_IMAGE];
    assert_int_equal(actual.type, image->type);
    for (int64_t i = 0; i < ct_voxel_count(&image->grid); i++)
        if (!is_median(image, i, radius, ct_load_key(actual.voxels, actual.type, i)))
            fail_msg("%s on %s %s: voxel %lld is not the median", stages, ct_type_name(image->type),
                     ct_grid_describe(&image->grid).text, (long long)i);
}

static void check_radius(const ctpipe_volume *image, const int radius[3]) {
    check(test_format("[{median: {radius: [%d, %d, %d]}}]", radius[0], radius[1], radius[2]), image,
          radius);
}

/* A network that is right for all inputs of 0 and 1 is right for all inputs. */
static void the_networks_hold_for_all_zeros_and_ones(void **state) {
    for (unsigned bits = 0; bits < 512; bits++) {
        int32_t keys[9];
        for (int i = 0; i < 9; i++)
            keys[i] = bits >> i & 1;
        ct_sort_nine(keys, false);
        for (int i = 0; i < 9; i++)
            assert_int_equal(keys[i], i >= 9 - __builtin_popcount(bits));
    }
    for (int digits = 0; digits < 10000; digits++) {
        int ones[4] = {digits % 10, digits / 10 % 10, digits / 100 % 10, digits / 1000};
        int32_t squares[36], medians[2];
        for (int i = 0; i < 36; i++)
            squares[i] = i % 9 >= 9 - ones[i / 9];
        ct_two_medians(squares, medians, false);
        assert_int_equal(medians[0], ones[0] + ones[1] + ones[2] >= 14);
        assert_int_equal(medians[1], ones[1] + ones[2] + ones[3] >= 14);
    }
}

static void cubes_of_every_type_and_awkward_size(void **state) {
    static const int64_t sizes[][3] = {{1, 1, 1}, {1, 9, 7},   {67, 1, 5},  {64, 3, 1},
                                       {2, 2, 2}, {6, 35, 67}, {129, 34, 3}};
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++)
        for (size_t i = 0; i < CT_COUNT(sizes); i++) {
            ctpipe_volume image = test_full_range_noise(type, sizes[i]);
            check("[median]", &image, (int[]){1, 1, 1});
        }
}

static void other_boxes_of_every_type(void **state) {
    static const int radii[][3] = {{0, 0, 0}, {0, 0, 1}, {2, 2, 2}, {3, 0, 1}, {0, 4, 1}};
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++) {
        ctpipe_volume image = test_full_range_noise(type, (int64_t[]){66, 35, 4});
        for (size_t i = 0; i < CT_COUNT(radii); i++)
            check_radius(&image, radii[i]);
        ctpipe_volume small = test_full_range_noise(type, (int64_t[]){3, 2, 2});
        check_radius(&small, (int[]){15, 15, 15});
    }
}

static void slices_are_axial(void **state) {
    for (int axial = 0; axial < 3; axial++)
        for (int size = 1; size <= 2; size++) {
            ctpipe_volume image = test_full_range_noise(axial % 2 ? CTPIPE_FLOAT32 : CTPIPE_UINT16,
                                                        (int64_t[]){70, 11, 6});
            test_arrange(&image, (double[]){1, 1, 1}, axial);
            int radius[3] = {size, size, size};
            radius[axial] = 0;
            check(test_format("[{median: {radius: %d, per_slice: true}}]", size), &image, radius);
        }
}

/* Each voxel is one of two values, so that every median is one of them too. */
static void check_two_values(ctpipe_type type, double low, double high) {
    ctpipe_volume choice = test_random_mask((int64_t[]){10, 9, 8}, 0.5);
    ctpipe_volume image = test_volume(type, 10, 9, 8);
    for (int64_t i = 0; i < ct_voxel_count(&image.grid); i++)
        ct_store_key(image.voxels, type, i,
                     ct_value_key(((uint8_t *)choice.voxels)[i] ? high : low, type));
    check_radius(&image, (int[]){1, 1, 1});
    check_radius(&image, (int[]){1, 1, 0});
    check_radius(&image, (int[]){2, 1, 1});
}

static void extremes_do_not_wrap_and_zeros_keep_their_sign(void **state) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++)
        check_two_values(type, ct_type_min(type), ct_type_max(type));
    check_two_values(CTPIPE_FLOAT32, -0.0, 0.0);
}

static void a_radius_past_the_limit_is_refused(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 4, 4, 4);
    test_outcome outcome = test_try("[{median: {radius: 16}}]", &image, NULL);
    assert_int_equal(outcome.error.status, CTPIPE_ERROR_USAGE);
    assert_contains(outcome.error.message, "15");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_networks_hold_for_all_zeros_and_ones),
        cmocka_unit_test(cubes_of_every_type_and_awkward_size),
        cmocka_unit_test(other_boxes_of_every_type),
        cmocka_unit_test(slices_are_axial),
        cmocka_unit_test(extremes_do_not_wrap_and_zeros_keep_their_sign),
        cmocka_unit_test(a_radius_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
