/* write_nifti and write_npy, through the program. */
#include "tests/support/support.h"

static ctpipe_volume ramp(ctpipe_type type) {
    ctpipe_volume volume = test_volume(type, 33, 9, 5);
    for (int64_t i = 0; i < ct_voxel_count(&volume.grid); i++)
        ct_store_key(volume.voxels, type, i, (int32_t)(type == CTPIPE_UINT8 ? i / 400 : i - 700));
    return volume;
}

/* A folder with the scan a.nii and its labels. */
static const char *study(const ctpipe_volume *image) {
    const char *folder = test_folder();
    ctpipe_volume labels = ramp(CTPIPE_UINT8);
    test_save(test_format("%s/a.nii", folder), image);
    test_save(test_format("%s/labels.nii", folder), &labels);
    return folder;
}

static test_process run(const char *folder, const char *stages) {
    test_write_text(
        test_format("%s/config.yaml", folder),
        test_format("input: {image: a.nii, labels: labels.nii}\noutput: out\nstages: %s\n",
                    stages));
    return test_ctpipe(folder, "run", "config.yaml", "--device", test_device());
}

static const char *output(const char *folder, const char *name) {
    return test_format("%s/out/%s", folder, name);
}

static void assert_file_holds(const char *path, const ctpipe_volume *expected) {
    ctpipe_volume got = test_load(path);
    assert_int_equal(got.type, expected->type);
    assert_true(ct_grid_matches(&got.grid, &expected->grid));
    assert_memory_equal(got.voxels, expected->voxels, ct_volume_bytes(&got.grid, got.type));
}

static void the_extension_decides_on_gzip(void **state) {
    ctpipe_volume image = ramp(CTPIPE_INT16);
    const char *folder = study(&image);
    assert_int_equal(run(folder, "[write_nifti, {write_nifti: {path: plain.nii}},"
                                 " {write_nifti: {path: SMALL.NII.GZ, compression: small}}]")
                         .status,
                     0);
    const char *names[] = {"a.nii.gz", "SMALL.NII.GZ", "plain.nii"};
    for (int i = 0; i < 3; i++) {
        const char *path = output(folder, names[i]);
        assert_file_holds(path, &image);
        assert_int_equal(memcmp(test_read(path, NULL), "\x1f\x8b", 2) == 0, i < 2);
    }
}

static void type_changes_the_file_alone(void **state) {
    ctpipe_volume image = ramp(CTPIPE_INT16), bytes = ramp(CTPIPE_UINT8);
    for (int64_t i = 0; i < ct_voxel_count(&image.grid); i++)
        ((uint8_t *)bytes.voxels)[i] = (uint8_t)CT_MIN(CT_MAX(i - 700, 0), 255);
    const char *folder = study(&image);
    test_process done = run(folder, "[{write_nifti: {path: b.nii.gz, type: uint8}}, write_nifti]");
    assert_int_equal(done.status, 0);
    assert_contains(done.err, "1229 of 1485 voxels saturated");
    assert_file_holds(output(folder, "b.nii.gz"), &bytes);
    assert_file_holds(output(folder, "a.nii.gz"), &image);
}

static void volume_picks_the_labels(void **state) {
    ctpipe_volume image = ramp(CTPIPE_INT16), labels = ramp(CTPIPE_UINT8);
    const char *folder = study(&image);
    assert_int_equal(run(folder, "[{write_nifti: {volume: labels}}]").status, 0);
    assert_file_holds(output(folder, "a.nii.gz"), &labels);
    assert_int_equal(run(folder, "[{write_npy: {volume: mask}}]").status, 2);
}

static void npy_holds_the_mapped_voxels_after_its_header(void **state) {
    ctpipe_volume image = ramp(CTPIPE_INT16);
    const char *folder = study(&image);
    assert_int_equal(run(folder, "[{rescale: {scale: 0.5}}, write_npy]").status, 0);
    size_t size;
    const char *file = test_read(output(folder, "a.npy"), &size);
    assert_contains(file + 10, "'<f4'");
    assert_contains(file + 10, "(5, 9, 33)");
    const char *voxels = file + 10 + (uint8_t)file[8];
    assert_int_equal(file + size - voxels, 4 * 1485);
    for (int i = 0; i < 1485; i++)
        assert_memory_equal(voxels + 4 * i, &(float){0.5F * (float)(i - 700)}, 4);
}

static void free_text_is_kept_only_when_asked(void **state) {
    enum { DESCRIP = 148 };
    ctpipe_volume image = ramp(CTPIPE_INT16);
    const char *folder = study(&image), *scan = test_format("%s/a.nii", folder);
    size_t size;
    char *bytes = (char *)test_read(scan, &size);
    memcpy(bytes + DESCRIP, "ward 7", 7);
    test_write(scan, bytes, size);
    assert_int_equal(run(folder, "[{write_nifti: {path: kept.nii, keep_metadata: true}},"
                                 " {write_nifti: {path: dropped.nii}}]")
                         .status,
                     0);
    assert_string_equal(test_read(output(folder, "kept.nii"), NULL) + DESCRIP, "ward 7");
    const char *dropped = test_read(output(folder, "dropped.nii"), &size);
    assert_null(memmem(dropped, size, "ward", 4));
}

static void colour_is_written_but_not_converted(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_RGB24, 33, 9, 5);
    for (int i = 0; i < 3 * 1485; i++)
        ((uint8_t *)image.voxels)[i] = (uint8_t)(i / 7);
    const char *folder = study(&image);
    assert_int_equal(run(folder, "[write_nifti]").status, 0);
    assert_file_holds(output(folder, "a.nii.gz"), &image);
    test_process refused = run(folder, "[{write_nifti: {type: uint8}}]");
    assert_int_equal(refused.status, 1);
    assert_contains(refused.err, "put grayscale first");
}

static void a_wrong_extension_is_refused_with_its_line(void **state) {
    ctpipe_volume image = ramp(CTPIPE_INT16);
    const char *folder = study(&image);
    const char *stages[] = {"[{write_nifti: {path: a.gz}}]", "[{write_npy: {path: a.nii}}]"};
    for (int i = 0; i < 2; i++) {
        test_process refused = run(folder, stages[i]);
        assert_int_equal(refused.status, 2);
        assert_contains(refused.err, "config.yaml:3:");
        assert_contains(refused.err, i ? "must end in .npy" : "must end in .nii.gz or .nii");
        assert_false(test_exists(output(folder, "")));
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_extension_decides_on_gzip),
        cmocka_unit_test(type_changes_the_file_alone),
        cmocka_unit_test(volume_picks_the_labels),
        cmocka_unit_test(npy_holds_the_mapped_voxels_after_its_header),
        cmocka_unit_test(free_text_is_kept_only_when_asked),
        cmocka_unit_test(colour_is_written_but_not_converted),
        cmocka_unit_test(a_wrong_extension_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
