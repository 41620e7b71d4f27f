/* What the readers do shows in `ctpipe run`. */
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

static test_process run_config(const char *folder, const char *config) {
    test_write_text(test_format("%s/config.yaml", folder), config);
    return test_ctpipe(folder, "run", "config.yaml", "--device", "cpu");
}

static void a_broken_scan_fails_alone_and_leaves_nothing(void **state) {
    const char *folder = test_folder();
    test_nifti nifti = test_nifti_default();
    test_bytes file = test_gzip_bytes(test_nifti_file(&nifti, test_ramp(60, -1024, 67)));
    test_write_bytes(folder, "in/good.nii.gz", file);
    test_write_bytes(folder, "in/cut.nii.gz", (test_bytes){file.data, file.size - 1});
    file.data[file.size - 5] ^= 1;
    test_write_bytes(folder, "in/crc.nii.gz", file);
    test_process run = run_config(folder, "{input: in, output: out, stages: [write_nifti]}");
    assert_int_equal(run.status, 1);
    assert_contains(run.err, "cut.nii.gz: the file is cut short");
    assert_contains(run.err, "crc.nii.gz: the compressed data is corrupt");
    assert_true(test_exists(test_format("%s/out/good.nii.gz", folder)));
    assert_string_equal(
        test_spawn(folder, (const char *[]){"find", "out", "-name", "c*.nii*", NULL}).out, "");
}

static void scaling_is_applied_once_and_metadata_kept_on_request(void **state) {
    const char *folder = test_folder();
    test_nifti nifti = test_nifti_default();
    nifti.big_endian = true;
    nifti.slope = 0.5;
    nifti.intercept = -1024;
    nifti.descrip = "Doe^Jane";
    nifti.between =
        test_join(test_encode((double[]){16, 6}, 2, "i4", true), test_text_bytes("19500101"));
    test_write_bytes(folder, "a.nii", test_nifti_file(&nifti, test_ramp(60, 0, 67)));
    test_process run =
        run_config(folder, "{input: a.nii, output: out, stages: [write_nifti: {path: bare.nii},"
                           " write_nifti: {path: kept.nii, keep_metadata: true}]}");
    assert_int_equal(run.status, 0);
    for (int kept = 0; kept < 2; kept++) {
        const char *path = test_format("%s/out/%s.nii", folder, kept ? "kept" : "bare");
        test_scan read = test_scan_read(path, NULL);
        test_assert_values(&read.volume, CTPIPE_FLOAT32, test_ramp(60, -1024, 33.5));
        assert_int_equal(read.scan.metadata.extension_bytes, 16 * kept);
        size_t size;
        const char *bytes = test_read(path, &size);
        assert_int_equal(memmem(bytes, size, "Doe^Jane", 8) != NULL, kept);
        assert_int_equal(memmem(bytes, size, "19500101", 8) != NULL, kept);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_broken_scan_fails_alone_and_leaves_nothing),
        cmocka_unit_test(scaling_is_applied_once_and_metadata_kept_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
