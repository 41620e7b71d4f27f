/* No run loses a file or mixes up two patients, and none makes copies without need. */
#include "tests/support/batch.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char *text_at(const char *project, const char *path) {
    return test_read(batch_path(project, path), NULL);
}

static const char *checksum_at(const char *project, const char *path) {
    ct_file_facts facts;
    ctpipe_error error;
    assert_ok(ct_file_checksum(batch_path(project, path), &facts, &error), &error);
    return test_format("%s", facts.checksum.text);
}

static void assert_quiet(test_process run) {
    assert_int_equal(run.status, 0);
    if (strstr(run.err, "replaced") || strstr(run.err, "_changed") || strstr(run.err, "shared_"))
        fail_msg("%s", run.err);
}

/* The run into `output` has to put a new file at `path`, keep the one that is there, and say so. */
static void assert_run_keeps(const char *project, const char *output, const char *path) {
    const char *place = test_format("%s/%s", output, path);
    const char *kept = test_format("%s/.ctpipe/replaced/1/%s", output, path);
    const char *before = checksum_at(project, place);
    const char *log = batch_run(project, 1, 0, 0, "-o", output).err;
    assert_string_not_equal(checksum_at(project, place), before);
    if (!batch_has(project, kept))
        fail_msg("%s was overwritten, and no copy was kept", path);
    assert_string_equal(checksum_at(project, kept), before);
    assert_contains(log, "[replaced_file]");
    assert_contains(log, test_format(".ctpipe/replaced/1/%s", path));
}

static void ground_truth_in_the_working_folder_is_kept(void **state) {
    const char *project = batch_project(1, "[{write_nifti: {path: 'labels/{case}.nii.gz'}}]");
    batch_scan(project, "labels/c000.nii.gz", 9, 5, 7);
    assert_run_keeps(project, ".", "labels/c000.nii.gz");
}

static void a_raw_scan_in_the_output_folder_is_kept(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    batch_scan(project, "raw/c000.nii.gz", 9, 5, 7);
    assert_run_keeps(project, "raw", "c000.nii.gz");
}

static void a_users_own_summary_is_kept(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    test_write_text(batch_path(project, "out/summary.csv"), "patient,age\n");
    assert_run_keeps(project, "out", "summary.csv");
}

static void a_mask_corrected_by_hand_is_kept(void **state) {
    const char *project =
        batch_project(1, "[{threshold: {min: 0}}, {write_nifti: {path: mask.nii, volume: mask}}]");
    batch_run(project, 1, 0, 0, NULL);
    ctpipe_volume mask = test_load(batch_path(project, "out/mask.nii"));
    ((uint8_t *)mask.voxels)[40] ^= 1;
    test_save(batch_path(project, "out/mask.nii"), &mask);
    batch_touch(project, "out/mask.nii", 5);
    assert_run_keeps(project, "out", "mask.nii");
}

static void a_users_files_are_kept_and_never_overwritten(void **state) {
    const char *project = batch_project(1, "[{write_nifti: {path: 'truth/{case}.nii.gz'}}]");
    test_write_text(batch_path(project, "truth/c000.nii.gz"), "ground truth");
    test_write_text(batch_path(project, "summary.csv"), "my,table\n");
    test_write_text(batch_path(project, "report.html"), "my page");
    test_write_text(batch_path(project, "records/c000.json"), "{\"age\": 61}");
    const char *log = batch_run(project, 1, 0, 0, "-o", ".").err;
    assert_contains(log, "replaced_file");
    assert_contains(log, ".ctpipe/replaced/1/truth/c000.nii.gz");
    assert_contains(log, ".ctpipe/replaced/1/summary.csv");
    assert_contains(text_at(project, "summary.csv"), "replaced_file");

    test_write_text(batch_path(project, "truth/c000.nii.gz"), "corrected by hand");
    test_write_text(batch_path(project, "summary.csv"), "with notes\n");
    batch_run(project, 1, 0, 0, "-o", ".");
    const char *kept[][2] = {{"1/truth/c000.nii.gz", "ground truth"},
                             {"1/summary.csv", "my,table\n"},
                             {"1/report.html", "my page"},
                             {"1/records/c000.json", "{\"age\": 61}"},
                             {"2/truth/c000.nii.gz", "corrected by hand"},
                             {"2/summary.csv", "with notes\n"}};
    for (size_t i = 0; i < CT_COUNT(kept); i++)
        assert_string_equal(text_at(project, test_format(".ctpipe/replaced/%s", kept[i][0])),
                            kept[i][1]);
    assert_false(batch_has(project, ".ctpipe/replaced/2/report.html"));
    batch_assert_truthful(project, ".");
}

static void an_edit_that_keeps_size_and_time_is_kept(void **state) {
    const char *project = batch_project(1, "[write_npy]");
    const char *path = batch_path(project, "out/c000.npy");
    batch_run(project, 1, 0, 0, NULL);
    struct stat facts;
    int file = open(path, O_WRONLY);
    assert_int_equal(fstat(file, &facts), 0);
    assert_int_equal(pwrite(file, "edit", 4, 200), 4);
    assert_int_equal(futimens(file, (struct timespec[]){facts.st_atim, facts.st_mtim}), 0);
    close(file);
    const char *edited = checksum_at(project, "out/c000.npy");
    batch_run(project, 1, 0, 0, "--force");
    assert_string_equal(checksum_at(project, "out/.ctpipe/replaced/1/c000.npy"), edited);
}

static void a_link_in_the_way_is_kept_and_its_target_untouched(void **state) {
    const char *project = batch_project(1, "[write_npy]");
    const char *target = test_write_text(batch_path(project, "out/notes"), "mine");
    assert_int_equal(symlink(target, batch_path(project, "out/c000.npy")), 0);
    batch_run(project, 1, 0, 0, NULL);
    assert_string_equal(text_at(project, "out/notes"), "mine");
    assert_string_equal(text_at(project, "out/.ctpipe/replaced/1/c000.npy"), "mine");
}

static void our_own_files_leave_no_copies(void **state) {
    const char *project = batch_project(2, "[write_nifti, write_npy]");
    batch_run(project, 2, 0, 0, NULL);
    batch_touch(project, "out/c000.npy", 5);
    batch_touch(project, "out/summary.csv", 5);
    assert_quiet(batch_run(project, 2, 0, 0, "--force"));
    /* Corrected in place; without its record; and moved. */
    batch_scan(project, "scans/c000.nii.gz", 9, 5, 77);
    assert_int_equal(unlink(batch_path(project, "out/records/c001.json")), 0);
    assert_quiet(batch_run(project, 2, 0, 0, NULL));
    assert_int_equal(rename(batch_path(project, "scans"), batch_path(project, "moved")), 0);
    assert_quiet(batch_run(project, 2, 0, 0, "moved", "--force"));
    assert_quiet(test_ctpipe(project, "report", "out", "--no-thumbnails"));
    batch_config(project, "moved", "[{rescale: {scale: 2}}, write_nifti]");
    batch_run(project, 2, 0, 0, NULL);
    assert_false(batch_has(project, "out/.ctpipe/replaced"));
}

static const char *released_study(void) {
    const char *project = test_folder();
    const char *study = TEST_SOURCE_DIR "/tests/compatibility/0.1.0/study/.";
    const char *copy[] = {"/usr/bin/env", "cp", "-r", study, ".", NULL};
    assert_int_equal(test_spawn(project, copy).status, 0);
    return project;
}

static void the_first_releases_files_are_kept_only_if_edited(void **state) {
    const char *project = released_study();
    /* The shard changes a record before the report is written again. */
    assert_quiet(test_ctpipe(project, "run", "every_stage.yaml", "--device", "cpu", "--force",
                             "--shard", "0/2"));
    test_process report = test_ctpipe(project, "report", "every_stage.out");
    assert_quiet(report);
    assert_null(strstr(report.err, "mixed_stages"));
    assert_quiet(test_ctpipe(project, "report", "manifest.out"));
    assert_quiet(test_ctpipe(project, "report", "dicom.out"));
    assert_false(batch_has(project, "every_stage.out/.ctpipe/replaced"));

    project = released_study();
    const char *names[] = {"summary.csv", "report.html"}, *edited[2];
    for (size_t i = 0; i < 2; i++) {
        const char *path = test_format("%s/manifest.out/%s", project, names[i]);
        edited[i] = test_format("%sreviewed\n", test_read(path, NULL));
        test_write_text(path, edited[i]);
    }
    assert_int_equal(test_ctpipe(project, "run", "manifest.yaml", "--device", "cpu").status, 0);
    for (size_t i = 0; i < 2; i++)
        assert_string_equal(
            text_at(project, test_format("manifest.out/.ctpipe/replaced/1/%s", names[i])),
            edited[i]);
}

static void a_second_patient_under_one_name_is_announced(void **state) {
    for (int fails = 0; fails < 2; fails++) {
        const char *project = batch_project(0, "[write_nifti]");
        batch_scan(project, "s1/ct.nii.gz", 9, 5, 1);
        const char *second = batch_scan(project, "s2/ct.nii.gz", 9, 5, 2);
        if (fails)
            assert_int_equal(truncate(second, 600), 0);
        batch_run(project, 1, 0, 0, "s1/ct.nii.gz");
        const char *first = checksum_at(project, "out/ct.nii.gz");
        const char *log = batch_run(project, !fails, 0, fails, "s2/ct.nii.gz").err;
        assert_contains(log, "input_changed");
        assert_contains(log, "/s1/ct.nii.gz, and now to ");
        assert_contains(text_at(project, "out/summary.csv"), "input_changed");
        assert_string_equal(checksum_at(project, "out/.ctpipe/replaced/1/ct.nii.gz"), first);
        batch_assert_truthful(project, "out/.ctpipe/replaced/1");
        if (!fails) /* the remedy */
            batch_run(project, 2, 0, 0, "{case}/ct.nii.gz");
    }
}

static void another_scan_at_the_same_path_is_announced(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    batch_run(project, 1, 0, 0, NULL);
    batch_scan(project, "scans/c000.nii.gz", 9, 7, 2);
    assert_contains(batch_run(project, 1, 0, 0, NULL).err, "input_changed");
    assert_false(batch_has(project, "out/.ctpipe/replaced"));
}

static void two_cases_are_not_both_ok_with_one_file(void **state) {
    const char *project = batch_project(2, "[write_nifti, {write_npy: {path: result.npy}}]");
    batch_run(project, 1, 0, 0, "scans/c000.nii.gz");
    const char *first = checksum_at(project, "out/result.npy");
    const char *log = batch_run(project, 1, 0, 0, "scans/c001.nii.gz").err;
    assert_string_equal(ct_record_status_name(batch_record(project, "c000").status), "incomplete");
    assert_contains(log, "shared_output");
    assert_string_equal(checksum_at(project, "out/.ctpipe/replaced/1/result.npy"), first);
    assert_contains(text_at(project, "out/summary.csv"),
                    "\nc000,incomplete,\"the case \"\"c001\"\" has");
    batch_assert_truthful(project, "out");

    batch_config(project, NULL, "[write_nifti, write_npy]");
    assert_null(strstr(batch_run(project, 2, 0, 0, NULL).err, "shared_output"));
    assert_string_equal(batch_files(project, "out/.ctpipe/replaced"), "1/result.npy\n");
}

static void the_report_finds_a_shared_file_that_no_run_met(void **state) {
    const char *project = batch_project(2, "[{write_npy: {path: result.npy}}]");
    batch_run(project, 1, 0, 0, "scans/c000.nii.gz");
    assert_int_equal(unlink(batch_path(project, "out/result.npy")), 0);
    assert_contains(batch_run(project, 1, 0, 0, "scans/c001.nii.gz").err,
                    "\"c000\" and \"c001\" list one output file");
}

static void outputs_that_are_set_aside_are_announced(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    batch_run(project, 1, 0, 0, NULL);
    test_write_text(batch_path(project, "scans/c000.nii.gz"), "broken");
    assert_contains(batch_run(project, 0, 0, 1, NULL).err, "out/.ctpipe/stale/c000");
    assert_contains(text_at(project, "out/summary.csv"), "outputs_set_aside");
    assert_null(strstr(batch_run(project, 0, 0, 1, NULL).err, "outputs_set_aside"));
}

static void an_old_output_folder_is_read_only_when_asked_for(void **state) {
    const char *project = batch_project(2, "[{write_nifti: {path: 'ct/{case}_old.nii.gz'}}]");
    batch_run(project, 2, 0, 0, "-o", "scans/old");
    batch_scan(project, "scans/old/raw.nii.gz", 9, 5, 9);
    test_write_text(batch_path(project, "cases.csv"), "case,image\nall,scans\n");
    const struct {
        const char *input;
        int cases;
        bool warns;
    } runs[] = {{"scans", 3, true},
                {"'scans/**/*.nii.gz'", 3, true},
                {"'scans/*'", 3, true},
                {"{manifest: cases.csv}", 3, true},
                {"scans/old", 3, false},
                {"./scans//old/", 3, false},
                {"'scans/old/ct/{case}_old.nii.gz'", 2, false},
                {"scans/old/ct/c000_old.nii.gz", 1, false},
                {"'scans/*/ct/*.nii.gz'", 2, false}};
    for (size_t i = 0; i < CT_COUNT(runs); i++) {
        batch_config(project, runs[i].input, "[write_npy]");
        test_process run = batch_run(project, runs[i].cases, 0, 0, "-o", test_format("out%zu", i));
        assert_int_equal(strstr(run.err, "old_outputs") != NULL, runs[i].warns);
    }
}

static void old_nrrd_results_are_not_counted_as_scans_left_out(void **state) {
    const char *project = batch_project(2, "[write_nrrd]");
    batch_run(project, 2, 0, 0, "-o", "scans/old");
    const char *log = batch_run(project, 2, 0, 0, NULL).err;
    if (strstr(log, "foreign_scans"))
        fail_msg("%s", log);
    assert_contains(log, "[old_outputs]");

    test_write_text(batch_path(project, "scans/old/drawn.nrrd"), "");
    log = batch_run(project, 0, 2, 0, NULL).err;
    assert_contains(log, "1 scan is left out");
    assert_contains(log, "old/drawn.nrrd");
}

static void old_nrrd_results_are_no_reason_to_leave_out_the_others(void **state) {
    const char *project = batch_project(2, "[write_nifti, write_nrrd]");
    batch_run(project, 2, 0, 0, "-o", "results/old");
    batch_config(project, "results", "[write_npy]");
    const char *log = batch_run(project, 2, 0, 0, NULL).err;
    assert_contains(batch_record(project, "old_c000").inputs[0].facts.path, "old/c000.nii.gz");
    assert_null(strstr(log, "old_outputs"));
}

static void restored_predictions_are_read_only_when_asked_for(void **state) {
    const char *project = batch_project(2, "[write_nifti]");
    batch_run(project, 2, 0, 0, "-o", "out");
    assert_int_equal(
        test_ctpipe(project, "restore", "out", "out/{case}.nii.gz", "-o", "scans/back").status, 0);
    batch_scan(project, "scans/back/raw.nii.gz", 9, 5, 9);
    batch_config(project, "scans", "[write_npy]");
    const char *warning = strstr(batch_run(project, 3, 0, 0, "-o", "all").err, "[old_outputs]");
    assert_non_null(warning);
    assert_null(strstr(warning + 1, "[old_outputs]"));
    batch_config(project, "scans/back", "[write_npy]");
    batch_run(project, 3, 0, 0, "-o", "asked");
}

/* Where locks do not reach other machines, a live shard's staging folder looks like this. */
static void a_shard_sweeps_only_its_own_cases(void **state) {
    const char *project = batch_project(2, "[write_nifti]");
    batch_run(project, 1, 0, 0, "--shard", "0/2");
    test_write_text(batch_path(project, "out/.ctpipe/staging/c000/0"), "left by a crash");
    test_write_text(batch_path(project, "out/.ctpipe/staging/c001/0"), "in progress");
    batch_run(project, 0, 1, 0, "--shard", "0/2");
    assert_string_equal(batch_files(project, "out/.ctpipe/staging"), "c001/0\n");
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ground_truth_in_the_working_folder_is_kept),
        cmocka_unit_test(a_raw_scan_in_the_output_folder_is_kept),
        cmocka_unit_test(a_users_own_summary_is_kept),
        cmocka_unit_test(a_mask_corrected_by_hand_is_kept),
        cmocka_unit_test(a_users_files_are_kept_and_never_overwritten),
        cmocka_unit_test(an_edit_that_keeps_size_and_time_is_kept),
        cmocka_unit_test(a_link_in_the_way_is_kept_and_its_target_untouched),
        cmocka_unit_test(our_own_files_leave_no_copies),
        cmocka_unit_test(the_first_releases_files_are_kept_only_if_edited),
        cmocka_unit_test(a_second_patient_under_one_name_is_announced),
        cmocka_unit_test(another_scan_at_the_same_path_is_announced),
        cmocka_unit_test(two_cases_are_not_both_ok_with_one_file),
        cmocka_unit_test(the_report_finds_a_shared_file_that_no_run_met),
        cmocka_unit_test(outputs_that_are_set_aside_are_announced),
        cmocka_unit_test(an_old_output_folder_is_read_only_when_asked_for),
        cmocka_unit_test(old_nrrd_results_are_not_counted_as_scans_left_out),
        cmocka_unit_test(old_nrrd_results_are_no_reason_to_leave_out_the_others),
        cmocka_unit_test(restored_predictions_are_read_only_when_asked_for),
        cmocka_unit_test(a_shard_sweeps_only_its_own_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
