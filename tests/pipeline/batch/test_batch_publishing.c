/* What a run leaves in the output folder, and what it must never touch. */
#include "tests/support/batch.h"

#include <string.h>
#include <unistd.h>

#define TWO_FILES "[write_nifti, {write_npy: {path: '{case}/deep/image.npy'}}]"
#define BESIDE_OUTPUTS "records/c000.json\nreport.html\nsummary.csv\n"

static void a_case_leaves_its_files_and_a_full_record(void **state) {
    const char *project = batch_project(0, "[stats, {rescale: {scale: 0.1}}, write_nifti]");
    ctpipe_volume volume = test_volume(CTPIPE_INT16, 2, 1, 2);
    memcpy(volume.voxels, (int16_t[]){-1000, 0, 100, 500}, 8);
    const char *scan = test_save(batch_path(project, "scans/c000.nii"), &volume);
    assert_string_equal(batch_run(project, 1, 0, 0, NULL).out, "");
    assert_string_equal(batch_results(project, "out"),
                        ".ctpipe/lock\nc000.nii.gz\n" BESIDE_OUTPUTS);
    batch_assert_truthful(project, "out");

    ct_record record = batch_record(project, "c000");
    assert_int_equal(record.status, CT_RECORD_OK);
    assert_string_equal(record.device, "cpu");
    assert_string_equal(record.version, ctpipe_version());
    assert_true(record.min == -1000 && record.max == 500 && record.mean == -100);
    const ct_record_file *image = ct_record_image(&record);
    size_t size;
    const char *bytes = test_read(scan, &size);
    assert_string_equal(image->facts.path, scan);
    assert_int_equal(image->facts.bytes, size);
    assert_string_equal(image->facts.checksum.text, ct_checksum_of(bytes, size).text);
    assert_true(image->type == CTPIPE_INT16 && ct_grid_matches(&image->grid, &volume.grid));
    assert_int_equal(record.stage_count, 3);
    assert_contains(record.stages[1].parameters, "\"scale\": 0.1,");
    assert_contains(record.stages[1].parameters, "\"offset\": 0");
    assert_int_equal(record.stages[0].result_count, 8);
    assert_true(record.outputs[0].type == CTPIPE_FLOAT32 && record.outputs[0].stage == 2);
    assert_string_equal(record.outputs[0].role, "image");
    assert_memory_equal(record.thumbnail, "iVBORw0KGgo", 11);
}

static void a_failed_case_stops_no_other_and_leaves_only_its_record(void **state) {
    const char *project = batch_project(2, "[write_npy, {normalize: {method: max}}, write_nifti]");
    test_write_text(batch_path(project, "scans/b.nii"), "no scan");
    ctpipe_volume zeros = test_volume(CTPIPE_INT16, 4, 4, 4);
    test_save(batch_path(project, "scans/late.nii"), &zeros);
    const char *closing = strstr(batch_run(project, 2, 0, 2, NULL).err, "2 failed in");
    assert_contains(closing, "  b: scans/b.nii: ");
    assert_contains(closing, "  late: ");
    assert_false(batch_has(project, "out/late.npy"));
    assert_string_equal(batch_results(project, "out/.ctpipe"), "lock\n");
    ct_record record = batch_record(project, "late");
    assert_true(record.status == CT_RECORD_FAILED && record.output_count == 0);
    assert_contains(record.error, "normalize");
    assert_true(record.stages[0].has_run && !record.stages[2].has_run);
    batch_run(project, 0, 2, 2, NULL);
}

static void earlier_outputs_are_set_aside_until_the_case_succeeds(void **state) {
    const char *project = batch_project(1, TWO_FILES);
    batch_run(project, 1, 0, 0, NULL);
    test_write_text(batch_path(project, "scans/c000.nii.gz"), "broken");
    for (int run = 0; run < 2; run++) {
        batch_run(project, 0, 0, 1, NULL);
        assert_string_equal(batch_results(project, "out"),
                            ".ctpipe/lock\n.ctpipe/stale/c000/c000/deep/image.npy\n"
                            ".ctpipe/stale/c000/c000.nii.gz\n" BESIDE_OUTPUTS);
        assert_false(batch_has(project, "out/c000"));
    }
    batch_scan(project, "scans/c000.nii.gz", 9, 5, 1);
    batch_run(project, 1, 0, 0, NULL);
    assert_false(batch_has(project, "out/.ctpipe/stale/c000"));
}

static void only_superseded_outputs_are_removed(void **state) {
    const char *project = batch_project(1, "[write_nifti, write_npy, {write_npy: {path: "
                                           "'{case}/a.npy'}}, {write_npy: {path: 'b{case}.npy'}}]");
    batch_run(project, 1, 0, 0, NULL);
    test_write_text(batch_path(project, "out/bc000.npy"), "edited since");
    test_write_text(batch_path(project, "out/notes.txt"), "the user's");
    batch_touch(project, "out/c000.npy", 3);
    batch_config(project, NULL, "[write_nifti]");
    batch_run(project, 1, 0, 0, NULL);
    assert_string_equal(batch_results(project, "out"),
                        ".ctpipe/lock\nbc000.npy\nc000.nii.gz\nnotes.txt\n" BESIDE_OUTPUTS);
    assert_false(batch_has(project, "out/c000"));
}

static void an_output_that_became_an_input_stays(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    batch_run(project, 1, 0, 0, NULL);
    batch_config(project, "out/c000.nii.gz", "[write_npy]");
    batch_run(project, 1, 0, 0, NULL);
    assert_true(batch_has(project, "out/c000.nii.gz"));
}

static void an_output_that_became_another_cases_input_stays(void **state) {
    const char *project = batch_project(1, "[{write_nifti: {path: 'next.nii'}}]");
    batch_run(project, 1, 0, 0, NULL);
    batch_config(project, "[scans, out/next.nii]", "[write_npy]");
    batch_run(project, 1, 0, 0, "--shard", "0/2");
    batch_run(project, 1, 0, 0, "--shard", "1/2");
    assert_true(batch_has(project, "out/next.nii"));
}

static void a_failed_case_leaves_another_cases_file_at_its_old_path(void **state) {
    const char *project = batch_project(1, "[{write_npy: {path: 'xa{case}.npy'}}]");
    batch_run(project, 1, 0, 0, NULL);
    batch_scan(project, "scans/ac000.nii.gz", 8, 5, 7);
    test_write_text(batch_path(project, "scans/c000.nii.gz"), "broken");
    batch_config(project, NULL, "[{write_npy: {path: 'x{case}.npy'}}]");
    batch_run(project, 1, 0, 1, "--jobs", "1");
    batch_assert_truthful(project, "out");
}

static void forge_outputs(const char *project, ct_record record, const char *victim) {
    const char *paths[] = {"../private/victim",
                           victim,
                           "link/victim",
                           "./link//victim",
                           "x/../../private/victim",
                           "link",
                           "records/c001.json",
                           "./records/c001.json",
                           ".ctpipe/lock",
                           "",
                           ".",
                           "x"};
    record.outputs = test_memory(CT_COUNT(paths) * sizeof *record.outputs);
    record.output_count = CT_COUNT(paths);
    for (size_t i = 0; i < CT_COUNT(paths); i++) {
        ctpipe_error error;
        const char *described =
            strstr(paths[i], "c001") ? batch_path(project, "out/records/c001.json") : victim;
        assert_ok(ct_file_checksum(described, &record.outputs[i].facts, &error), &error);
        record.outputs[i].facts.path = paths[i];
    }
    batch_forge(project, &record);
}

static void a_record_cannot_reach_beyond_outputs(void **state) {
    const char *project = batch_project(2, "[write_nifti]");
    batch_run(project, 2, 0, 0, NULL);
    const char *victim = test_write_text(batch_path(project, "private/victim"), "keep me");
    test_write_text(batch_path(project, "out/x/kept"), "");
    assert_int_equal(symlink("../private", batch_path(project, "out/link")), 0);
    ct_record record = batch_record(project, "c000");
    const char *before = batch_files(project, ".");

    forge_outputs(project, record, victim);
    batch_run(project, 1, 1, 0, NULL);
    assert_string_equal(batch_files(project, "."), before);
    forge_outputs(project, record, victim);
    test_write_text(batch_path(project, "scans/c000.nii.gz"), "broken");
    batch_run(project, 0, 1, 1, NULL);
    assert_string_equal(batch_files(project, "."), before);
}

static void links_in_the_output_folder_are_not_followed(void **state) {
    const char *links[] = {"out/c000",
                           "out/records",
                           "out/.ctpipe",
                           "out/.ctpipe/stale",
                           "out/.ctpipe/staging",
                           "out/.ctpipe/stale/c000",
                           "out/.ctpipe/staging/c000",
                           "out/.ctpipe/staging/gone"};
    for (size_t i = 0; i < CT_COUNT(links); i++) {
        const char *project = batch_project(1, TWO_FILES), *link = batch_path(project, links[i]);
        test_write_text(batch_path(project, "private/c000/victim"), "keep me");
        assert_int_equal(unlink(test_write_text(link, "")), 0);
        assert_int_equal(symlink(batch_path(project, "private"), link), 0);
        test_process run = test_ctpipe(project, "run", "config.yaml", "--device", "cpu");
        if (run.status != 0)
            assert_contains(run.err, "link");
        assert_string_equal(batch_files(project, "private"), "c000/victim\n");
    }
}

static void what_a_killed_run_left_is_swept(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    batch_run(project, 1, 0, 0, NULL);
    const char *clean = batch_files(project, "out");
    test_write_text(batch_path(project, "out/.ctpipe/staging/c000/0"), "half");
    test_write_text(batch_path(project, "out/.ctpipe/staging/no longer a case/a/b"), "half");
    test_write_text(batch_path(project, "out/.ctpipe-0123456789abcdef.tmp"), "half a report");
    batch_run(project, 0, 1, 0, NULL);
    assert_string_equal(batch_files(project, "out"), clean);
}

static void refusals_and_dry_runs_write_nothing(void **state) {
    const char *project = batch_project(2, "[{write_npy: {path: same.npy}}]");
    assert_int_equal(test_ctpipe(project, "run", "config.yaml").status, 2);
    batch_config(project, NULL, "[{crop: {above: 0}}, {cast: {type: uint8}}, write_npy]");
    assert_int_equal(test_ctpipe(project, "run", "config.yaml", "none/*.nii").status, 2);
    test_process no_gpu = test_ctpipe(project, "run", "config.yaml", "--device", "cuda:63");
    assert_int_equal(no_gpu.status, 2);
    assert_contains(no_gpu.err, "cannot use --device cuda: ");

    test_write_text(batch_path(project, "scans/bad.nii"), "no scan");
    test_process dry = test_ctpipe(project, "run", "config.yaml", "--dry-run");
    assert_int_equal(dry.status, 1);
    assert_contains(dry.out, "bad: would fail\nc000\n  input        9x9x5 at 1x1x1 mm, RAS, int16");
    assert_contains(dry.out, "  cast         at most 9x9x5 at 1x1x1 mm, RAS, uint8 (depends on");
    assert_contains(dry.out, "writes c001.npy\n");
    assert_false(batch_has(project, "out"));
    batch_run(project, 0, 0, 0, "none/*.nii", "--allow-empty");
}

static void quiet_and_timings(void **state) {
    const char *project = batch_project(2, "[max, write_nifti]");
    /* The project's own scans draw a warning, for their identity affine. */
    assert_int_equal(test_ctpipe(project, "phantom", "a.nii.gz", "--size", "16,16,8").status, 0);
    test_process run =
        test_ctpipe(project, "run", "config.yaml", "a.nii.gz", "--quiet", "--timings");
    assert_string_equal(run.err, "");
    const char *steps[] = {
        "start-up", "read",      "stage 2, write_nifti", "thumbnail", "sync and publish",
        "report",   "wall clock"};
    for (size_t i = 0; i < CT_COUNT(steps); i++)
        assert_contains(run.out, test_format("\n%s  ", steps[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_leaves_its_files_and_a_full_record),
        cmocka_unit_test(a_failed_case_stops_no_other_and_leaves_only_its_record),
        cmocka_unit_test(earlier_outputs_are_set_aside_until_the_case_succeeds),
        cmocka_unit_test(only_superseded_outputs_are_removed),
        cmocka_unit_test(an_output_that_became_an_input_stays),
        cmocka_unit_test(an_output_that_became_another_cases_input_stays),
        cmocka_unit_test(a_failed_case_leaves_another_cases_file_at_its_old_path),
        cmocka_unit_test(a_record_cannot_reach_beyond_outputs),
        cmocka_unit_test(links_in_the_output_folder_are_not_followed),
        cmocka_unit_test(what_a_killed_run_left_is_swept),
        cmocka_unit_test(refusals_and_dry_runs_write_nothing),
        cmocka_unit_test(quiet_and_timings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
