/* Labels from files: another storage order, another grid, and a mask for each organ. */
#include "tests/support/support.h"

static const char *make_case(const char *labels_setting) {
    const char *folder = test_folder();
    ctpipe_volume image = test_volume(CTPIPE_INT16, 3, 2, 1);
    *(int16_t *)image.voxels = -1000;
    test_save(test_format("%s/a.nii", folder), &image);
    test_write_text(test_format("%s/config.yaml", folder),
                    test_format("input: {image: a.nii, labels: %s}\noutput: out\n"
                                "stages: [{write_nifti: {volume: labels}}]\n",
                                labels_setting));
    return folder;
}

static void add_file(const char *folder, const char *name, const ct_axes *axes, double shift,
                     const uint8_t values[6]) {
    ctpipe_volume volume = test_volume(CTPIPE_UINT8, 3, 2, 1);
    memcpy(volume.voxels, values, 6);
    if (axes)
        volume.grid = ct_grid_permuted(&volume.grid, axes);
    volume.grid.affine[0][3] += shift;
    test_save(test_format("%s/%s", folder, name), &volume);
}

static test_process run(const char *folder) {
    return test_ctpipe(folder, "run", "config.yaml", "--device", "cpu");
}

static void another_storage_order_is_reordered(void **state) {
    const char *folder = make_case("l.nii");
    add_file(folder, "l.nii", &(ct_axes){{1, 0, 2}, {false, true, false}}, 0.009,
             (uint8_t[]){1, 2, 3, 4, 5, 6});
    assert_int_equal(run(folder).status, 0);
    assert_memory_equal(test_load(test_format("%s/out/a.nii.gz", folder)).voxels,
                        ((uint8_t[]){5, 3, 1, 6, 4, 2}), 6);
}

static void a_missing_file_or_another_grid_fails_the_case(void **state) {
    const char *folder = make_case("l.nii");
    test_process missing = run(folder);
    assert_int_equal(missing.status, 1);
    assert_contains(missing.err, "l.nii: cannot open");
    add_file(folder, "l.nii", NULL, 0.11, (uint8_t[6]){1});
    test_process shifted = run(folder);
    assert_int_equal(shifted.status, 1);
    assert_contains(shifted.err, "corners are up to 0.11 mm apart");
    assert_false(test_exists(test_format("%s/out/a.nii.gz", folder)));
}

static void later_masks_win_and_overlaps_warn(void **state) {
    const char *folder = make_case("{300: liver.nii, 2: tumour.nii}");
    add_file(folder, "liver.nii", NULL, 0, (uint8_t[]){255, 255, 255, 0, 0, 0});
    add_file(folder, "tumour.nii", NULL, 0, (uint8_t[]){0, 1, 1, 1, 0, 0});
    assert_contains(run(folder).err, "tumour.nii: label 2 replaces earlier labels in 2 voxels");
    assert_memory_equal(test_load(test_format("%s/out/a.nii.gz", folder)).voxels,
                        ((int16_t[]){300, 2, 2, 2, 0, 0}), 6 * sizeof(int16_t));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_storage_order_is_reordered),
        cmocka_unit_test(a_missing_file_or_another_grid_fails_the_case),
        cmocka_unit_test(later_masks_win_and_overlaps_warn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
