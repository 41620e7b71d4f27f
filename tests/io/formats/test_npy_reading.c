/* Arrays as networks save them. */
#include "io/formats/npy/npy.h"
#include "io/voxels/block_boxes.h"
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

static const char *folder;

static const char *write_array(const char *dtype, const char *order, const char *shape,
                               test_bytes voxels) {
    return test_write_bytes(folder, "array.npy", test_npy_file(dtype, order, shape, voxels));
}

static void assert_size(const test_scan *read, int64_t x, int64_t y, int64_t z) {
    assert_memory_equal(read->volume.grid.size, ((int64_t[]){x, y, z}), 3 * sizeof(int64_t));
}

static void every_dtype_in_both_byte_and_axis_orders(void **state) {
    static const struct {
        const char *code;
        double first;
        ctpipe_type type;
    } ROWS[] = {{"u1", 200, CTPIPE_UINT8},    {"i1", -9, CTPIPE_INT16},
                {"u2", 40000, CTPIPE_UINT16}, {"i2", -9, CTPIPE_INT16},
                {"u4", 70000, CTPIPE_INT32},  {"i4", -9, CTPIPE_INT32},
                {"u8", 300, CTPIPE_INT16},    {"i8", 0, CTPIPE_UINT8},
                {"f4", -0.5, CTPIPE_FLOAT32}, {"f8", -0.5, CTPIPE_FLOAT32}};
    for (size_t i = 0; i < 4 * CT_COUNT(ROWS); i++) {
        bool big_endian = i & 1, fortran = i & 2;
        const double *values = test_ramp(24, ROWS[i / 4].first, 1);
        double stored[24];
        for (int k = 0; k < 24; k++)
            stored[k] = values[fortran ? k % 2 * 12 + k / 2 % 3 * 4 + k / 6 : k];
        const char *dtype = test_format("'%c%s'", "<>"[big_endian], ROWS[i / 4].code);
        test_bytes voxels = test_encode(stored, 24, ROWS[i / 4].code, big_endian);
        test_scan read = test_scan_read(
            write_array(dtype, fortran ? "True" : "False", "(2, 3, 4)", voxels), NULL);
        assert_size(&read, 4, 3, 2);
        test_assert_values(&read.volume, ROWS[i / 4].type, values);
    }
}

static void a_bad_voxel_is_named_in_either_axis_order(void **state) {
    double stored[24] = {[7] = INFINITY};
    test_bytes voxels = test_encode(stored, 24, "f4", false);
    test_scan_refused(write_array("'<f4'", "False", "(2, 3, 4)", voxels), NULL, "voxel (3, 1, 0)");
    test_scan_refused(write_array("'<f4'", "True", "(2, 3, 4)", voxels), NULL, "voxel (1, 0, 1)");
}

static void booleans_and_halves(void **state) {
    test_scan read =
        test_scan_read(write_array("'|b1'", "False", "(1, 3)", test_bytes_of("\1\0\1", 3)), NULL);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){1, 0, 1});
    test_bytes halves =
        test_encode((double[]){0x3c00, 0xc100, 0x0001, 0x7bff, 0x7c00}, 5, "u2", false);
    test_scan_refused(write_array("'<f2'", "False", "(1, 5)", halves), NULL, "is infinite");
    read = test_scan_read(write_array("'<f2'", "False", "(2, 2)", halves), NULL);
    test_assert_values(&read.volume, CTPIPE_FLOAT32, (double[]){1, -2.5, 0x1p-24, 65504});
}

static void axes_of_one_are_dropped(void **state) {
    static const char *const SHAPES[] = {"(1, 2, 3, 4)", "(1, 1, 2, 3, 4)", "(2, 3, 4, 1)",
                                         "(2L,3L,4L,)"};
    for (size_t i = 0; i < CT_COUNT(SHAPES); i++) {
        test_scan read =
            test_scan_read(write_array("'|u1'", "False", SHAPES[i], test_bytes_of(NULL, 24)), NULL);
        assert_size(&read, 4, 3, 2);
    }
}

static void written_headers_read_back(void **state) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_RGBA32; type++) {
        ctpipe_grid grid = test_volume(type, 5, 3, 2).grid;
        char header[CT_NPY_HEADER_LIMIT];
        size_t size = ct_npy_header(&grid, type, header);
        assert_int_equal(size % 64, 0);
        test_bytes file = test_join(test_bytes_of(header, size),
                                    test_bytes_of(NULL, ct_volume_bytes(&grid, type)));
        test_scan read = test_scan_read(test_write_bytes(folder, "own.npy", file), NULL);
        assert_int_equal(read.volume.type, type);
        assert_size(&read, 5, 3, 2);
    }
}

static void what_is_broken_or_not_supported(void **state) {
    static const char *const ROWS[][4] = {
        {"'<c8'", "False", "(2, 3, 4)", "'<c8', is not supported"},
        {"'|O'", "False", "(2, 3, 4)", "'|O', is not supported"},
        {"'<f16'", "False", "(2, 3, 4)", "not supported"},
        {"[('a', '<i2')]", "False", "(2, 3, 4)", "not supported"},
        {"'<i2'", "None", "(2, 3, 4)", "fortran_order"},
        {"'<i2'", "False", "(24,)", "shape is (24,)"},
        {"'<i2'", "False", "()", "shape is ()"},
        {"'<i2'", "False", "(2, 2, 3, 2)", "it is 4D, with 2 volumes"},
        {"'<i2'", "False", "(2, 2, 3, 1, 2)", "shape is (2, 2, 3, 1, 2)"},
        {"'<i2'", "False", "(2, 0, 4)", "0 voxels"},
        {"'<i2'", "False", "(2, -3, 4)", "no usable shape"},
        {"'<i2'", "False", "(2, 3, 99999999999999999999)", "no usable shape"},
        {"'<i2'", "False", "(2, 3, 5)", "cut short"},
    };
    for (size_t i = 0; i < CT_COUNT(ROWS); i++)
        test_scan_refused(write_array(ROWS[i][0], ROWS[i][1], ROWS[i][2], test_bytes_of(NULL, 48)),
                          NULL, ROWS[i][3]);
    test_scan_refused(test_write_bytes(folder, "zip.npy", test_text_bytes("PK\3\4")), NULL,
                      "not a .npy file");
    test_scan_refused(
        test_write_bytes(folder, "long.npy", test_bytes_of("\x93NUMPY\2\0\0\0\0\1", 12)), NULL,
        "limit");
}

static void one_volume_of_a_stack_is_read_only_in_c_order(void **state) {
    const ct_read_settings second = {.has_frame = true, .frame = 1};
    test_bytes voxels = test_encode(test_ramp(24, 0, 1), 24, "f4", false);
    test_scan_refused(write_array("'<f4'", "True", "(2, 2, 3, 2)", voxels), &second,
                      "save it in C order");
    test_scan read = test_scan_read(write_array("'<f4'", "False", "(2, 2, 3, 2)", voxels), &second);
    assert_size(&read, 2, 3, 2);
    assert_memory_equal(read.volume.voxels, (const float *)voxels.data + 12, 12 * sizeof(float));
}

/* Writes `rewritten`, if that is not NULL, while the scores are open. Gives the message. */
static const char *open_and_close_scores(const char *path, const test_bytes *rewritten) {
    ct_exec *exec = test_exec_new("cpu", 1, CT_SIMD_PLAIN);
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    ct_scan scan;
    ct_box_reader reader;
    assert_ok(ct_scan_open(&(ct_source){path, NULL},
                           &(ct_read_settings){.takes_arrays = true, .has_frame = true}, &warnings,
                           &scan, exec->error),
              exec->error);
    assert_ok(ct_box_reader_open(exec, &scan, path, &reader), exec->error);
    if (rewritten)
        write_array("'<f4'", "False", "(3, 2, 2, 2)", *rewritten);
    const char *message = ct_box_reader_close(exec, &reader, CTPIPE_OK) == CTPIPE_OK
                              ? ""
                              : test_format("%s", exec->error->message);
    ct_arena_free(&arena);
    test_exec_free(exec);
    return message;
}

static void scores_that_are_still_growing_are_read_later(void **state) {
    const double *values = test_ramp(24, 0, 1);
    const char *path =
        write_array("'<f4'", "False", "(2, 2, 2, 2)", test_encode(values, 16, "f4", false));
    test_bytes complete = test_encode(values, 24, "f4", false);
    assert_contains(open_and_close_scores(path, &complete), "try again once it is complete");
    assert_string_equal(open_and_close_scores(path, NULL), "");
}

int main(void) {
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dtype_in_both_byte_and_axis_orders),
        cmocka_unit_test(a_bad_voxel_is_named_in_either_axis_order),
        cmocka_unit_test(booleans_and_halves),
        cmocka_unit_test(axes_of_one_are_dropped),
        cmocka_unit_test(written_headers_read_back),
        cmocka_unit_test(what_is_broken_or_not_supported),
        cmocka_unit_test(one_volume_of_a_stack_is_read_only_in_c_order),
        cmocka_unit_test(scores_that_are_still_growing_are_read_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
