/* The gaussian stage against a direct convolution in double. */
#include "tests/support/filters.h"

static double *smoothed_along(const double *in, const ctpipe_grid *grid, int axis, double sigma) {
    int64_t count = ct_voxel_count(grid), place[3];
    double *out = test_memory(count * sizeof *out), total = 0;
    int radius = (int)(4 * sigma + 0.5);
    double *weights = (double *)test_memory((2 * radius + 1) * sizeof *weights) + radius;
    for (int k = -radius; k <= radius; k++)
        total += weights[k] = k ? exp(-k * k / (2 * sigma * sigma)) : 1;
    for (int64_t i = 0; i < count; i++) {
        test_place_of(grid, i, place);
        for (int k = -radius; k <= radius; k++)
            out[i] +=
                weights[k] / total *
                in[test_index_near(grid, place, k * (axis == 0), k * (axis == 1), k * (axis == 2))];
    }
    return out;
}

static void check(const char *stages, const ctpipe_volume *image, const double voxel_sigma[3]) {
    int64_t count = ct_voxel_count(&image->grid);
    double *expected = test_memory(count * sizeof *expected), largest = 0;
    for (int64_t i = 0; i < count; i++) {
        expected[i] = ct_load_double(image->voxels, image->type, i);
        largest = fmax(largest, fabs(expected[i]));
    }
    for (int axis = 0; axis < 3; axis++)
        expected = smoothed_along(expected, &image->grid, axis, voxel_sigma[axis]);
    ctpipe_volume actual = test_apply(stages, image, NULL).volumes[CTPIPE_IMAGE];
    assert_int_equal(actual.type, CTPIPE_FLOAT32);
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(((float *)actual.voxels)[i] - expected[i]) <= 2e-6 * largest))
            fail_msg("%s on %s: voxel %lld is %g, not %g", stages,
                     ct_grid_describe(&image->grid).text, (long long)i, ((float *)actual.voxels)[i],
                     expected[i]);

    ct_exec *plain = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    test_outcome on_cpu = test_run_config(plain, test_format("stages: %s", stages), image, NULL);
    test_exec_free(plain);
    test_assert_same_voxels(&actual, &on_cpu.volumes[CTPIPE_IMAGE], stages);
}

static void check_sigma(const ctpipe_volume *image, const double sigma[3]) {
    check(test_format("[{gaussian: {sigma: [%g, %g, %g]}}]", sigma[0], sigma[1], sigma[2]), image,
          sigma);
}

static void every_type_and_awkward_size(void **state) {
    static const int64_t sizes[][3] = {{1, 1, 1},   {1, 9, 70},   {67, 1, 5},  {4, 3, 1},
                                       {8, 70, 67}, {131, 35, 4}, {132, 35, 4}};
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++)
        for (size_t i = 0; i < CT_COUNT(sizes); i++) {
            ctpipe_volume image = test_full_range_noise(type, sizes[i]);
            check_sigma(&image, (double[]){1.5, 1.5, 1.5});
        }
}

/* A device has kernels for radii up to 3, 6 and 8, and one for the rest. */
static void short_long_and_uneven_kernels(void **state) {
    static const double sigmas[][3] = {{0, 0, 0},     {0.1, 0.3, 0.8}, {1.2, 2, 0}, {2, 0, 0.4},
                                       {0, 1.1, 1.9}, {2.2, 1, 1},     {9, 12, 11}};
    for (size_t i = 0; i < CT_COUNT(sigmas); i++) {
        ctpipe_volume image =
            test_full_range_noise(i % 2 ? CTPIPE_INT16 : CTPIPE_FLOAT32, (int64_t[]){68, 37, 19});
        check_sigma(&image, sigmas[i]);
    }
    ctpipe_volume small = test_full_range_noise(CTPIPE_INT16, (int64_t[]){8, 5, 6});
    check_sigma(&small, (double[]){128, 128, 128});
}

static void sigma_is_in_mm_and_slices_are_axial(void **state) {
    for (int axial = 0; axial < 3; axial++) {
        ctpipe_volume image = test_full_range_noise(CTPIPE_INT16, (int64_t[]){20, 17, 13});
        test_arrange(&image, (double[]){0.5, 1, 2}, axial);
        double sigma[3] = {2, 1, 0.5};
        sigma[axial] = 0;
        check("[{gaussian: {sigma: 1, per_slice: true}}]", &image, sigma);
    }
}

static void constants_stay_exact(void **state) {
    static const float values[] = {-1000, 0.1F, 65535, -32768, 1e30F, 1e-40F};
    for (size_t i = 0; i < CT_COUNT(values); i++) {
        ctpipe_volume image = test_volume(CTPIPE_FLOAT32, 68 + i % 2, 9, 7);
        for (int64_t k = 0; k < ct_voxel_count(&image.grid); k++)
            ((float *)image.voxels)[k] = values[i];
        test_outcome outcome = test_apply("[{gaussian: {sigma: [1.7, 0.9, 1.3]}}]", &image, NULL);
        test_assert_same_voxels(&outcome.volumes[CTPIPE_IMAGE], &image, "a constant");
    }
}

static void padding_draws_a_warning_unless_clipped(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 8, 8, 8);
    for (int i = 0; i < 100; i++)
        ((int16_t *)image.voxels)[i] = -3024;
    assert_contains(test_apply("[{gaussian: {sigma: 1}}]", &image, NULL).warnings, "clip");
    assert_string_equal(
        test_apply("[{clip: {min: -1000}}, {gaussian: {sigma: 1}}]", &image, NULL).warnings, "");
}

static void a_sigma_past_the_limit_is_refused(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 4, 4, 4);
    test_arrange(&image, (double[]){1, 0.01, 1}, 2);
    assert_contains(test_try("[{gaussian: {sigma: 2}}]", &image, NULL).error.message,
                    "200 voxels along y, past the limit of 128");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_awkward_size),
        cmocka_unit_test(short_long_and_uneven_kernels),
        cmocka_unit_test(sigma_is_in_mm_and_slices_are_axial),
        cmocka_unit_test(constants_stay_exact),
        cmocka_unit_test(padding_draws_a_warning_unless_clipped),
        cmocka_unit_test(a_sigma_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
