#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "tests/support/dicom_files.h"
#include "tests/support/scan_reading.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define RLE "1.2.840.10008.1.2.5"
#define JPEG_LOSSLESS "1.2.840.10008.1.2.4.70"
#define JPEG_LS "1.2.840.10008.1.2.4.80"
#define JPEG_2000 "1.2.840.10008.1.2.4.90"

static const char *const codecs[] = {RLE, JPEG_LOSSLESS, JPEG_LS, JPEG_2000};

typedef struct outcome {
    ctpipe_error error;
    ctpipe_volume volume;
    const char *warning; /* the first one's code, or "" */
} outcome;

static const char **files_in(const char *folder, size_t room_before, size_t *count) {
    ct_arena arena = {0};
    ctpipe_error error = {0};
    char **names = NULL;
    assert_ok(ct_list_folder(&arena, folder, &names, count, &error), &error);
    const char **paths = test_memory((room_before + *count + 1) * sizeof *paths);
    for (size_t i = 0; i <= *count; i++)
        paths[room_before + i] = i < *count ? test_format("%s/%s", folder, names[i]) : NULL;
    ct_arena_free(&arena);
    return paths;
}

static void compress(const char *folder, const char *syntax) {
    size_t count = 0;
    const char **arguments = files_in(folder, 2, &count);
    arguments[0] = TEST_COMPRESS;
    arguments[1] = syntax;
    assert_int_equal(test_spawn(folder, arguments).status, 0);
    size_t size = 0;
    const char *bytes = test_read(arguments[2], &size);
    assert_non_null(memmem(bytes, size, syntax, strlen(syntax)));
}

/* The folder must hold one series. `touched`, if given, is changed once it has been found. */
static outcome read_touching(const char *folder, const char *touched) {
    ct_exec *exec = test_exec_new("cpu", 3, 0);
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_dicom_series *series = NULL;
    size_t file_count = 0, count = 0;
    const char **files = files_in(folder, 0, &file_count);
    assert_ok(ct_dicom_group(exec, &arena, files, file_count, &series, &count), exec->error);
    assert_int_equal(count, 1);
    if (touched)
        assert_int_equal(utimensat(AT_FDCWD, touched, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    outcome result = {0};
    ct_scan scan;
    ctpipe_volume volume;
    if (ct_scan_open(&(ct_source){folder, series}, &(ct_read_settings){0}, &warnings, &scan,
                     exec->error) != CTPIPE_OK ||
        ct_scan_read(exec, &scan, NULL, &volume) != CTPIPE_OK) {
        result.error = *exec->error;
    } else {
        size_t bytes = ct_volume_bytes(&volume.grid, volume.type);
        result.volume = volume;
        result.volume.voxels = memcpy(test_memory(bytes), volume.voxels, bytes);
        exec->host->give(exec->host, volume.voxels);
        ct_file_facts facts;
        assert_ok(ct_file_checksum(scan.files[0].path, &facts, exec->error), exec->error);
        assert_string_equal(scan.files[0].checksum.text, facts.checksum.text);
    }
    result.warning = test_format("%s", warnings.count ? warnings.items[0].code : "");
    ct_arena_free(&arena);
    test_exec_free(exec);
    return result;
}

static ctpipe_volume read_series(const char *folder) {
    outcome result = read_touching(folder, NULL);
    assert_ok(result.error.status, &result.error);
    if (!result.volume.voxels)
        abort();
    return result.volume;
}

static void assert_fails(const char *folder, const char *cause) {
    outcome result = read_touching(folder, NULL);
    assert_contains(result.error.message, cause);
    assert_contains(result.error.message, folder);
    assert_int_equal(result.error.status, CTPIPE_ERROR_INPUT);
}

static const char *series_like(test_dicom model, int count) {
    const char *folder = test_folder();
    test_dicom_write_series(folder, "s", model, count);
    return folder;
}

/* Five plain slices, of which `odd` replaces or joins one. */
static const char *series_with(const char *name, test_dicom odd) {
    const char *folder = series_like(test_dicom_slice(0), 5);
    test_dicom_write(test_format("%s/%s", folder, name), &odd);
    return folder;
}

static void assert_slice(const ctpipe_volume *volume, const test_dicom *model, int z, double slope,
                         double intercept) {
    assert_int_equal(volume->grid.size[0], model->columns);
    assert_int_equal(volume->grid.size[1], model->rows);
    int64_t index = (int64_t)z * model->rows * model->columns;
    for (int y = 0; y < model->rows; y++)
        for (int x = 0; x < model->columns; x++) {
            double expected = (double)test_dicom_value(model, x, y, z) * slope + intercept;
            double actual = ct_load_double(volume->voxels, volume->type, index++);
            if (actual != expected)
                fail_msg("voxel %d, %d, %d is %.9g, not %.9g", x, y, z, actual, expected);
        }
}

static void assert_series(const char *folder, const test_dicom *model, int count) {
    ctpipe_volume volume = read_series(folder);
    assert_int_equal(volume.grid.size[2], count);
    for (int z = 0; z < count; z++)
        assert_slice(&volume, model, z, 1, model->intercept ? -1024 : 0);
}

static const double plain_affine[12] = {-0.75, 0, 0, 10, 0, -0.5, 0, -20, 0, 0, 2.5, 100};

static void slices_are_ordered_by_position_alone(void **state) {
    const char *folder = test_folder();
    test_dicom slice;
    for (int z = 0; z < 7; z++) {
        slice = test_dicom_slice(z);
        test_dicom_write(test_format("%s/%d", folder, (z * 3 + 2) % 7), &slice);
    }
    assert_series(folder, &slice, 7);
    ctpipe_volume volume = read_series(folder);
    assert_int_equal(volume.type, CTPIPE_INT16);
    test_assert_affine(&volume.grid, plain_affine, 0);
    assert_memory_equal(volume.grid.spacing, ((double[]){0.75, 0.5, 2.5}), 3 * sizeof(double));
}

static void gantry_tilt_gives_a_sheared_grid(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.orientation = "1\\0\\0\\0\\0.96\\-0.28";
    ctpipe_volume volume = read_series(series_like(model, 4));
    test_assert_affine(&volume.grid,
                       (double[]){-0.75, 0, 0, 10, 0, -0.48, 0, -20, 0, -0.14, 2.5, 100}, 1e-12);
}

static void sagittal_slices_with_rounded_positions_are_read(void **state) {
    const char *folder = test_folder();
    for (int z = 0; z < 12; z++) {
        test_dicom slice = test_dicom_slice(z);
        slice.orientation = " 0\\+1.0\\0\\0\\0\\-1E0";
        slice.position = test_format("%.2f\\5\\7", 3 - 0.625 * z);
        test_dicom_write(test_format("%s/%d", folder, z), &slice);
    }
    ctpipe_volume volume = read_series(folder);
    test_assert_affine(&volume.grid, (double[]){0, 0, 0.625, -3, -0.75, 0, 0, -5, 0, -0.5, 0, 7},
                       0.002);
}

static void each_slice_has_its_own_rescale(void **state) {
    test_dicom odd = test_dicom_slice(3);
    odd.slope = "0.25";
    odd.intercept = "-100.5";
    ctpipe_volume volume = read_series(series_with("s3", odd));
    assert_int_equal(volume.type, CTPIPE_FLOAT32);
    for (int z = 0; z < 5; z++)
        assert_slice(&volume, &odd, z, z == 3 ? 0.25 : 1, z == 3 ? -100.5 : -1024);
}

static void a_rescale_that_only_some_slices_have_fails(void **state) {
    static const char *const tags[][2] = {{NULL, NULL}, {"1", ""}, {NULL, "-1024"}};
    for (size_t i = 0; i < CT_COUNT(tags); i++) {
        test_dicom odd = test_dicom_slice(2 * (int)i);
        odd.slope = tags[i][0];
        odd.intercept = tags[i][1];
        assert_fails(series_with(test_format("s%d", odd.z), odd), "in only some");
    }
}

static void every_bit_layout_gives_the_stored_values(void **state) {
    static const int layouts[][3] = {{8, 8, 7},    {16, 16, 15}, {16, 12, 11},
                                     {16, 12, 15}, {32, 31, 30}, {8, 6, 6}};
    for (size_t i = 0; i < 2 * CT_COUNT(layouts); i++) {
        test_dicom model = test_dicom_slice(0);
        model.bits_allocated = layouts[i / 2][0];
        model.bits_stored = layouts[i / 2][1];
        model.high_bit = layouts[i / 2][2];
        model.is_signed = i % 2;
        model.fills_unused_bits = true;
        model.slope = model.intercept = NULL;
        model.photometric = i % 3 ? "MONOCHROME2" : "MONOCHROME1";
        assert_series(series_like(model, 2), &model, 2);
    }
}

static void every_uncompressed_syntax_is_read(void **state) {
    for (int i = 0; i < 5; i++) {
        test_dicom model = test_dicom_slice(0);
        model.syntax = (test_dicom_syntax)(i % 3);
        model.is_bare = i >= 3;
        assert_series(series_like(model, 3), &model, 3);
    }
}

static void big_endian_pixels_are_read_up_to_16_bits(void **state) {
    for (int bits = 8; bits <= 32; bits *= 2) {
        test_dicom model = test_dicom_slice(0);
        model.syntax = TEST_DICOM_BIG_ENDIAN;
        model.bits_allocated = model.bits_stored = bits;
        model.high_bit = bits - 1;
        model.is_signed = true;
        if (bits < 32)
            assert_series(series_like(model, 2), &model, 2);
        else
            assert_fails(series_like(model, 2), "32-bit big-endian");
    }
}

static void every_codec_is_read_by_several_workers(void **state) {
    for (size_t i = 0; i < 2 * CT_COUNT(codecs); i++) {
        test_dicom model = test_dicom_slice(0);
        model.is_signed = i % 2;
        model.photometric = i % 2 ? "MONOCHROME1" : "MONOCHROME2";
        const char *folder = series_like(model, 25);
        compress(folder, codecs[i / 2]);
        model.z = 4;
        model.position = test_dicom_slice(4).position;
        test_dicom_write(test_format("%s/s4", folder), &model);
        assert_series(folder, &model, 25);
    }
}

static void what_our_decoders_do_not_take_is_left_to_gdcm(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.bits_allocated = model.bits_stored = 8;
    model.high_bit = 7;
    const char *folder = series_like(model, 3);
    compress(folder, JPEG_LOSSLESS);
    assert_series(folder, &model, 3);
}

static test_dicom enhanced(int top, int frames) {
    test_dicom file = test_dicom_slice(top);
    file.sop_class = "1.2.840.10008.5.1.4.1.1.2.1";
    file.frames = frames;
    return file;
}

static void enhanced_files_are_read_frame_by_frame(void **state) {
    for (int variant = 0; variant < 3; variant++) {
        const char *folder = test_folder();
        test_dicom upper = enhanced(6, 4), lower = enhanced(2, 3);
        upper.syntax = variant == 1 ? TEST_DICOM_IMPLICIT : TEST_DICOM_EXPLICIT;
        test_dicom_write(test_format("%s/a", folder), &upper);
        test_dicom_write(test_format("%s/b", folder), &lower);
        if (variant == 2)
            compress(folder, JPEG_LS);
        ctpipe_volume volume = read_series(folder);
        assert_int_equal(volume.grid.size[2], 7);
        test_assert_affine(&volume.grid, plain_affine, 0);
        for (int z = 0; z < 7; z++)
            assert_slice(&volume, &upper, z, 1, -1000 - z);
    }
    test_dicom unplaced = enhanced(3, 4);
    for (unplaced.unplaced_frames = 1; unplaced.unplaced_frames <= 4; unplaced.unplaced_frames += 3)
        assert_fails(series_with("s0", unplaced), "multi-frame file without a position for each");
}

static void slices_that_form_no_grid_fail(void **state) {
    assert_fails(series_with("s5", test_dicom_slice(6)),
                 "a slice seems to be missing: uneven slice steps, 5 mm between s4 and s5");
    test_dicom odd = test_dicom_slice(2);
    odd.intercept = "-1000";
    assert_fails(series_with("copy", odd), "a slice is doubled: copy and s2");
    odd = test_dicom_slice(2);
    odd.pixels = test_memory(sizeof(int32_t[TEST_DICOM_ROWS][TEST_DICOM_COLUMNS]));
    assert_fails(series_with("copy", odd), "a slice is doubled: copy and s2");
    odd = test_dicom_slice(2);
    odd.position = "-10\\20\\105.4";
    assert_fails(series_with("s2", odd), "series 2: s2 is 0.4 mm off the even line of the other");
    odd.position = "-10.2\\20\\105";
    assert_fails(series_with("s2", odd), "s2 is 0.2 mm off");
    odd = test_dicom_slice(0);
    odd.orientation = "1\\0\\0\\0\\0.9998\\0.02";
    assert_fails(series_with("s0", odd), "mixed orientations: s0 differs from all the others");
    odd = test_dicom_slice(2);
    odd.pixel_spacing = "0.5\\0.76";
    assert_fails(series_with("s2", odd), "mixed pixel spacings: s2 differs from all the others");
    odd = test_dicom_slice(2);
    odd.rows++;
    assert_fails(series_with("s2", odd), "mixed sizes");
}

static void a_file_sent_twice_and_rounded_tags_are_read(void **state) {
    test_dicom odd = test_dicom_slice(2);
    assert_series(series_with("copy", odd), &odd, 5);
    assert_string_equal(read_touching(series_with("copy", odd), NULL).warning, "");
    odd.position = "-10\\20\\105.2";
    assert_string_equal(read_touching(series_with("s2", odd), NULL).warning, "slices_rounded");
    odd = test_dicom_slice(2);
    odd.orientation = "1\\0\\0\\0\\0.999998\\0.002";
    assert_string_equal(read_touching(series_with("s2", odd), NULL).warning, "slices_rounded");
}

static void a_bad_tag_fails_rather_than_is_guessed(void **state) {
    test_dicom odd;
    const struct {
        const char **tag, *text, *cause;
    } faults[] = {{&odd.position, NULL, "s1 has no valid ImagePositionPatient"},
                  {&odd.position, "-10\\20", "ImagePositionPatient"},
                  {&odd.orientation, "0\\0\\0\\0\\0\\0", "ImageOrientationPatient"},
                  {&odd.pixel_spacing, "0,5\\0,75", "PixelSpacing"},
                  {&odd.slope, "0", "RescaleSlope"},
                  {&odd.intercept, "-1024,5", "not a number"},
                  {&odd.photometric, "PALETTE COLOR", "is in colour"}};
    for (size_t i = 0; i < CT_COUNT(faults); i++) {
        odd = test_dicom_slice(1);
        *faults[i].tag = faults[i].text;
        assert_fails(series_with("s1", odd), faults[i].cause);
    }
}

static void a_scout_among_the_slices_and_lossy_pixels_warn(void **state) {
    test_dicom odd = test_dicom_slice(0);
    odd.image_type = "DERIVED\\SECONDARY\\LOCALIZER";
    odd.orientation = "1\\0\\0\\0\\0\\-1";
    const char *folder = series_with("a", odd);
    assert_series(folder, &odd, 5);
    assert_string_equal(read_touching(folder, NULL).warning, "dicom_scout");
    odd = test_dicom_slice(0);
    odd.lossy = "01";
    assert_string_equal(read_touching(series_with("s0", odd), NULL).warning, "dicom_lossy");
}

/* The last slice, since its loss would leave no gap. */
static void a_file_cut_anywhere_fails_its_series(void **state) {
    for (int is_compressed = 0; is_compressed < 2; is_compressed++) {
        const char *folder = series_like(test_dicom_slice(0), 3);
        if (is_compressed)
            compress(folder, JPEG_LOSSLESS);
        size_t size = 0;
        const char *path = test_format("%s/s2", folder), *bytes = test_read(path, &size);
        const char *pixels = memmem(bytes, size, "\xe0\x7f\x10\x00", 4);
        const char *position = memmem(bytes, size, "\x20\x00\x32\x00", 4);
        const char *uid = memmem(bytes, size, "2.25.2", 6);
        const char *ends[] = {bytes,        bytes + 140, uid - 8,     uid + 3,         position,
                              position + 9, pixels,      pixels + 40, bytes + size - 1};
        for (size_t i = 0; i < CT_COUNT(ends); i++) {
            test_write(path, bytes, (size_t)(ends[i] - bytes));
            assert_fails(folder, path);
        }
    }
}

static void a_cut_slice_among_secondary_captures_is_no_scout(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.sop_class = TEST_DICOM_SECONDARY_CAPTURE;
    const char *folder = series_like(model, 4);
    assert_series(folder, &model, 4);
    size_t size = 0;
    const char *path = test_format("%s/s3", folder), *bytes = test_read(path, &size);
    test_write(path, bytes, size - 1);
    assert_fails(folder, "s3: it is cut short");
}

/* Bytes go missing just before the end marker, and the file's structure stays sound. */
static const char *lose_last_pixels(const char *path) {
    size_t size = 0;
    const char *original = test_read(path, &size);
    const size_t lost = 6, tail = 12;
    char *bytes = memcpy(test_memory(size), original, size), *item = bytes + size - 16;
    while (memcmp(item, "\xfe\xff\x00\xe0", 4) != 0)
        item--;
    size_t length = (size_t)(bytes + size - 16 - item) - lost;
    item[4] = (char)length;
    item[5] = (char)(length >> 8);
    memmove(bytes + size - tail - lost, bytes + size - tail, tail);
    return test_write(path, bytes, size - lost);
}

/* The series is long enough for its files to be read side by side. */
static void the_first_file_with_damaged_pixels_is_named(void **state) {
    for (size_t i = 0; i < CT_COUNT(codecs); i++) {
        const char *folder = series_like(test_dicom_slice(0), 18);
        compress(folder, codecs[i]);
        assert_fails(folder, lose_last_pixels(test_format("%s/s12", folder)));
        assert_fails(folder, lose_last_pixels(test_format("%s/s11", folder)));
        outcome result = read_touching(folder, NULL);
        assert_int_equal(ct_cause_of(&result.error), CT_CAUSE_UNREADABLE_SLICE);
    }
}

static void pixels_of_another_size_than_the_header_s_fail(void **state) {
    for (size_t i = 0; i <= CT_COUNT(codecs); i++) {
        const char *folder = series_like(test_dicom_slice(0), 1);
        if (i < CT_COUNT(codecs))
            compress(folder, codecs[i]);
        size_t size = 0;
        const char *path = test_format("%s/s0", folder), *original = test_read(path, &size);
        char *bytes = memcpy(test_memory(size), original, size);
        char *rows = memmem(bytes, size, "\x28\x00\x10\x00US", 6);
        for (int change = -1; change <= 1; change += 2) {
            rows[8] = (char)(TEST_DICOM_ROWS + change);
            test_write(path, bytes, size);
            assert_fails(folder, "does not have the size that its header gives");
        }
    }
}

static void a_file_that_changes_after_it_was_found_fails(void **state) {
    const char *folder = series_like(test_dicom_slice(0), 3);
    assert_contains(read_touching(folder, test_format("%s/s1", folder)).error.message,
                    "s1: it has changed since its header was read; try again");
    assert_string_equal(read_touching(folder, NULL).error.message, "");
}

/* Corners of `padding[0]` and `padding[1]`, around a disc of `inside` with one pixel of
 * `padding[0]` at its centre. Checks that they read as the first three of `hu`, and the last. */
static void assert_padding(test_dicom model, int inside, const double hu[4], const char *syntax,
                           const char *warning) {
    enum { WIDTH = TEST_DICOM_COLUMNS, COUNT = WIDTH * TEST_DICOM_ROWS };
    int32_t pixels[COUNT];
    double expected[3 * COUNT];
    for (int i = 0; i < 3 * COUNT; i++) {
        int x = i % WIDTH - 11, y = i % COUNT / WIDTH - 8, square = x * x + y * y;
        int part = square > 100 ? 0 : square > 60 ? 1 : square > 0 ? 2 : 3;
        pixels[i % COUNT] = part == 2 ? inside : model.padding[part == 1];
        expected[i] = hu[part];
    }
    model.pixels = pixels;
    const char *folder = series_like(model, 3);
    if (syntax)
        compress(folder, syntax);
    outcome result = read_touching(folder, NULL);
    assert_ok(result.error.status, &result.error);
    test_assert_values(&result.volume, CTPIPE_INT16, expected);
    assert_string_equal(result.warning, warning);
}

static void padding_above_air_becomes_air(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.padding[0] = 4095;
    model.padding[1] = 4000;
    assert_padding(model, 1064, (double[]){3071, 2976, 40, 3071}, NULL, "");
    model.padding_tags = 1;
    assert_padding(model, 1064, (double[]){-1000, 2976, 40, 3071}, NULL, "dicom_padding");
    model.padding_tags = 2;
    const double both[] = {-1000, -1000, 40, 3071};
    assert_padding(model, 1064, both, JPEG_LS, "dicom_padding");
    for (model.syntax = 0; model.syntax <= TEST_DICOM_BIG_ENDIAN; model.syntax++)
        assert_padding(model, 1064, both, NULL, "dicom_padding");

    model.syntax = TEST_DICOM_IMPLICIT;
    model.modality = "MR";
    assert_padding(model, 1064, (double[]){3071, 2976, 40, 3071}, NULL, "");
}

static void padding_at_or_below_air_stays(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.is_signed = true;
    model.padding_tags = 2;
    model.padding[0] = -2000;
    model.padding[1] = 24;
    assert_padding(model, 1064, (double[]){-3024, -1000, 40, -3024}, NULL, "");
}

static void of_a_range_of_padding_only_what_is_above_air_changes(void **state) {
    test_dicom model = test_dicom_slice(0);
    model.is_signed = true;
    model.padding_tags = 2;
    model.padding[0] = -2000;
    model.padding[1] = 25;
    model.slope = "2";
    assert_padding(model, 532, (double[]){-5024, -1000, 40, -5024}, NULL, "dicom_padding");
}

int main(void) {
    if (!CT_HAVE_DICOM)
        return TEST_SKIPPED;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_are_ordered_by_position_alone),
        cmocka_unit_test(gantry_tilt_gives_a_sheared_grid),
        cmocka_unit_test(sagittal_slices_with_rounded_positions_are_read),
        cmocka_unit_test(each_slice_has_its_own_rescale),
        cmocka_unit_test(a_rescale_that_only_some_slices_have_fails),
        cmocka_unit_test(every_bit_layout_gives_the_stored_values),
        cmocka_unit_test(every_uncompressed_syntax_is_read),
        cmocka_unit_test(big_endian_pixels_are_read_up_to_16_bits),
        cmocka_unit_test(every_codec_is_read_by_several_workers),
        cmocka_unit_test(what_our_decoders_do_not_take_is_left_to_gdcm),
        cmocka_unit_test(enhanced_files_are_read_frame_by_frame),
        cmocka_unit_test(slices_that_form_no_grid_fail),
        cmocka_unit_test(a_file_sent_twice_and_rounded_tags_are_read),
        cmocka_unit_test(a_bad_tag_fails_rather_than_is_guessed),
        cmocka_unit_test(a_scout_among_the_slices_and_lossy_pixels_warn),
        cmocka_unit_test(a_file_cut_anywhere_fails_its_series),
        cmocka_unit_test(a_cut_slice_among_secondary_captures_is_no_scout),
        cmocka_unit_test(the_first_file_with_damaged_pixels_is_named),
        cmocka_unit_test(pixels_of_another_size_than_the_header_s_fail),
        cmocka_unit_test(a_file_that_changes_after_it_was_found_fails),
        cmocka_unit_test(padding_above_air_becomes_air),
        cmocka_unit_test(padding_at_or_below_air_stays),
        cmocka_unit_test(of_a_range_of_padding_only_what_is_above_air_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
