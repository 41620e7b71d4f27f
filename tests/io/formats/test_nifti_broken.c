/* A broken file is refused with its name and the cause. */
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#include <sys/stat.h>

static const char *folder;

static test_scan assert_refused(test_bytes file, const char *cause) {
    return test_scan_refused(test_write_bytes(folder, "broken.nii.gz", file), NULL, cause);
}

/* Nothing large has been allocated while a scan is only being opened. */
static void assert_header_refused(const test_nifti *nifti, const char *cause) {
    test_bytes file = test_join(test_nifti_header(nifti), test_bytes_of(NULL, 1000));
    assert_false(assert_refused(file, cause).opened);
    assert_false(assert_refused(test_gzip_bytes(file), cause).opened);
}

static test_bytes clean_file(int version) {
    test_nifti nifti = test_nifti_default();
    nifti.version = version;
    return test_nifti_file(&nifti, test_ramp(60, -1024, 67));
}

static void missing_empty_or_no_file(void **state) {
    test_scan_refused(test_format("%s/absent.nii", folder), NULL, "No such file");
    assert_refused(test_bytes_of(NULL, 0), "empty");
    assert_refused(test_gzip_bytes(test_bytes_of(NULL, 0)), "empty");
    const char *pipe = test_format("%s/pipe.nii", folder);
    assert_int_equal(mkfifo(pipe, 0600), 0);
    test_scan_refused(pipe, NULL, "");
    test_scan_refused(folder, NULL, "");
}

static void cut_short_anywhere(void **state) {
    for (int version = 1; version <= 2; version++) {
        test_bytes file = clean_file(version), packed = test_gzip_bytes(file);
        for (size_t size = 4; size < file.size; size += size < file.size - 8 ? 7 : 1) {
            assert_refused((test_bytes){file.data, size}, "cut short");
            assert_refused(test_gzip_bytes((test_bytes){file.data, size}), "cut short");
        }
        for (size_t size = 3; size < packed.size; size++)
            assert_refused((test_bytes){packed.data, size}, "cut short");
    }
}

static void a_bad_checksum_or_length(void **state) {
    for (size_t from_end = 1; from_end <= 8; from_end++) {
        test_bytes packed = test_gzip_bytes(clean_file(1));
        packed.data[packed.size - from_end] ^= 1;
        assert_refused(packed, "CRC");
        assert_refused(test_join(packed, test_gzip_bytes(test_bytes_of(NULL, 0))), "CRC");
    }
}

/* A few bits mean nothing, such as those that pad the last byte. */
static void no_flipped_bit_changes_a_voxel(void **state) {
    test_bytes packed = test_gzip_bytes(clean_file(1));
    for (size_t at = 10; at < packed.size; at++) {
        packed.data[at] ^= 1 << at % 8;
        test_scan read = test_scan_try(test_write_bytes(folder, "flipped.nii.gz", packed), NULL);
        if (read.error.status == CTPIPE_OK)
            test_assert_values(&read.volume, CTPIPE_INT16, test_ramp(60, -1024, 67));
        else
            assert_int_equal(read.error.status, CTPIPE_ERROR_INPUT);
        packed.data[at] ^= 1 << at % 8;
    }
}

static void damage_beyond_the_frame_or_in_half_a_pair(void **state) {
    test_nifti nifti = test_nifti_default();
    memcpy(nifti.dim, (int64_t[]){4, 50, 40, 30, 3}, 5 * sizeof(int64_t));
    test_bytes packed = test_gzip_bytes(test_nifti_file(&nifti, test_ramp(180000, 0, 0.1)));
    packed.data[packed.size - 6] ^= 1;
    test_scan_refused(test_write_bytes(folder, "4d.nii.gz", packed),
                      &(ct_read_settings){.has_frame = true}, "CRC");

    nifti = test_nifti_default();
    nifti.pair = true;
    const char *header = test_write_bytes(folder, "pair.hdr", test_nifti_header(&nifti));
    test_scan_refused(header, NULL, "the .img is missing");
    test_scan_refused(test_write_bytes(folder, "pair.img", test_bytes_of(NULL, 119)), NULL,
                      "cut short");
    test_scan_refused(test_write_bytes(folder, "lone.img", test_bytes_of(NULL, 120)), NULL,
                      "the .hdr is missing");
    assert_refused(test_nifti_header(&nifti), "the .img is missing");
}

static void other_formats_are_named(void **state) {
    test_bytes dicom = test_join(test_bytes_of(NULL, 128), test_text_bytes("DICM"));
    assert_refused(dicom, "looks like a DICOM file; give the folder");
    assert_refused(test_gzip_bytes(dicom), "DICOM");
    assert_refused(test_bytes_of("\x08\0\x05\0\x0a\0\0\0ISO_IR 100", 18), "DICOM");
    assert_refused(test_text_bytes("version https://git-lfs.github.com/spec/v1\n"),
                   "Git LFS pointer");
    assert_refused(test_text_bytes("<!DOCTYPE html>"), "web page");
    assert_refused(test_text_bytes("PK\3\4"), "archive");
    assert_refused(test_gzip_bytes(test_gzip_bytes(clean_file(1))), "gzipped twice");
    assert_refused(test_bytes_of(NULL, 1000), "not NIfTI");

    test_bytes file = clean_file(1);
    memset(file.data + 344, 0, 4);
    assert_refused(file, "Analyze 7.5");
    file = clean_file(2);
    file.data[8] = '\n';
    assert_refused(file, "text mode");
}

static void voxel_types_that_are_not_read(void **state) {
    static const struct {
        int datatype;
        const char *cause;
    } ROWS[] = {{32, "complex"}, {1792, "complex"},   {2048, "complex"},    {1536, "128-bit"},
                {1, "1-bit"},    {0, "datatype, 0,"}, {-5, "datatype, -5,"}};
    for (size_t i = 0; i < CT_COUNT(ROWS); i++) {
        test_nifti nifti = test_nifti_default();
        nifti.datatype = ROWS[i].datatype;
        assert_header_refused(&nifti, ROWS[i].cause);
    }
}

static void dimensions_that_cannot_be(void **state) {
    const int64_t huge = (int64_t)1 << 62;
    const struct {
        int version;
        int64_t dim[8];
        const char *cause;
    } rows[] = {
        {1, {0, 5, 4, 3}, "0 dimensions"},
        {1, {8, 5, 4, 3, 1, 1, 1, 1}, "8 dimensions"},
        {1, {3, 5, 0, 3}, "dimension 2 has the size 0"},
        {1, {3, -5, -4, 3}, "dimension 1 has the size -5"},
        {1, {3, 32767, 32767, 32767}, "past the limit"},
        {1, {3, 2000, 2000, 2000}, "more than its"},
        {1, {7, 5, 4, 3, 32767, 32767, 32767, 32767}, "overflow"},
        {2, {3, huge, huge, 4}, "past the limit"},
        {2, {3, (int64_t)1 << 32, (int64_t)1 << 32, 1}, "past the limit"},
        {2, {5, 5, 4, 3, huge, 4}, "overflow"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        test_nifti nifti = test_nifti_default();
        nifti.version = rows[i].version;
        memcpy(nifti.dim, rows[i].dim, sizeof nifti.dim);
        assert_header_refused(&nifti, rows[i].cause);
    }
}

static void offsets_that_cannot_be(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.vox_offset = -352;
    assert_header_refused(&nifti, "vox_offset");
    nifti.vox_offset = NAN;
    assert_header_refused(&nifti, "vox_offset");
    nifti.vox_offset = 1e12;
    nifti.between = test_bytes_of(NULL, 16);
    assert_header_refused(&nifti, "more than its");
}

static bool always(void *user) {
    return true;
}

static void a_change_or_a_cancel_between_header_and_voxels(void **state) {
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_exec *exec = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    ct_source source = {test_write_bytes(folder, "moving.nii", clean_file(1)), NULL};
    ct_scan scan;
    ctpipe_volume volume;
    assert_ok(ct_scan_open(&source, &(ct_read_settings){0}, &warnings, &scan, exec->error),
              exec->error);
    exec->cancel.requested = always;
    assert_int_equal(ct_scan_read(exec, &scan, NULL, &volume), CTPIPE_ERROR_CANCELLED);
    exec->cancel.requested = NULL;
    test_write_bytes(folder, "moving.nii", clean_file(2));
    assert_int_equal(ct_scan_read(exec, &scan, NULL, &volume), CTPIPE_ERROR_INPUT);
    assert_contains(exec->error->message, "moving.nii: the file changed");
    test_exec_free(exec);
    ct_arena_free(&arena);
}

int main(void) {
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_empty_or_no_file),
        cmocka_unit_test(cut_short_anywhere),
        cmocka_unit_test(a_bad_checksum_or_length),
        cmocka_unit_test(no_flipped_bit_changes_a_voxel),
        cmocka_unit_test(damage_beyond_the_frame_or_in_half_a_pair),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(voxel_types_that_are_not_read),
        cmocka_unit_test(dimensions_that_cannot_be),
        cmocka_unit_test(offsets_that_cannot_be),
        cmocka_unit_test(a_change_or_a_cancel_between_header_and_voxels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
