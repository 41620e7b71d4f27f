/* The values that a volume holds, against those that were put into it. */
#include "kernels/statistics/distinct.h"
#include "tests/support/geometry.h"

/* Checks `count` ascending values; more than `limit` must be reported as too many. */
static void assert_finds(const ctpipe_volume *volume, uint32_t limit, const double *values,
                         size_t count) {
    for (int simd = CT_SIMD_PLAIN; simd <= (int)ct_simd_best(); simd++) {
        ct_exec *exec = test_exec_new(test_device(), 1 + simd, simd);
        ct_view view = ct_view_of(volume);
        view.stored.voxels =
            (void *)ct_table(exec, volume->voxels, ct_volume_bytes(&volume->grid, volume->type));
        ct_distinct found;
        assert_ok(ct_find_distinct(exec, &view, limit, &found), exec->error);
        assert_int_equal(found.are_too_many, count > limit);
        assert_int_equal(found.count, count > limit ? 0 : count);
        for (size_t i = 0; i < count && !found.are_too_many; i++)
            assert_true(ct_key_value(found.keys[i], volume->type) == values[i]);
        test_exec_free(exec);
    }
}

static void single_voxels_are_found_at_either_end(void **state) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++) {
        ctpipe_volume volume = test_volume(type, 101, 99, 61);
        int64_t count = ct_voxel_count(&volume.grid);
        assert_finds(&volume, 9, (double[]){0}, 0);
        const double values[] = {ct_type_min(type) < 0 ? ct_type_min(type) : 1, 7, 9,
                                 ct_type_max(type)};
        for (int64_t i = 1000; i < count / 2; i++)
            test_set_voxel(&volume, i, 9);
        test_set_voxel(&volume, 0, values[3]);
        test_set_voxel(&volume, count / 4, values[1]);
        test_set_voxel(&volume, count - 1, values[0]);
        assert_finds(&volume, 4, values, 4);
        assert_finds(&volume, 3, values, 4);
    }
}

static void many_values_far_apart_fill_the_set_to_its_limit(void **state) {
    enum { COUNT = 65535 };
    double *values = test_memory(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++)
        values[i] = INT32_MIN + 1 + 65536.0 * i;
    ctpipe_volume volume = test_volume(CTPIPE_INT32, COUNT, 3, 3);
    for (int64_t i = 0; i < ct_voxel_count(&volume.grid); i++)
        test_set_voxel(&volume, i, values[i * 7 % COUNT]);
    assert_finds(&volume, COUNT, values, COUNT);
    assert_finds(&volume, COUNT - 1, values, COUNT);
    assert_finds(&volume, 1, values, COUNT);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_voxels_are_found_at_either_end),
        cmocka_unit_test(many_values_far_apart_fill_the_set_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
