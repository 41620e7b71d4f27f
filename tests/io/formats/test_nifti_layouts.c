/* However a NIfTI file is laid out, named or packed, it reads as the clean one does. */
#include "io/voxels/stored.h"
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#include <zlib.h>

static const char *folder;
static const double *values;

static test_scan assert_like_clean(const char *path) {
    test_scan read = test_scan_read(path, NULL);
    assert_memory_equal(read.volume.grid.size, ((int64_t[]){5, 4, 3}), 3 * sizeof(int64_t));
    assert_memory_equal(read.volume.grid.spacing, ((double[]){0.5, 0.75, 2}), 3 * sizeof(double));
    test_assert_affine(&read.volume.grid, (double[]){0.5, 0, 0, -10, 0, 0.75, 0, 20, 0, 0, 2, 30},
                       0);
    test_assert_values(&read.volume, CTPIPE_INT16, values);
    assert_string_equal(read.warnings, "");
    return read;
}

static test_scan assert_reads_clean(const char *name, test_bytes file) {
    return assert_like_clean(test_write_bytes(folder, name, file));
}

static test_bytes clean_file(void) {
    test_nifti nifti = test_nifti_default();
    return test_nifti_file(&nifti, values);
}

static test_bytes packed_if(bool gzip, test_bytes bytes) {
    return gzip ? test_gzip_bytes(bytes) : bytes;
}

static void both_versions_in_both_byte_orders(void **state) {
    for (int i = 0; i < 8; i++) {
        test_nifti nifti = test_nifti_default();
        nifti.version = 1 + (i & 1);
        nifti.big_endian = i & 2;
        test_scan read =
            assert_reads_clean("a.nii", packed_if(i & 4, test_nifti_file(&nifti, values)));
        assert_string_equal(read.scan.format, i & 1 ? "NIfTI-2" : "NIfTI-1");
        assert_int_equal(read.scan.compressed, i >= 4);
    }
}

static void pairs_by_either_name(void **state) {
    static const char *const NAMES[][2] = {
        {"a.hdr", "a.img"},       {"a.hdr.gz", "a.img.gz"}, {"a.hdr", "a.img.gz"},
        {"a.hdr.gz", "a.img"},    {"A.HDR", "A.IMG"},       {"a.Hdr", "a.Img"},
        {"A.HDR.GZ", "A.IMG.GZ"}, {"a.hdr", "a.IMG"},       {"a.HDR", "a.img.gz"}};
    for (size_t i = 0; i < CT_COUNT(NAMES); i++) {
        test_nifti nifti = test_nifti_default();
        nifti.pair = i != 5; /* some writers leave the single file's magic */
        nifti.version = 1 + i % 2;
        nifti.big_endian = i % 3 == 0;
        nifti.vox_offset = i == 2 ? 7 : 0;
        test_bytes parts[] = {test_nifti_header(&nifti),
                              test_join(test_bytes_of("padding", (size_t)nifti.vox_offset),
                                        test_encode(values, 60, "i2", nifti.big_endian))};
        parts[0].size -= i == 0 ? 4 : 0; /* the extension flag is optional here */
        const char *own_folder = test_folder(), *paths[2];
        for (int k = 0; k < 2; k++)
            paths[k] =
                test_write_bytes(own_folder, NAMES[i][k], packed_if(NAMES[i][k][5], parts[k]));
        for (int k = 0; k < 2; k++)
            assert_int_equal(assert_like_clean(paths[k]).scan.file_count, 2);
    }
}

static void raw_voxels_that_start_like_gzip(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.pair = true;
    nifti.datatype = 2;
    double voxels[60] = {0x1f, 0x8b, 8, 0, 5};
    test_write_bytes(folder, "lucky.img", test_encode(voxels, 60, "u1", false));
    test_scan read =
        test_scan_read(test_write_bytes(folder, "lucky.hdr", test_nifti_header(&nifti)), NULL);
    test_assert_values(&read.volume, CTPIPE_UINT8, voxels);
}

static void any_name(void **state) {
    static const char *const NAMES[] = {"A.NII",        "b.Nii.Gz",         "with space/a b.nii",
                                        "Müller é.nii", "患者/胸部.nii.gz", "no_extension",
                                        "single.img",   "single.hdr"};
    for (size_t i = 0; i < CT_COUNT(NAMES); i++)
        for (int gzip = 0; gzip < 2; gzip++)
            assert_reads_clean(NAMES[i], packed_if(gzip, clean_file()));
}

static void extensions_that_mark_a_scan(void **state) {
    assert_int_equal(ct_scan_extension("a.b.NII.gz"), 7);
    assert_int_equal(ct_scan_extension("a.Hdr"), 4);
    assert_int_equal(ct_scan_extension("a.mha"), 4);
    assert_int_equal(ct_scan_extension("a.img"), 0);
    assert_int_equal(ct_scan_extension("a.raw"), 0);
    assert_int_equal(ct_scan_extension("a.nii.bak"), 0);
}

static void a_namesake_is_not_read_instead(void **state) {
    test_nifti nifti = test_nifti_default();
    const double *others = test_ramp(60, 7, 0);
    for (int gzip = 0; gzip < 2; gzip++) {
        const char *ours = gzip ? ".gz" : "", *theirs = gzip ? "" : ".gz";
        nifti.pair = false;
        test_write_bytes(folder, test_format("twin.nii%s", theirs),
                         packed_if(!gzip, test_nifti_file(&nifti, others)));
        assert_reads_clean(test_format("twin.nii%s", ours), packed_if(gzip, clean_file()));

        nifti.pair = true;
        test_write_bytes(folder, test_format("twin.img%s", theirs),
                         packed_if(!gzip, test_encode(others, 60, "i2", false)));
        test_write_bytes(folder, test_format("twin.img%s", ours),
                         packed_if(gzip, test_encode(values, 60, "i2", false)));
        assert_reads_clean(test_format("twin.hdr%s", ours),
                           packed_if(gzip, test_nifti_header(&nifti)));
    }
}

static void any_voxel_offset(void **state) {
    static const size_t GAPS[] = {1, 16, 4001, 700000};
    for (size_t i = 0; i < 2 * CT_COUNT(GAPS); i++) {
        test_nifti nifti = test_nifti_default();
        nifti.between = test_bytes_of(NULL, GAPS[i / 2]);
        assert_reads_clean("gap.nii", packed_if(i % 2, test_nifti_file(&nifti, values)));
    }
    test_nifti nifti = test_nifti_default();
    nifti.vox_offset = 0;
    assert_reads_clean("zero.nii", test_nifti_file(&nifti, values));
}

static test_bytes two_extensions(bool big_endian) {
    test_bytes first =
        test_join(test_encode((double[]){16, 6}, 2, "i4", big_endian), test_text_bytes("Doe^Jane"));
    return test_join(test_join(first, test_encode((double[]){32, 4}, 2, "i4", big_endian)),
                     test_text_bytes("<twenty-four characters>"));
}

static void extensions_and_text_are_kept_aside(void **state) {
    for (int i = 0; i < 8; i++) {
        test_nifti nifti = test_nifti_default();
        nifti.version = 1 + (i & 1);
        nifti.big_endian = i & 2;
        nifti.pair = i & 4;
        nifti.descrip = "born 1950";
        nifti.between = two_extensions(nifti.big_endian);
        test_write_bytes(folder, "extended.img", test_encode(values, 60, "i2", nifti.big_endian));
        ct_metadata metadata =
            (nifti.pair ? assert_reads_clean("extended.hdr", test_nifti_header(&nifti))
                        : assert_reads_clean("extended.nii", test_nifti_file(&nifti, values)))
                .scan.metadata;
        assert_string_equal(metadata.descrip, "born 1950");
        assert_int_equal(metadata.extension_bytes, 48);
        assert_memory_equal(metadata.extensions, two_extensions(CT_HOST_IS_BIG_ENDIAN).data, 48);
        assert_false(metadata.extensions_lost);
    }
}

static void a_malformed_extension_does_not_move_the_voxels(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.between = two_extensions(false);
    nifti.between.data[17] = 0x7f;
    ct_metadata metadata =
        assert_reads_clean("odd.nii", test_nifti_file(&nifti, values)).scan.metadata;
    assert_int_equal(metadata.extension_bytes, 16);
    assert_true(metadata.extensions_lost);
}

static void trailing_dimensions(void **state) {
    test_nifti nifti = test_nifti_default();
    for (nifti.dim[0] = 4; nifti.dim[0] <= 7; nifti.dim[0]++)
        assert_reads_clean("ones.nii", test_nifti_file(&nifti, values));
    memcpy(nifti.dim, (int64_t[]){3, 5, 4, 3, 0, -1, 9, 0}, sizeof nifti.dim);
    assert_reads_clean("unused.nii", test_nifti_file(&nifti, values));
}

static void one_frame_of_several(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.dim[0] = 4;
    nifti.dim[4] = 3;
    const double *all = test_ramp(180, 0, 1);
    for (int gzip = 0; gzip < 2; gzip++) {
        const char *path =
            test_write_bytes(folder, "4d.nii", packed_if(gzip, test_nifti_file(&nifti, all)));
        for (int64_t frame = 0; frame < 3; frame++) {
            test_scan read =
                test_scan_read(path, &(ct_read_settings){.has_frame = true, .frame = frame});
            assert_int_equal(read.scan.frames, 3);
            test_assert_values(&read.volume, CTPIPE_INT16, all + 60 * frame);
            assert_string_equal(read.warnings, "");
        }
        test_scan_refused(path, &(ct_read_settings){.is_from_config = true},
                          "4D, with 3 volumes; set the input's frame");
        test_scan_refused(path, &(ct_read_settings){.has_frame = true, .frame = 3}, "no frame 3");
    }
    const char *path = test_write_bytes(folder, "3d.nii", clean_file());
    ct_read_settings second = {.has_frame = true, .frame = 1};
    test_scan_refused(path, &second, "no frame 1");
    second.as_labels = true;
    test_scan labels = test_scan_read(path, &second);
    test_assert_values(&labels.volume, CTPIPE_INT16, values);
}

static void several_gzip_members(void **state) {
    test_bytes file = clean_file(), empty = test_gzip_bytes(test_bytes_of(NULL, 0));
    for (size_t split = 0; split <= file.size; split += 8) {
        test_bytes first = test_gzip_bytes(test_bytes_of(file.data, split));
        test_bytes second = test_gzip_bytes(test_bytes_of(file.data + split, file.size - split));
        assert_reads_clean("members.nii.gz", test_join(test_join(first, empty), second));
    }
}

static void trailing_zeros(void **state) {
    static const size_t COUNTS[] = {1, 2, 512, 600000};
    for (size_t i = 0; i < CT_COUNT(COUNTS); i++) {
        test_bytes zeros = test_bytes_of(NULL, COUNTS[i]);
        assert_reads_clean("padded.nii.gz", test_join(test_gzip_bytes(clean_file()), zeros));
        assert_reads_clean("padded.nii.gz", test_gzip_bytes(test_join(clean_file(), zeros)));
        assert_reads_clean("padded.nii", test_join(clean_file(), zeros));
    }
}

static test_bytes gzip_with_every_field(test_bytes plain) {
    gz_header header = {.extra = (Bytef *)"BC\2\0xy",
                        .extra_len = 6,
                        .name = (Bytef *)"a.nii",
                        .comment = (Bytef *)"comment",
                        .hcrc = 1};
    test_bytes packed = test_bytes_of(NULL, 1024);
    z_stream stream = {.next_in = plain.data,
                       .avail_in = (uInt)plain.size,
                       .next_out = packed.data,
                       .avail_out = (uInt)packed.size};
    assert_int_equal(deflateInit2(&stream, 9, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
    deflateSetHeader(&stream, &header);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

/* The reader's first read is 4096 bytes, and padding slides each byte of a member past its end. */
static void a_member_that_spans_two_reads(void **state) {
    test_bytes file = clean_file();
    test_bytes first = test_gzip_bytes(test_bytes_of(file.data, 400));
    test_bytes second = gzip_with_every_field(test_bytes_of(file.data + 400, 40));
    test_bytes rest = test_join(second, test_gzip_bytes(test_bytes_of(file.data + 440, 32)));
    for (size_t before = 0; before <= second.size + 3; before++) {
        test_bytes padding = test_bytes_of(NULL, 4096 - before - first.size);
        assert_reads_clean("split.nii.gz", test_join(test_join(first, padding), rest));
    }
}

static void other_bytes_after_the_voxels_warn(void **state) {
    test_bytes junk = test_text_bytes("more"), longer = test_join(clean_file(), junk);
    test_bytes files[] = {longer, test_gzip_bytes(longer),
                          test_join(test_gzip_bytes(clean_file()), junk)};
    for (size_t i = 0; i < CT_COUNT(files); i++) {
        test_scan read = test_scan_read(test_write_bytes(folder, "long.nii", files[i]), NULL);
        test_assert_values(&read.volume, CTPIPE_INT16, values);
        assert_contains(read.warnings, "trailing_data: ");
    }
}

int main(void) {
    folder = test_folder();
    values = test_ramp(60, -1024, 67);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_versions_in_both_byte_orders),
        cmocka_unit_test(pairs_by_either_name),
        cmocka_unit_test(raw_voxels_that_start_like_gzip),
        cmocka_unit_test(any_name),
        cmocka_unit_test(extensions_that_mark_a_scan),
        cmocka_unit_test(a_namesake_is_not_read_instead),
        cmocka_unit_test(any_voxel_offset),
        cmocka_unit_test(extensions_and_text_are_kept_aside),
        cmocka_unit_test(a_malformed_extension_does_not_move_the_voxels),
        cmocka_unit_test(trailing_dimensions),
        cmocka_unit_test(one_frame_of_several),
        cmocka_unit_test(several_gzip_members),
        cmocka_unit_test(trailing_zeros),
        cmocka_unit_test(a_member_that_spans_two_reads),
        cmocka_unit_test(other_bytes_after_the_voxels_warn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
