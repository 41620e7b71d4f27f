#include "io/formats/dicom/cache.h"
#include "tests/support/dicom_files.h"
#include "tests/support/finding.h"

#include <time.h>

static test_dicom numbered(int number) {
    test_dicom model = test_dicom_slice(0);
    model.uid = test_format("2.25.%d", number);
    model.number = test_format("%d", number);
    return model;
}

/* A scout, a CT, three screens of a dose report and its structured twin, all in one folder. */
static void write_study(const char *folder) {
    test_dicom scout = numbered(1), screen = numbered(501), report = numbered(502);
    scout.image_type = "ORIGINAL\\PRIMARY\\LOCALIZER";
    screen.sop_class = TEST_DICOM_SECONDARY_CAPTURE;
    screen.position = screen.orientation = NULL;
    report.sop_class = "1.2.840.10008.5.1.4.1.1.88.67";
    report.modality = "SR";
    report.rows = 0;
    test_dicom_write_series(folder, "a", scout, 2);
    test_dicom_write_series(folder, "1.2.840.", numbered(2), 4);
    test_dicom_write_series(folder, "c", screen, 3);
    test_dicom_write_series(folder, "d", report, 1);
}

static const char *write_export(void) {
    const char *folder = test_folder_with("e/README.TXT|e/p1/st/VERSION");
    test_dicom index = {.sop_class = "1.2.840.10008.1.3.10"}, bare = numbered(3);
    bare.is_bare = true;
    bare.syntax = TEST_DICOM_IMPLICIT;
    bare.description = "Kn\xf6"
                       "chel 1.0";
    test_dicom_write(test_format("%s/e/DICOMDIR", folder), &index);
    test_dicom_write(test_format("%s/e/p2/st/index.dcm", folder), &index);
    write_study(test_format("%s/e/p1/st", folder));
    test_dicom_write_series(test_format("%s/e/p2/st", folder), "IM", bare, 3);
    return folder;
}

static void a_series_is_named_after_its_folder(void **state) {
    const char *folder = write_export();
    assert_cases(folder, "e",
                 "p1_st_1=e/p1/st(skipped) p1_st_2=e/p1/st p1_st_501=e/p1/st(skipped) "
                 "p1_st_502=e/p1/st(skipped) p2_st=e/p2/st");
    assert_cases(folder, "e/p2/st/", "st=e/p2/st");
    assert_cases(folder, "'e/p2/**/IM*'", "st=e/p2/st");
    assert_cases(folder, "[e/p2/st/IM0, e/p2/st/IM1, e/p2/st/IM2]", "st=e/p2/st");
    assert_cases(test_format("%s/e/p2/st", folder), ".", "st=.");
}

static void a_given_name_goes_to_the_one_selected_series(void **state) {
    const char *folder = write_export();
    const char *expected = "p1=e/p1/st p1_1=e/p1/st(skipped) p1_501=e/p1/st(skipped) "
                           "p1_502=e/p1/st(skipped) p2=e/p2/st";
    assert_cases(folder, "{image: 'e/{patient}/{study}', case: '{patient}'}", expected);
    assert_cases(folder, "'e/{case}/st/*'", expected);
    test_write_text(test_format("%s/list.csv", folder), "case,image\np1,e/p1/st\np2,e/p2\n");
    assert_cases(folder, "{manifest: list.csv}", expected);
}

static void select_decides_what_is_skipped(void **state) {
    const char *folder = write_export();
    assert_cases(folder, "{image: e/p2, select: {description: 'kn\u00f6chel*'}}", "st=e/p2/st");
    assert_cases(folder, "{image: e/p2, select: {description: '*5.0'}}", "st=e/p2/st(skipped)");
    assert_cases(folder, "{image: e/p2, select: {min_slices: 4}}", "st=e/p2/st(skipped)");
    assert_cases(folder, "{image: e/p2, select: {modality: MR}}", "st=e/p2/st(skipped)");
    assert_cases(folder, "{image: e/p2, select: {modality: ct}}", "st=e/p2/st");
}

static void series_with_one_number_still_get_two_names(void **state) {
    const char *folder = test_folder();
    test_dicom twin = numbered(2);
    test_dicom_write_series(folder, "s/a", twin, 3);
    twin.uid = "2.25.99";
    test_dicom_write_series(folder, "s/b", twin, 3);
    test_found found = test_find_input(folder, "s");
    assert_ok(found.error.status, &found.error);
    assert_int_equal(found.count, 2);
    assert_contains(found.cases, "=s s_2_");
}

static void parts_in_several_folders_are_joined_and_copies_are_not(void **state) {
    const char *folder = test_folder();
    for (int z = 0; z < 6; z++) {
        test_dicom slice = test_dicom_slice(z);
        test_dicom_write(test_format("%s/parts/p/%d/%d.dcm", folder, z / 3, z), &slice);
        test_dicom_write(test_format("%s/copies/a/%d.dcm", folder, z), &slice);
        test_dicom_write(test_format("%s/copies/b/%d.dcm", folder, z), &slice);
    }
    assert_cases(folder, "parts", "p=parts/p");
    assert_cases(folder, "copies", "a=copies/a b=copies/b");
    assert_cases(folder, "'parts/p/{case}'", "0=parts/p/0 1=parts/p/1");
}

static void raw_voxels_and_text_are_not_taken_for_dicom(void **state) {
    const char *folder = test_folder();
    uint16_t eights[400];
    for (size_t i = 0; i < CT_COUNT(eights); i++)
        eights[i] = 8;
    assert_false(ct_dicom_detect(test_write(test_format("%s/a", folder), eights, sizeof eights)));
    assert_false(ct_dicom_detect(test_write_text(test_format("%s/b", folder), "DICM")));
    assert_false(ct_dicom_detect(test_format("%s/missing.dcm", folder)));
    assert_true(ct_dicom_detect(test_write_text(test_format("%s/c.DCM", folder), "")));
}

static test_process run(const char *folder) {
    test_write_text(test_format("%s/config.yaml", folder),
                    "input: e\noutput: out\nstages: [write_nifti]\n");
    return test_ctpipe(folder, "run", "config.yaml");
}

static void a_file_that_crashes_gdcm_fails_only_its_case(void **state) {
    const char *folder = write_export();
    test_dicom_write_series(test_format("%s/e/p1/st", folder), "x", numbered(7), 3);
    size_t size = 0;
    const char *path = test_format("%s/e/p1/st/x2", folder), *bytes = test_read(path, &size);
    test_write(path, bytes,
               (size_t)((const char *)memmem(bytes, size, "\x28\x00\x02\x00", 4) - bytes) + 5);
    test_process process = run(folder);
    assert_int_equal(process.status, 1);
    assert_contains(process.err, "x2: it is cut short");
    assert_null(strstr(process.err, "Assertion"));
    assert_false(test_exists(test_format("%s/out/p1_st_7.nii.gz", folder)));
    assert_int_equal(test_load(test_format("%s/out/p1_st_2.nii.gz", folder)).grid.size[2], 4);
    assert_int_equal(test_load(test_format("%s/out/p2_st.nii.gz", folder)).grid.size[2], 3);
    assert_contains(test_read(test_format("%s/out/records/p1_st_1.json", folder), NULL),
                    "\"skipped\"");
}

static void a_build_without_gdcm_says_how_to_get_it(void **state) {
    test_process process = run(write_export());
    assert_int_equal(process.status, 1);
    assert_contains(process.err, "libgdcm-dev");
}

static void a_blank_last_slice_fails_its_series_and_a_marker_does_not(void **state) {
    const char *folder = test_folder_with("e/p/LOCKFILE|e/p/done.1|e/q/IM4");
    test_dicom_write_series(test_format("%s/e/p", folder), "IM", numbered(1), 4);
    assert_int_equal(run(folder).status, 0);
    static const char zeros[2000];
    static const size_t sizes[] = {0, 100, 130, sizeof zeros};
    for (size_t i = 0; i < CT_COUNT(sizes); i++) {
        test_write(test_format("%s/e/p/IM10", folder), zeros, sizes[i]);
        test_process process = run(folder);
        assert_int_equal(process.status, 1);
        assert_contains(process.err, "e/p/IM10: ");
        assert_contains(process.err, "may be a slice of this series");
    }
}

/* Slices IM0 to IM3 of series 7, and the path of a fifth. */
static const char *write_all_but_the_last(const char *folder, test_dicom *last) {
    *last = numbered(7);
    last->uid = "2.25.123456789";
    test_dicom_write_series(test_format("%s/e/p", folder), "IM", *last, 4);
    last->z = 4;
    last->position = test_dicom_slice(4).position;
    return test_format("%s/e/p/IM4", folder);
}

static void assert_last_slice_fails_its_series(const char *folder) {
    test_process process = run(folder);
    assert_int_equal(process.status, 1);
    assert_contains(process.err, "e/p/IM4: ");
    assert_contains(process.err, "may be a slice of this series");
    assert_null(strstr(test_read(test_format("%s/out/summary.csv", folder), NULL), ",ok,"));
}

static void a_last_slice_cut_within_its_preamble_fails_its_series(void **state) {
    const char *folder = test_folder();
    test_dicom last;
    char preamble[131] = "II*"; /* a file may be a TIFF too */
    test_write(write_all_but_the_last(folder, &last), preamble, sizeof preamble);
    assert_last_slice_fails_its_series(folder);
}

static void a_last_slice_zeroed_from_within_its_uid_fails_its_series(void **state) {
    const char *folder = test_folder();
    test_dicom last;
    const char *path = write_all_but_the_last(folder, &last);
    size_t size = 0;
    char *bytes = (char *)test_read(test_dicom_write(path, &last), &size);
    char *from = memmem(bytes, size, "56789", 5);
    memset(from, 0, (size_t)(bytes + size - from));
    test_write(path, bytes, size);
    assert_last_slice_fails_its_series(folder);
}

static void a_last_slice_that_alone_has_no_uid_fails_its_series(void **state) {
    const char *folder = test_folder();
    test_dicom last;
    const char *path = write_all_but_the_last(folder, &last);
    last.uid = NULL;
    test_dicom_write(path, &last);
    assert_last_slice_fails_its_series(folder);
    last.number = "8";
    test_dicom_write(path, &last);
    assert_int_equal(run(folder).status, 0);
    assert_contains(test_read(test_format("%s/out/summary.csv", folder), NULL), "p_7,ok,");
}

/* Slices 0, 1, 2 and 4, of which the grid's slice 3 lies half way between the last two. */
static void a_gap_is_interpolated_on_request(void **state) {
    const char *folder = test_folder();
    test_dicom last = test_dicom_slice(4);
    test_dicom_write_series(test_format("%s/e", folder), "IM", last, 3);
    test_dicom_write(test_format("%s/e/IM4", folder), &last);
    assert_contains(run(folder).err, "`uneven: interpolate`");
    test_write_text(test_format("%s/config.yaml", folder),
                    "input: {image: e, uneven: interpolate}\noutput: out\nstages: [write_nifti]\n");
    assert_int_equal(test_ctpipe(folder, "run", "config.yaml").status, 0);
    ctpipe_volume volume = test_load(test_format("%s/out/e.nii.gz", folder));
    assert_int_equal(volume.grid.size[2], 5);
    assert_int_equal(volume.type, CTPIPE_FLOAT32);
    const float *voxel = volume.voxels;
    for (int z = 0; z < 5; z++)
        for (int y = 0; y < TEST_DICOM_ROWS; y++)
            for (int x = 0; x < TEST_DICOM_COLUMNS; x++)
                assert_true(2 * (*voxel++ + 1024) ==
                            (float)(test_dicom_value(&last, x, y, z - (z == 3)) +
                                    test_dicom_value(&last, x, y, z + (z == 3))));
}

/* Groups the files with the cache at `path`, saves it, and says whether any header was read. */
static bool reads_headers(const char *path, const char *const *files, const char *description) {
    ct_exec *exec = test_exec_new("cpu", 1, 0);
    ct_arena arena = {0};
    ct_dicom_cache cache;
    ct_dicom_query query = {(const char *[]){"Rows"}, 1, &cache};
    ct_dicom_cache_load(&cache, path, &query);
    ct_dicom_series *series;
    size_t count;
    assert_ok(ct_dicom_group_within(exec, &arena, &query, files, NULL, 2, &series, &count),
              exec->error);
    bool has_news = cache.has_news;
    assert_ok(ct_dicom_cache_save(&cache, path, exec->error), exec->error);
    ct_dicom_cache_free(&cache);
    assert_int_equal(count, 1);
    assert_string_equal(series->description, description);
    assert_string_equal(series->tags[0].text, "17");
    assert_true(series->stack->grid.spacing[2] == 2.5);
    ct_arena_free(&arena);
    test_exec_free(exec);
    return has_news;
}

/* Until then the file is too fresh for its header to be kept. */
static void await_next_tick(const char *path) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    nanosleep(&(struct timespec){facts.st_ctim.tv_nsec ? 0 : 3, 100000000}, NULL);
}

static void a_header_is_read_once_until_its_file_changes(void **state) {
    const char *folder = test_folder(), *cache = test_format("%s/headers", folder);
    const char *files[] = {test_format("%s/IM0", folder), test_format("%s/IM1", folder)};
    test_dicom model = test_dicom_slice(0);
    test_dicom_write_series(folder, "IM", model, 2);
    await_next_tick(files[1]);
    assert_true(reads_headers(cache, files, "Chest 2.5"));
    assert_false(reads_headers(cache, files, "Chest 2.5"));
    model.description = "Skull 2.5";
    test_dicom_write(files[0], &model);
    await_next_tick(files[0]);
    assert_true(reads_headers(cache, files, "Skull 2.5"));
    assert_false(reads_headers(cache, files, "Skull 2.5"));
}

int main(void) {
    const struct CMUnitTest with_gdcm[] = {
        cmocka_unit_test(a_series_is_named_after_its_folder),
        cmocka_unit_test(a_given_name_goes_to_the_one_selected_series),
        cmocka_unit_test(select_decides_what_is_skipped),
        cmocka_unit_test(series_with_one_number_still_get_two_names),
        cmocka_unit_test(parts_in_several_folders_are_joined_and_copies_are_not),
        cmocka_unit_test(raw_voxels_and_text_are_not_taken_for_dicom),
        cmocka_unit_test(a_blank_last_slice_fails_its_series_and_a_marker_does_not),
        cmocka_unit_test(a_last_slice_cut_within_its_preamble_fails_its_series),
        cmocka_unit_test(a_last_slice_zeroed_from_within_its_uid_fails_its_series),
        cmocka_unit_test(a_last_slice_that_alone_has_no_uid_fails_its_series),
        cmocka_unit_test(a_gap_is_interpolated_on_request),
        cmocka_unit_test(a_header_is_read_once_until_its_file_changes),
        cmocka_unit_test(a_file_that_crashes_gdcm_fails_only_its_case),
    };
    const struct CMUnitTest without_gdcm[] = {
        cmocka_unit_test(a_build_without_gdcm_says_how_to_get_it),
    };
    if (CT_HAVE_DICOM)
        return cmocka_run_group_tests(with_gdcm, NULL, NULL);
    return cmocka_run_group_tests(without_gdcm, NULL, NULL) ? 1 : TEST_SKIPPED;
}
