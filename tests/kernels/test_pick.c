/* Lists of voxels against a plain loop, and random draws against NumPy's. */
#include "kernels/statistics/draw.h"
#include "kernels/statistics/pick.h"
#include "tests/support/geometry.h"

static ctpipe_volume placed(ct_exec *exec, ctpipe_volume volume) {
    volume.voxels =
        (void *)ct_table(exec, volume.voxels, ct_volume_bytes(&volume.grid, volume.type));
    return volume;
}

static void assert_lists(ct_pick_test test, const ctpipe_volume *labels,
                         const ctpipe_volume *source) {
    int64_t voxels = ct_voxel_count(&labels->grid);
    ct_exec *exec = test_exec_new(test_device(), 2, ct_simd_best());
    ctpipe_volume tested = placed(exec, *labels), read = placed(exec, *source);
    ct_pick_list counted = {0};
    assert_ok(ct_pick_voxels(exec, test, &tested, &read, &counted), exec->error);
    ctpipe_volume values = test_volume(source->type, counted.count + 1, 1, 1);
    ct_pick_list list = {test_memory((counted.count + 1) * sizeof(int64_t)), values.voxels,
                         counted.count, 0};
    assert_ok(ct_pick_voxels(exec, test, &tested, &read, &list), exec->error);
    test_exec_free(exec);

    int64_t place = 0;
    for (int64_t i = 0; i < voxels; i++) {
        double label = test_voxel(labels, i);
        if (test == CT_PICK_FOREGROUND ? label <= 0 : i > 0 && label == test_voxel(labels, i - 1))
            continue;
        assert_true(place < list.count && list.indices[place] == i);
        assert_true(test_voxel(&values, place++) == test_voxel(source, i));
    }
    assert_int_equal(list.count, place);
    assert_true(test_voxel(&values, place) == 0);
}

static void voxels_are_listed_in_storage_order(void **state) {
    uint64_t seed = 5;
    static const int64_t sizes[][3] = {{1, 1, 1}, {256, 2, 1}, {37, 11, 5}, {101, 99, 31}};
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_INT32; type++) {
        const int64_t *size = sizes[type - CTPIPE_UINT8];
        for (size_t turn = 0; turn < 2; turn++, size = sizes[2]) {
            ctpipe_volume labels = test_volume(type, size[0], size[1], size[2]);
            ctpipe_volume image = test_volume(type + 1, size[0], size[1], size[2]);
            assert_lists(CT_PICK_FOREGROUND, &labels, &image);
            double label = 1;
            for (int64_t i = 0; i < ct_voxel_count(&labels.grid); i++) {
                if (test_random(&seed) % (i % 2000 < 1000 ? 3 : 400) == 0)
                    label = fmax((double)(test_random(&seed) % 5) - 2, ct_type_min(type));
                test_set_voxel(&labels, i, label);
                test_set_voxel(&image, i, 1 + test_random(&seed) % 30000);
            }
            assert_lists(CT_PICK_FOREGROUND, &labels, &image);
            assert_lists(CT_PICK_RUN_STARTS, &labels, &labels);
        }
    }
}

/* The expected numbers are those of successive calls on one np.random.RandomState(1234). */
static void draws_are_those_of_numpy(void **state) {
    static const struct {
        int64_t total, count, numbers[5];
    } rows[] = {{5, 5, {4, 0, 1, 2, 3}},
                {1, 1, {0}},
                {9, 0, {0}},
                {1024, 4, {369, 544, 500, 199}},
                {1025, 5, {639, 547, 21, 357, 722}},
                {300000, 3, {9576, 71132, 31158}},
                {2, 1, {1}}};
    ct_exec *exec = test_exec_new(test_device(), 1, ct_simd_best());
    ct_twister twister;
    ct_twister_seed(&twister, 1234);
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        int64_t numbers[5] = {0};
        assert_ok(ct_draw_distinct(exec, &twister, rows[i].total, rows[i].count, numbers),
                  exec->error);
        assert_memory_equal(numbers, rows[i].numbers, sizeof numbers);
    }
    test_exec_free(exec);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(voxels_are_listed_in_storage_order),
        cmocka_unit_test(draws_are_those_of_numpy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
