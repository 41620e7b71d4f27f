/* NRRD files, written here as the format's definition and 3D Slicer's manual describe them. */
#include "io/voxels/structures.h"
#include "tests/support/finding.h"
#include "tests/support/scan_files.h"
#include "tests/support/scan_reading.h"

#define SIZES "dimension: 3\nsizes: 4 3 2\n"
#define STEPS "(0.5,0,0) (0,0.75,0) (0,0,2)"
#define GRID SIZES "space: LPS\nspace directions: " STEPS "\n"
#define RAW_SHORTS "type: short\nendian: little\nencoding: raw\n"
#define RAW_BYTES "type: uchar\nencoding: raw\n"
/* Two layers of four voxels in a row, as Slicer stores them. */
#define LAYERS                                                                                     \
    RAW_BYTES "dimension: 4\nsizes: 2 4 1 1\nspace: LPS\nkinds: list domain domain domain\n"       \
              "space directions: none " STEPS "\n"
#define SEGMENT(index, name, layer, value)                                                         \
    "Segment" #index "_Name:=" name "\nSegment" #index "_Layer:=" #layer "\nSegment" #index        \
    "_LabelValue:=" #value "\n"

static const char *folder;
static const double *values;
static test_bytes shorts;
static const ct_read_settings AS_LABELS = {.as_labels = true};

static const char *write_nrrd(const char *fields, test_bytes after) {
    test_bytes header = test_text_bytes(test_format("NRRD0004\n%s\n", fields));
    return test_write_bytes(folder, "scan.nrrd", test_join(header, after));
}

static test_scan assert_reads_shorts(const char *fields, test_bytes after) {
    test_scan read = test_scan_read(write_nrrd(fields, after), NULL);
    assert_int_equal(ct_voxel_count(&read.volume.grid), 24);
    test_assert_values(&read.volume, CTPIPE_INT16, values);
    assert_null(strstr(read.warnings, "trailing_data"));
    return read;
}

static void inside_or_beside_and_raw_or_gzipped(void **state) {
    const test_bytes none = {0}, padded = test_join(test_text_bytes("12345"), shorts);
    assert_string_equal(assert_reads_shorts(GRID RAW_SHORTS, shorts).warnings, "");
    assert_reads_shorts(GRID RAW_SHORTS "byte skip: 5\n", padded);
    assert_reads_shorts(GRID "Type: signed short\nendian: big\nencoding: raw\n",
                        test_encode(values, 24, "i2", true));
    /* With gzip, the bytes to skip are counted after unpacking. */
    assert_reads_shorts(GRID "type: int16\nendian: little\nencoding: gz\nbyteskip: 5\n",
                        test_gzip_bytes(padded));
    test_write_bytes(folder, "data/100% é.raw", padded);
    test_scan read =
        assert_reads_shorts(GRID RAW_SHORTS "byte skip: -1\ndata file: data/100% é.raw", none);
    assert_int_equal(read.scan.file_count, 2);
    assert_reads_shorts("# sizes: 1\r\nnote:=sizes: 1\r\ncontent: a:=b\r\n" GRID RAW_SHORTS "\r",
                        shorts);
}

static void a_large_gzipped_file_is_unpacked_in_pieces(void **state) {
    enum { COUNT = 256 * 256 * 40 };
    double *noise = test_memory(COUNT * sizeof *noise);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++)
        noise[i] = test_random(&seed) % 1000;
    const char *path =
        write_nrrd("dimension: 3\nsizes: 256 256 40\ntype: short\nendian: little\nencoding: gzip\n",
                   test_gzip_bytes(test_encode(noise, COUNT, "i2", false)));
    test_scan read = test_scan_read(path, NULL);
    test_assert_values(&read.volume, CTPIPE_INT16, noise);
    assert_true(read.scan.read_in_pieces);
    assert_int_equal(read.by_device, strcmp(test_device(), "cuda") == 0);
}

static void each_space_becomes_ras_in_mm(void **state) {
    static const struct {
        const char *space;
        double x, y, z;
    } SPACES[] = {{"left-posterior-superior", -1, -1, 1},
                  {"right-anterior-superior", 1, 1, 1},
                  {"LAS", -1, 1, 1},
                  {"RAS\nspace units: \"cm\" \"m\" \"um\"", 10, 1000, 0.001}};
    for (size_t i = 0; i < CT_COUNT(SPACES); i++) {
        const char *fields =
            test_format(SIZES RAW_SHORTS "space: %s\nspace origin: (10,-20,3e1)\n"
                                         "space directions: (0,3,4) ( 0, -8, 6 ) (2,0,0)\n",
                        SPACES[i].space);
        test_scan read = assert_reads_shorts(fields, shorts);
        double x = SPACES[i].x, y = SPACES[i].y, z = SPACES[i].z;
        test_assert_affine(
            &read.volume.grid,
            (double[]){0, 0, 2 * x, 10 * x, 3 * y, -8 * y, 0, -20 * y, 4 * z, 6 * z, 0, 30 * z}, 0);
        assert_string_equal(read.warnings, "");
    }
}

static void missing_geometry_warns(void **state) {
    test_scan read = assert_reads_shorts(
        SIZES RAW_SHORTS "spacings: 2 4 6\naxis mins: 10 10 10\ncenters: cell node ???\n", shorts);
    test_assert_affine(&read.volume.grid, (double[]){-2, 0, 0, -11, 0, -4, 0, -10, 0, 0, 6, 13}, 0);
    assert_contains(read.warnings, "no_orientation");
    assert_null(strstr(read.warnings, "bad_spacing"));
    assert_contains(assert_reads_shorts(SIZES RAW_SHORTS, shorts).warnings, "bad_spacing");
    assert_contains(assert_reads_shorts(GRID RAW_SHORTS "space units: \"px\"\n", shorts).warnings,
                    "its unit \"px\"");
}

static void frames_may_come_first_or_last(void **state) {
    const ct_read_settings second = {.has_frame = true, .frame = 1};
    const char *path = write_nrrd(RAW_SHORTS "dimension: 4\nsizes: 2 2 2 3\nspace: LPS\n"
                                             "space directions: " STEPS " none\n",
                                  shorts);
    test_scan_refused(path, NULL, "4D, with 3 volumes");
    test_scan read = test_scan_read(path, &second);
    test_assert_values(&read.volume, CTPIPE_INT16, values + 8);

    path = write_nrrd(RAW_SHORTS "dimension: 4\nsizes: 3 2 2 2\nspace: LPS\n"
                                 "space directions: none " STEPS "\n",
                      shorts);
    test_scan_refused(path, NULL, "4D, with 3 volumes");
    read = test_scan_read(path, &second);
    test_assert_values(&read.volume, CTPIPE_INT16, test_ramp(8, values[1], 3));
}

static void broken_and_unsupported_files_say_why(void **state) {
    static const char *const CASES[][2] = {
        {GRID "type: short\nencoding: raw\n", "needs \"endian: little\""},
        {GRID "type: short\nendian: little\n", "has no 'encoding'"},
        {GRID "type: block\nencoding: raw\n", "no number type"},
        {GRID "type: uchar\nencoding: bzip2\n", "\"bzip2\" is not supported; save it again"},
        {GRID "type: int\nendian: big\nencoding: raw\n", "cut short"},
        {GRID RAW_SHORTS "sizes: 4 3 1\n", "gives 'sizes' twice"},
        {GRID RAW_SHORTS "kinds: domain domain\n", "'kinds' should have 3 items"},
        {GRID RAW_SHORTS "kinds: domain list domain\n", "axes of space that follow"},
        {GRID RAW_SHORTS "space origin: (1,5;2,5;3)\n", "'space origin' cannot be"},
        {GRID RAW_SHORTS "line skip: 1\n", "'line skip' is not supported"},
        {GRID RAW_SHORTS "data file: gone.raw\n", "its data file: "},
        {GRID RAW_SHORTS "data file: LIST\na.raw\nb.raw\n", "a file for each slice"},
        {GRID RAW_SHORTS "data file: s%03d.raw 1 2 1\n", "a file for each slice"},
        {GRID RAW_SHORTS "voxels\n", "line 9 of its header"},
        {RAW_SHORTS "dimension: 3\nsizes: 4 0 2\n", "'sizes' cannot be"},
        {RAW_SHORTS SIZES "space directions: (1,0,0) (2,0,0) (0,0,1)\n", "singular"},
    };
    for (size_t i = 0; i < CT_COUNT(CASES); i++)
        test_scan_refused(write_nrrd(CASES[i][0], shorts), NULL, CASES[i][1]);
    test_bytes cut = test_text_bytes("NRRD0004\n" GRID RAW_SHORTS);
    test_scan_refused(test_write_bytes(folder, "cut.nrrd", cut), NULL, "cut short in its header");
    test_scan_refused(test_write_bytes(folder, "a.nrrd.gz", test_gzip_bytes(cut)), NULL,
                      "NRRD that was gzipped");
}

/* ---- 3D Slicer's segmentations ---- */

static const char *write_layers(const char *segments, const uint8_t voxels[8]) {
    return write_nrrd(test_format(LAYERS "%s", segments), test_bytes_of(voxels, 8));
}

static void layers_merge_and_names_choose_segments(void **state) {
    const char *path = write_layers(SEGMENT(0, "liver", 0, 1) SEGMENT(1, "C:\\\\spleen", 0, 2)
                                        SEGMENT(2, "l\xe9sion", 1, 1),
                                    (uint8_t[]){0, 0, 1, 0, 1, 1, 2, 0});
    test_scan read = test_scan_read(path, &AS_LABELS);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 1, 3, 2});
    assert_contains(read.warnings, "'lésion' is label 3");
    assert_contains(read.warnings, "labels_overlap");

    const ct_segment entries[] = {{7, (const char *[]){"Lés*"}, 1},
                                  {5, (const char *[]){"liver"}, 1},
                                  {6, (const char *[]){"kidney"}, 1}};
    ct_segments segments = {entries, 2, false};
    const ct_read_settings chosen = {.as_labels = true, .segments = &segments};
    read = test_scan_read(path, &chosen);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 5, 5, 0});
    segments.count = 3;
    test_scan_refused(path, &chosen, "it has 'liver', 'C:\\spleen', 'lésion'");
}

static void an_older_file_has_a_mask_for_each_segment(void **state) {
    const char *path =
        write_layers("Segment0_Name:=a\nSegment1_Name:=b\n", (uint8_t[]){0, 0, 1, 0, 0, 9, 0, 1});
    test_scan read = test_scan_read(path, &AS_LABELS);
    test_assert_values(&read.volume, CTPIPE_UINT8, (double[]){0, 1, 2, 2});
    assert_string_equal(read.warnings, "");
}

static void segments_that_contradict_the_file_are_refused(void **state) {
    static const char *const CASES[][2] = {
        {SEGMENT(0, "a", 2, 1), "'a' is in none of its 2 layers"},
        {SEGMENT(0, "a", 0, 0), "'a' has no LabelValue"},
        {SEGMENT(0, "a", 1, 1) SEGMENT(1, "b", 1, 1), "'a' and 'b' have one value"},
        {SEGMENT(4096, "a", 0, 1), "limit of 4096"},
        {"Segmentation_MasterRepresentation:=Fractional labelmap\n", "holds fractions"},
        {"", "one-hot"},
    };
    for (size_t i = 0; i < CT_COUNT(CASES); i++)
        test_scan_refused(write_layers(CASES[i][0], (uint8_t[8]){0}), &AS_LABELS, CASES[i][1]);
}

static void a_blank_segmentation_fits_any_image(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 5, 4, 3);
    test_save(test_format("%s/image.nii", folder), &image);
    write_nrrd(RAW_BYTES "dimension: 3\nsizes: 1 1 1\nspace: LPS\nspace origin: (90,90,90)\n"
                         "space directions: " STEPS "\n" SEGMENT(0, "liver", 0, 1),
               test_bytes_of(NULL, 1));
    test_write_text(test_format("%s/config.yaml", folder),
                    test_format("{input: {image: image.nii, labels: scan.nrrd}, output: out,\n"
                                " stages: [{write_nrrd: {volume: labels}}]}"));
    test_process run = test_ctpipe(folder, "run", "config.yaml", "--device", test_device());
    assert_int_equal(run.status, 0);
    ctpipe_volume labels = test_load(test_format("%s/out/image.nrrd", folder));
    assert_true(ct_grid_matches(&labels.grid, &image.grid));
    test_assert_values(&labels, CTPIPE_UINT8, test_ramp(60, 0, 0));
    assert_contains(test_read(test_format("%s/out/records/image.json", folder), NULL), "\"liver\"");
}

static void a_segment_of_one_voxel_keeps_its_place(void **state) {
    write_nrrd(RAW_BYTES "dimension: 3\nsizes: 1 1 1\nspace: RAS\nspace origin: (6,4,2)\n"
                         "space directions: (2,0,0) (0,2,0) (0,0,2)\n" SEGMENT(0, "seed", 0, 1),
               test_bytes_of((uint8_t[]){1}, 1));
    ctpipe_volume image = test_volume(CTPIPE_INT16, 5, 4, 3);
    image.grid = ct_grid_make(image.grid.size, (double[]){2, 2, 2});
    test_save(test_format("%s/image.nii", folder), &image);
    test_process run = test_ctpipe(folder, "convert", "image.nii", "seed.nii", "--labels",
                                   "scan.nrrd", "--volume", "labels");
    assert_int_equal(run.status, 0);
    const uint8_t *labels = test_load(test_format("%s/seed.nii", folder)).voxels;
    for (int i = 0; i < 60; i++)
        assert_int_equal(labels[i], i == 3 + 5 * (2 + 4 * 1));
}

/* ---- Searches ---- */

static void a_search_takes_nrrd_where_it_finds_nothing_else(void **state) {
    const char *in =
        test_folder_with("mixed/a.nii|mixed/b.nrrd|only/c.nrrd|only/d.nhdr|only/d.raw");
    assert_cases(in, "[mixed, only]", "a=mixed/a.nii c=only/c.nrrd d=only/d.nhdr");
    assert_contains(test_find_input(in, "mixed").warnings, "such as \"**/*.nrrd\"");
    assert_string_equal(test_find_input(in, "only").warnings, "");
    assert_cases(in, "'mixed/**/*.nrrd'", "b=mixed/b.nrrd");
    assert_cases(in, "'only/{case}'", "c=only/c.nrrd d=only/d.nhdr");
    assert_cases(in, "[only/d.nhdr, only/d.raw]", "d=only/d.nhdr");
    test_write_text(test_format("%s/cases.csv", in), "case,image\nm,mixed\no,only\n");
    assert_cases(in, "{manifest: cases.csv}", "m=mixed/a.nii o_c=only/c.nrrd o_d=only/d.nhdr");
}

static void a_wildcard_in_labels_prefers_other_formats(void **state) {
    const char *in = test_folder_with("s/a.nii|s/b.nii|l/a.nii|l/a.nrrd|l/b.seg.nrrd");
    assert_cases(in, "{image: 's/{case}.nii', labels: 'l/{case}.*'}",
                 "a=s/a.nii+l/a.nii b=s/b.nii+l/b.seg.nrrd");
}

int main(void) {
    test_devices();
    folder = test_folder();
    values = test_ramp(24, -5, 1);
    shorts = test_encode(values, 24, "i2", false);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inside_or_beside_and_raw_or_gzipped),
        cmocka_unit_test(a_large_gzipped_file_is_unpacked_in_pieces),
        cmocka_unit_test(each_space_becomes_ras_in_mm),
        cmocka_unit_test(missing_geometry_warns),
        cmocka_unit_test(frames_may_come_first_or_last),
        cmocka_unit_test(broken_and_unsupported_files_say_why),
        cmocka_unit_test(layers_merge_and_names_choose_segments),
        cmocka_unit_test(an_older_file_has_a_mask_for_each_segment),
        cmocka_unit_test(segments_that_contradict_the_file_are_refused),
        cmocka_unit_test(a_blank_segmentation_fits_any_image),
        cmocka_unit_test(a_segment_of_one_voxel_keeps_its_place),
        cmocka_unit_test(a_search_takes_nrrd_where_it_finds_nothing_else),
        cmocka_unit_test(a_wildcard_in_labels_prefers_other_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
