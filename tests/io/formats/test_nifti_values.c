/* Stored numbers become real values in the right working type. */
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

enum {
    U8 = 2,
    I16 = 4,
    I32 = 8,
    F32 = 16,
    F64 = 64,
    I8 = 256,
    U16 = 512,
    U32 = 768,
    I64 = 1024,
    U64 = 1280
};

static const char *folder;
static const ct_read_settings LABELS = {.as_labels = true};

static const char *write_row(int datatype, double slope, double intercept, bool big_endian,
                             const double *stored, int64_t width, int64_t height) {
    test_nifti nifti = test_nifti_default();
    memcpy(nifti.dim, (int64_t[]){3, width, height, 1}, 4 * sizeof(int64_t));
    nifti.datatype = datatype;
    nifti.slope = slope;
    nifti.intercept = intercept;
    nifti.big_endian = big_endian;
    return test_write_bytes(folder, "values.nii", test_nifti_file(&nifti, stored));
}

static const char *write_three(int datatype, double a, double b, double c) {
    return write_row(datatype, 1, 0, false, (double[]){a, b, c}, 3, 1);
}

static void every_type_and_scaling(void **state) {
    static const struct {
        int datatype;
        ctpipe_type type;
        double slope, intercept, stored[3];
        bool loses_digits;
    } ROWS[] = {
        {U8, CTPIPE_UINT8, 1, 0, {0, 200, 255}, false},
        {I16, CTPIPE_INT16, 1, 0, {-32768, 258, 32767}, false},
        {I16, CTPIPE_INT16, 1, 0, {0, 1, 2}, false},
        {U16, CTPIPE_UINT16, 1, 0, {0, 32768, 65535}, false},
        {I32, CTPIPE_INT32, 1, 0, {-2147483648.0, 1, 2147483647}, false},
        {F32, CTPIPE_FLOAT32, 1, 0, {-1.5, 1e-40, 3e38}, false},
        {F32, CTPIPE_FLOAT32, 1, 0, {0, 1, 2}, false},
        /* Other types take the narrowest that holds them. */
        {I8, CTPIPE_INT16, 1, 0, {-128, 0, 127}, false},
        {I8, CTPIPE_UINT8, 1, 0, {0, 1, 127}, false},
        {U32, CTPIPE_UINT16, 1, 0, {0, 1, 65535}, false},
        {U32, CTPIPE_INT32, 1, 0, {0, 65536, 2147483647}, false},
        {U32, CTPIPE_FLOAT32, 1, 0, {0, 1, 2147483648.0}, false},
        {U32, CTPIPE_FLOAT32, 1, 0, {0, 1, 4294967295.0}, true},
        {I64, CTPIPE_INT16, 1, 0, {-1024, 0, 3071}, false},
        {I64, CTPIPE_INT32, 1, 0, {-1, 0, 32768}, false},
        {I64, CTPIPE_FLOAT32, 1, 0, {-2147483649.0, 0, 1}, true},
        {U64, CTPIPE_UINT8, 1, 0, {0, 1, 255}, false},
        {U64, CTPIPE_FLOAT32, 1, 0, {0, 1, 1.8e19}, true},
        {F64, CTPIPE_INT16, 1, 0, {-1024, 0, 3071}, false},
        {F64, CTPIPE_FLOAT32, 1, 0, {-0.5, 0.25, 1}, false},
        {F64, CTPIPE_FLOAT32, 1, 0, {0.1, 0, 1}, true},
        /* A whole intercept. */
        {U8, CTPIPE_INT16, 1, 1, {0, 1, 2}, false},
        {U16, CTPIPE_INT16, 1, -1024, {0, 1024, 33791}, false},
        {U16, CTPIPE_INT32, 1, -1024, {0, 1024, 33792}, false},
        {U16, CTPIPE_INT32, 1, 1, {0, 1, 40000}, false},
        {I16, CTPIPE_INT32, 1, -1024, {-31745, 0, 1}, false},
        {I32, CTPIPE_INT16, 1, -1024, {0, 1, 4095}, false},
        {I32, CTPIPE_FLOAT32, 1, 2, {0, 1, 2147483647}, true},
        /* Any other scaling. */
        {I16, CTPIPE_FLOAT32, 0.5, -1024, {-3, 0, 32767}, false},
        {I16, CTPIPE_FLOAT32, 0.1F, 0.3F, {-3, 7, 32767}, false},
        {I16, CTPIPE_FLOAT32, 1, 0.5, {-3, 0, 1}, false},
        {U8, CTPIPE_INT16, -2, 100, {0, 1, 255}, false},
        {F32, CTPIPE_FLOAT32, 3, -1, {0.25, 1, 2}, false},
        {U16, CTPIPE_FLOAT32, 0.5, 1e9, {0, 1, 2}, true},
    };
    for (size_t i = 0; i < 2 * CT_COUNT(ROWS); i++) {
        size_t r = i / 2;
        double real[3];
        for (int k = 0; k < 3; k++)
            real[k] = ROWS[r].stored[k] * ROWS[r].slope + ROWS[r].intercept;
        test_scan read = test_scan_read(write_row(ROWS[r].datatype, ROWS[r].slope,
                                                  ROWS[r].intercept, i % 2, ROWS[r].stored, 3, 1),
                                        NULL);
        test_assert_values(&read.volume, ROWS[r].type, real);
        if (ROWS[r].loses_digits)
            assert_contains(read.warnings, "precision_lost: ");
        else
            assert_string_equal(read.warnings, "");
    }
}

static void colours_are_neither_swapped_nor_scaled(void **state) {
    const double *channels = test_ramp(20, 3, 11);
    for (int i = 0; i < 4; i++) {
        const char *path = write_row(i & 1 ? 2304 : 128, 2, 5, i & 2, channels, 5, 1);
        test_scan read = test_scan_read(path, NULL);
        test_assert_values(&read.volume, i & 1 ? CTPIPE_RGBA32 : CTPIPE_RGB24, channels);
        test_scan_refused(path, &LABELS, "colour voxels cannot be labels");
    }
}

static void a_slope_of_zero_or_nan_means_unscaled(void **state) {
    const double stored[] = {0, 40000, 7};
    const double scalings[][2] = {{0, 0}, {NAN, NAN}, {NAN, 0}, {0, -1024}, {NAN, -1024}};
    for (size_t i = 0; i < CT_COUNT(scalings); i++) {
        test_scan read = test_scan_read(
            write_row(U16, scalings[i][0], scalings[i][1], false, stored, 3, 1), NULL);
        test_assert_values(&read.volume, CTPIPE_UINT16, stored);
        assert_int_equal(strstr(read.warnings, "intercept_ignored: ") != NULL, i >= 3);
    }
    test_scan_refused(write_row(U16, 1, NAN, false, stored, 3, 1), NULL, "scl_inter is not finite");
    test_scan_refused(write_row(U16, INFINITY, 0, false, stored, 3, 1), NULL,
                      "scl_slope is not finite");
}

/* The voxels before each step have been stored in a narrower type by then. */
static void late_values_widen_what_was_read(void **state) {
    enum { WIDTH = 331, HEIGHT = 211, COUNT = WIDTH * HEIGHT };
    static const struct {
        double steps[4];
        ctpipe_type type;
    } ROWS[] = {{{1, 1, 1, 256}, CTPIPE_INT16},         {{300, 1, 40000, 1}, CTPIPE_UINT16},
                {{40000, 1, 1, -1}, CTPIPE_INT32},      {{-1, 1, 1, 40000}, CTPIPE_INT32},
                {{1, 1, 1, 0.5}, CTPIPE_FLOAT32},       {{300, 40000, 70000, 0.5}, CTPIPE_FLOAT32},
                {{1, 16777217, 1, 0.5}, CTPIPE_FLOAT32}};
    for (size_t r = 0; r < CT_COUNT(ROWS); r++) {
        double *stored = test_ramp(COUNT, 0, 0);
        for (int i = 0; i < COUNT; i++)
            stored[i] = i % 251;
        for (int step = 1; step <= 4; step++)
            stored[step * COUNT / 4 - 1] = ROWS[r].steps[step - 1];
        test_scan read = test_scan_read(write_row(F64, 1, 0, r % 2, stored, WIDTH, HEIGHT), NULL);
        test_assert_values(&read.volume, ROWS[r].type, stored);
        assert_int_equal(strstr(read.warnings, "in 1 of its voxels") != NULL, r == 6);
    }
}

static void volumes_of_many_pieces(void **state) {
    test_nifti nifti = test_nifti_default();
    memcpy(nifti.dim, (int64_t[]){3, 131, 127, 23}, 4 * sizeof(int64_t));
    const size_t count = 131 * 127 * 23;
    double *stored = test_ramp(count, 0, 0), *real = test_ramp(count, 0, 0);
    uint64_t seed = 1;
    for (int round = 0; round < 3; round++) {
        nifti.big_endian = round != 1;
        nifti.intercept = round > 0 ? -1024 : 0;
        for (size_t i = 0; i < count; i++) {
            stored[i] = test_random(&seed) % 4096;
            if (round == 2 && i == count / 2)
                stored[i] = INT16_MIN;
            real[i] = stored[i] + nifti.intercept;
        }
        test_bytes file = test_gzip_bytes(test_nifti_file(&nifti, stored));
        test_scan read = test_scan_read(test_write_bytes(folder, "large.nii.gz", file), NULL);
        test_assert_values(&read.volume, round == 2 ? CTPIPE_INT32 : CTPIPE_INT16, real);
    }
}

static void nan_and_infinity(void **state) {
    for (int datatype = F32; datatype <= F64; datatype *= 4) {
        test_scan_refused(write_three(datatype, 0.5, NAN, 1),
                          &(ct_read_settings){.is_from_config = true},
                          "voxel (1, 0, 0) is NaN; set the input's non_finite");
        test_scan_refused(write_three(datatype, 0, 1, -INFINITY), NULL,
                          "voxel (2, 0, 0) is infinite");

        ct_read_settings replace = {.replaces_non_finite = true, .non_finite = -1000};
        test_scan read = test_scan_read(write_three(datatype, INFINITY, 0.5, NAN), &replace);
        test_assert_values(&read.volume, CTPIPE_FLOAT32, (double[]){-1000, 0.5, -1000});
        assert_contains(read.warnings, "became -1000 in 2 of its voxels");
        assert_null(strstr(read.warnings, "precision_lost"));

        replace.as_labels = true;
        read = test_scan_read(write_three(datatype, 1, NAN, 2), &replace);
        test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){1, 0, 2});
    }
    test_scan_refused(write_three(F64, 0, 1e39, 1), NULL, "too large for float32");
    test_scan_refused(write_row(I16, 1e38, 0, false, (double[]){0, 4}, 2, 1), NULL,
                      "too large for float32");
}

static void labels_stored_as_floats_or_scaled(void **state) {
    test_scan read = test_scan_read(write_three(F32, -1e-7, 2.9999999, 1.0000001), &LABELS);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 3, 1});
    read = test_scan_read(write_three(F64, 0, 2.9999999, 70000), &LABELS);
    test_assert_values(&read.volume, CTPIPE_INT32, (double[]){0, 3, 70000});
    assert_string_equal(read.warnings, "");
    read = test_scan_read(write_three(I16, 0, 1, 2), &LABELS);
    test_assert_values(&read.volume, CTPIPE_INT16, (double[]){0, 1, 2});

    /* As nibabel spreads the floats 0, 1 and 117 over int16. */
    const double spread[] = {-32768, -32208, 32767}, slope = 117.0 / 65535;
    read = test_scan_read(write_row(I16, slope, 32768 * slope, false, spread, 3, 1), &LABELS);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 1, 117});

    test_scan_refused(write_three(F32, 0, 1, 2.5), &LABELS,
                      "voxel (2, 0, 0) is 2.5, but labels must be whole");
    test_scan_refused(write_row(U8, 0.5, 0, false, (double[]){2, 5}, 2, 1), &LABELS, "is 2.5");
    test_scan_refused(write_three(U32, 0, 1, 3e9), &LABELS, "must fit int32");
    test_scan_refused(write_three(F32, 0, 1, NAN), &LABELS, "is NaN");
}

/* nibabel spreads float labels 0 to 12 over a uint8. 2 then lies halfway between two steps. */
static void labels_in_steps_of_a_slope(void **state) {
    double stored[13], labels[13];
    for (int half_up = 0; half_up < 2; half_up++) {
        for (int label = 0; label <= 12; label++) {
            stored[label] = floor(label * 255 / 12.0 + (half_up ? 0.5 : 0.49));
            labels[label] = label;
        }
        test_scan read =
            test_scan_read(write_row(U8, 12 / 255.0, 0, false, stored, 13, 1), &LABELS);
        test_assert_values(&read.volume, CTPIPE_UINT8, labels);
    }
    /* A whole step further off is a blend, and floats get no such allowance. */
    test_scan_refused(write_row(U8, 12 / 255.0, 0, false, (double[]){21, 22}, 2, 1), &LABELS,
                      "voxel (1, 0, 0) is 1.035");
    test_scan_refused(write_row(F32, 12 / 255.0, 0, false, (double[]){0, 21}, 2, 1), &LABELS,
                      "voxel (1, 0, 0) is 0.988");
    /* It ends at steps of 0.5. */
    test_scan read = test_scan_read(write_row(U8, 0.45, 0, false, (double[]){0, 4}, 2, 1), &LABELS);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 2});
    test_scan_refused(write_row(U8, 0.6, 0, false, (double[]){0, 2}, 2, 1), &LABELS,
                      "voxel (1, 0, 0) is 1.2");
}

int main(void) {
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_and_scaling),
        cmocka_unit_test(colours_are_neither_swapped_nor_scaled),
        cmocka_unit_test(labels_in_steps_of_a_slope),
        cmocka_unit_test(a_slope_of_zero_or_nan_means_unscaled),
        cmocka_unit_test(late_values_widen_what_was_read),
        cmocka_unit_test(volumes_of_many_pieces),
        cmocka_unit_test(nan_and_infinity),
        cmocka_unit_test(labels_stored_as_floats_or_scaled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
