/* MetaImage files read as ITK reads them, in RAS. */
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#define SIZE "NDims = 3\nDimSize = 4 3 2\n"
#define GRID SIZE "TransformMatrix = 1 0 0 0 1 0 0 0 1\nElementSpacing = 0.5 0.75 2\n"
#define SHORTS GRID "ElementType = MET_SHORT\n"
#define LOCAL "ElementDataFile = LOCAL\n"

static const char *folder;
static const double *values;
static test_bytes shorts;

static const char *write_header(const char *header, test_bytes after) {
    return test_write_bytes(folder, "scan.mha", test_join(test_text_bytes(header), after));
}

static test_scan assert_reads_shorts(const char *header, test_bytes after) {
    test_scan read = test_scan_read(write_header(header, after), NULL);
    assert_int_equal(ct_voxel_count(&read.volume.grid), 24);
    test_assert_values(&read.volume, CTPIPE_INT16, values);
    assert_null(strstr(read.warnings, "trailing_data"));
    return read;
}

static void inside_or_beside_and_raw_or_compressed(void **state) {
    const test_bytes none = {0};
    for (int compressed = 0; compressed < 2; compressed++) {
        const char *header = compressed ? SHORTS "CompressedData = True\n" : SHORTS;
        test_bytes data = compressed ? test_zlib_bytes(shorts) : shorts;
        test_scan read = assert_reads_shorts(test_format("%s" LOCAL, header), data);
        assert_string_equal(read.warnings, "");
        assert_int_equal(read.scan.compressed, compressed);
        test_write_bytes(folder, "data/100% é.raw", data);
        read =
            assert_reads_shorts(test_format("%sElementDataFile = data/100%% é.raw", header), none);
        assert_int_equal(read.scan.file_count, 2);
    }
    assert_reads_shorts(SHORTS "CompressedData = True\n" LOCAL, test_gzip_bytes(shorts));
}

static void each_row_of_the_matrix_is_an_axis_in_lps(void **state) {
    static const char *const NAMES[][2] = {{"TransformMatrix", "Offset"},
                                           {"Rotation", "Position"},
                                           {"Orientation", "Origin"},
                                           {"Rotation", "Offset = 0 0 0\nImagePosition"}};
    for (size_t i = 0; i < CT_COUNT(NAMES); i++) {
        const char *header = test_format(
            SIZE "%s = 0 0.6 0.8 0 -0.8 0.6 1 0 0\n%s = 10 -20 3e1\nAnatomicalOrientation = RAI\n"
                 "ElementSpacing = 5 10 2\nElementSize = 1 1 1\nElementType = MET_SHORT\n" LOCAL,
            NAMES[i][0], NAMES[i][1]);
        ctpipe_grid grid = assert_reads_shorts(header, shorts).volume.grid;
        test_assert_affine(&grid, (double[]){0, 0, -2, -10, -3, 8, 0, 20, 4, 6, 0, 30}, 1e-12);
        assert_memory_equal(grid.spacing, ((double[]){5, 10, 2}), sizeof grid.spacing);
        assert_int_equal(grid.space_code, 1);
    }
}

static void missing_geometry_warns(void **state) {
    test_scan read = assert_reads_shorts(SIZE "ElementType = MET_SHORT\n" LOCAL, shorts);
    test_assert_affine(&read.volume.grid, (double[]){-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 0}, 0);
    assert_contains(read.warnings, "no_orientation: ");
    assert_contains(read.warnings, "bad_spacing: ");
    read = assert_reads_shorts(SIZE "ElementSize = 2 3 4\nElementType = MET_SHORT\n" LOCAL, shorts);
    test_assert_affine(&read.volume.grid, (double[]){-2, 0, 0, 0, 0, -3, 0, 0, 0, 0, 4, 0}, 0);
    assert_null(strstr(read.warnings, "bad_spacing"));
}

static void every_type_in_both_byte_orders(void **state) {
    static const struct {
        const char *name, *dtype;
        double first;
        ctpipe_type type;
    } ROWS[] = {{"UCHAR", "u1", 200, CTPIPE_UINT8},      {"CHAR", "i1", -100, CTPIPE_INT16},
                {"USHORT", "u2", 40000, CTPIPE_UINT16},  {"SHORT", "i2", -1000, CTPIPE_INT16},
                {"UINT", "u4", 70000, CTPIPE_INT32},     {"INT", "i4", -5, CTPIPE_INT32},
                {"ULONG", "u4", 0, CTPIPE_UINT8},        {"LONG", "i4", -5, CTPIPE_INT32},
                {"ULONG_LONG", "u8", 300, CTPIPE_INT16}, {"LONG_LONG", "i8", -70000, CTPIPE_INT32},
                {"FLOAT", "f4", -0.5, CTPIPE_FLOAT32},   {"DOUBLE", "f8", -0.5, CTPIPE_FLOAT32}};
    static const char *const ORDERS[] = {"BinaryDataByteOrderMSB = False",
                                         "BinaryDataByteOrderMSB = True",
                                         "ElementByteOrderMSB = true"};
    for (size_t i = 0; i < CT_COUNT(ROWS); i++)
        for (size_t order = 0; order < CT_COUNT(ORDERS); order++) {
            const double *ramp = test_ramp(24, ROWS[i].first, 1);
            const char *header =
                test_format(GRID "%s\nElementType = MET_%s\n" LOCAL, ORDERS[order], ROWS[i].name);
            test_scan read = test_scan_read(
                write_header(header, test_encode(ramp, 24, ROWS[i].dtype, order > 0)), NULL);
            test_assert_values(&read.volume, ROWS[i].type, ramp);
        }
}

static void colours(void **state) {
    const double *ramp = test_ramp(96, 0, 1);
    for (size_t channels = 3; channels <= 4; channels++) {
        const char *header = test_format(
            GRID "ElementNumberOfChannels = %zu\nElementType = MET_UCHAR\n" LOCAL, channels);
        test_scan read = test_scan_read(
            write_header(header, test_encode(ramp, 24 * channels, "u1", false)), NULL);
        test_assert_values(&read.volume, channels == 3 ? CTPIPE_RGB24 : CTPIPE_RGBA32, ramp);
    }
}

static void header_size(void **state) {
    const test_bytes none = {0}, prefixed = test_join(test_text_bytes("seven b"), shorts);
    test_write_bytes(folder, "a.raw", prefixed);
    assert_reads_shorts(SHORTS "HeaderSize = 7\nElementDataFile = a.raw\n", none);
    assert_reads_shorts(SHORTS "HeaderSize = -1\nElementDataFile = a.raw\n", none);
    assert_reads_shorts(SHORTS "HeaderSize = -1\n" LOCAL, prefixed);
}

static void two_and_four_dimensions(void **state) {
    test_scan read =
        assert_reads_shorts("NDims = 2\nDimSize = 6 4\nTransformMatrix = 0 1 -1 0\n"
                            "Offset = 1 2\nElementSpacing = 2 3\nElementType = MET_SHORT\n" LOCAL,
                            shorts);
    test_assert_affine(&read.volume.grid, (double[]){0, 3, 0, -1, -2, 0, 0, -2, 0, 0, 1, 0}, 0);

    const char *path = write_header("NDims = 4\nDimSize = 2 3 2 2\nElementSpacing = 1 2 3 4\n"
                                    "TransformMatrix = 0 1 0 0 1 0 0 0 0 0 1 0 0 0 0 1\n"
                                    "ElementType = MET_SHORT\n" LOCAL,
                                    shorts);
    test_scan_refused(path, NULL, "4D, with 2 volumes");
    read = test_scan_read(path, &(ct_read_settings){.has_frame = true, .frame = 1});
    test_assert_values(&read.volume, CTPIPE_INT16, values + 12);
    test_assert_affine(&read.volume.grid, (double[]){0, -2, 0, 0, -1, 0, 0, 0, 0, 0, 3, 0}, 0);
}

static void loosely_written_and_long_headers(void **state) {
    assert_reads_shorts("Comment = by hand\r\nNDims=3\r\n\r\n  DimSize :\t4  3 2 \r\nNDims = 3\r\n"
                        "ElementType = MET_SHORT\r\nElementDataFile = Local\r\n",
                        shorts);
    for (int width = 3930; width < 4000; width++)
        assert_reads_shorts(test_format(SHORTS "Note = %*s\n" LOCAL, width, "x"), shorts);
    test_scan_refused(write_header(test_format(SHORTS "Note = %*s\n" LOCAL, 1 << 20, "x"), shorts),
                      NULL, "limit of 1 MiB");
}

static void what_is_broken_or_not_supported(void **state) {
    static const char *const ROWS[][2] = {
        {SHORTS, "cut short before ElementDataFile"},
        {GRID LOCAL, "has no ElementType"},
        {"ObjectType = Tube\n" SHORTS LOCAL, "holds a Tube"},
        {SHORTS "BinaryData = False\n" LOCAL, "voxels as text"},
        {SHORTS "ElementDataFile = LIST 2D\n", "a file for each slice"},
        {SHORTS "ElementDataFile = slice%03d.raw 1 2 1\n", "a file for each slice"},
        {SHORTS "ElementDataFile = absent.raw\n", "absent.raw"},
        {SHORTS "ElementDataFile =\n", "ElementDataFile"},
        {SHORTS "ElementNumberOfChannels = 3\n" LOCAL, "3 channels of MET_SHORT"},
        {SHORTS "ElementOrigin = 1 2 3\n" LOCAL, "ElementOrigin"},
        {SHORTS "DistanceUnits = cm\n" LOCAL, "DistanceUnits"},
        {SHORTS "ElementToIntensityFunctionOffset = -1024\n" LOCAL, "scaling"},
        {SHORTS "Offset = 1 2 3\nPosition = 0 0 0\n" LOCAL, "Offset twice"},
        {SHORTS "Offset = 1,5 2 3\n" LOCAL, "Offset should be 3 numbers"},
        {SHORTS "Offset = 1 2\n" LOCAL, "Offset should be 3 numbers"},
        {SHORTS "Offset = 1 2 3 4\n" LOCAL, "Offset should be 3 numbers"},
        {SHORTS "Offset = 1 nan 3\n" LOCAL, "Offset should be 3 numbers"},
        {SHORTS "Offset 1 2 3\n" LOCAL, "Offset line has no ="},
        {SHORTS "ElementByteOrderMSB = yes\n" LOCAL, "True or False"},
        {SHORTS "HeaderSize = 5\n" LOCAL, "inside the header"},
        {SHORTS "HeaderSize = -1\nCompressedData = True\n" LOCAL, "HeaderSize = -1"},
        {SHORTS "CompressedData = True\n" LOCAL, "corrupt"},
        {GRID "ElementType = MET_STRING\n" LOCAL, "MET_STRING is not supported"},
        {GRID "ElementType = MET_INT\n" LOCAL, "cut short"},
        {GRID "ElementType = MET_INT\nHeaderSize = -1\n" LOCAL, "cut short"},
        {SIZE "ElementSpacing = 1 0 1\nElementType = MET_SHORT\n" LOCAL, "singular"},
        {"NDims = 5\nDimSize = 4 3 2 1 1\nElementType = MET_SHORT\n" LOCAL, "NDims = 5"},
        {"NDims = 3\nDimSize = 4 0 2\nElementType = MET_SHORT\n" LOCAL, "DimSize cannot be"},
        {"NDims = 3\nDimSize = 4 1e15 1e15\nElementType = MET_SHORT\n" LOCAL, "past the limit"},
    };
    for (size_t i = 0; i < CT_COUNT(ROWS); i++)
        test_scan_refused(write_header(ROWS[i][0], shorts), NULL, ROWS[i][1]);
}

static void damaged_compressed_data(void **state) {
    const char *header = SHORTS "CompressedData = True\n" LOCAL;
    test_bytes packed = test_zlib_bytes(shorts);
    for (size_t size = 0; size < packed.size; size++)
        test_scan_refused(write_header(header, (test_bytes){packed.data, size}), NULL, "cut short");
    packed.data[packed.size - 1] ^= 1;
    test_scan_refused(write_header(header, packed), NULL, "checksum");
}

int main(void) {
    folder = test_folder();
    values = test_ramp(24, -1024, 167);
    shorts = test_encode(values, 24, "i2", false);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inside_or_beside_and_raw_or_compressed),
        cmocka_unit_test(each_row_of_the_matrix_is_an_axis_in_lps),
        cmocka_unit_test(missing_geometry_warns),
        cmocka_unit_test(every_type_in_both_byte_orders),
        cmocka_unit_test(colours),
        cmocka_unit_test(header_size),
        cmocka_unit_test(two_and_four_dimensions),
        cmocka_unit_test(loosely_written_and_long_headers),
        cmocka_unit_test(what_is_broken_or_not_supported),
        cmocka_unit_test(damaged_compressed_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
