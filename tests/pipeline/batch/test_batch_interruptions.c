/* Batches that are killed, interrupted, or share their output folder. */
#include "core/base/system.h"
#include "io/file/path.h"
#include "pipeline/batch/reporting.h"
#include "tests/support/batch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAGES "[{normalize: {method: max}}, write_nifti, {write_npy: {path: 'npy/{case}.npy'}}]"

enum { CASES = 200, CORRUPT_EVERY = 25, CORRUPT = CASES / CORRUPT_EVERY, KILLS = 20 };

/* Whatever stands under a final name is, byte for byte, what the clean run wrote. */
static void assert_whole_or_absent(const char *project, int cases) {
    for (int i = 0; i < 2 * cases; i++) {
        char name[32], path[4096];
        snprintf(name, sizeof name, i % 2 ? "npy/c%03d.npy" : "c%03d.nii.gz", i / 2);
        ct_file_facts found, clean;
        ctpipe_error error;
        snprintf(path, sizeof path, "%s/out/%s", project, name);
        if (ct_file_checksum(path, &found, &error) != CTPIPE_OK)
            continue;
        snprintf(path, sizeof path, "%s/clean/%s", project, name);
        assert_ok(ct_file_checksum(path, &clean, &error), &error);
        assert_string_equal(found.checksum.text, clean.checksum.text);
    }
}

static void assert_same_as_clean(const char *project, int cases) {
    assert_string_equal(batch_files(project, "out"), batch_files(project, "clean"));
    assert_whole_or_absent(project, cases);
    batch_assert_truthful(project, "out");
}

/* False if the run was over first. */
static bool kill_at_random(const char *project, bool force, uint64_t *seed) {
    batch_child child = batch_start(project, (const char *[]){force ? "--force" : NULL, NULL});
    for (uint32_t cases = test_random(seed) % 12; cases > 0; cases--)
        batch_await(&child, ": done in");
    usleep(test_random(seed) % 4000);
    kill(child.pid, SIGKILL);
    return batch_finish(&child).status == 128 + SIGKILL;
}

static void twenty_kills_end_as_one_clean_run(void **state) {
    const char *project = batch_project(CASES, STAGES);
    for (int i = 3; i < CASES; i += CORRUPT_EVERY)
        assert_int_equal(truncate(test_format("%s/scans/c%03d.nii.gz", project, i), 700), 0);
    batch_run(project, CASES - CORRUPT, 0, CORRUPT, "-o", "clean");

    uint64_t seed = 4;
    bool was_killed = true;
    for (int kills = 0; kills < KILLS;) {
        /* Once a run has got through, only --force leaves the next anything to be killed in. */
        was_killed = kill_at_random(project, !was_killed, &seed);
        kills += was_killed;
        assert_whole_or_absent(project, CASES);
        if (batch_has(project, "out/records"))
            batch_assert_truthful(project, "out");
    }
    assert_int_equal(test_ctpipe(project, "run", "config.yaml", "--device", "cpu").status, 1);
    assert_same_as_clean(project, CASES);
}

static void a_signal_stops_a_long_stage_within_two_seconds(void **state) {
    const char *project = batch_project(1, "[{median: {radius: 4}}, {median: {radius: 4}}, "
                                           "{median: {radius: 4}}, write_nifti]");
    batch_scan(project, "scans/slow.nii", 256, 96, 1);
    const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < CT_COUNT(signals); i++) {
        batch_child child = batch_start(project, (const char *[]){"--jobs", "1", NULL});
        assert_true(batch_await(&child, "] c000: "));
        while (!batch_has(project, "out/.ctpipe/staging/slow"))
            usleep(2000);
        double sent = ct_seconds();
        kill(child.pid, signals[i]);
        test_process end = batch_finish(&child);
        assert_true(ct_seconds() - sent < 2);
        assert_int_equal(end.status, 128 + signals[i]);
        assert_contains(end.err, "0 failed, 1 left to do");
        assert_string_equal(batch_files(project, "out"),
                            ".ctpipe/lock\nc000.nii.gz\nrecords/c000.json\n");
    }
}

static int cases_done(test_process run) {
    assert_int_equal(run.status, 0);
    int count = 0;
    for (const char *at = run.err; (at = strstr(at, ": done in")); at++)
        count++;
    return count;
}

static void two_runs_at_once_do_each_case_once(void **state) {
    const char *project = batch_project(60, STAGES);
    batch_run(project, 60, 0, 0, "-o", "clean");
    batch_child first = batch_start(project, NULL), second = batch_start(project, NULL);
    assert_int_equal(cases_done(batch_finish(&first)) + cases_done(batch_finish(&second)), 60);
    assert_same_as_clean(project, 60);

    const char *force[] = {"--force", NULL};
    first = batch_start(project, force);
    second = batch_start(project, force);
    assert_int_equal(cases_done(batch_finish(&first)) + cases_done(batch_finish(&second)), 120);
    assert_same_as_clean(project, 60);
}

static void a_busy_case_is_left_alone_and_retried_at_the_end(void **state) {
    const char *project = batch_project(3, STAGES);
    ct_folder other_run;
    ctpipe_error error;
    bool granted;
    assert_ok(ct_folder_open(&other_run, batch_path(project, "out"), &error), &error);
    assert_ok(ct_folder_lock(&other_run, "c000", &granted, &error), &error);
    test_write_text(batch_path(project, "out/.ctpipe/staging/c000/theirs"), "in progress");
    batch_run(project, 1, 0, 0, "--shard", "1/3");

    batch_child child = batch_start(project, (const char *[]){"--jobs", "1", NULL});
    assert_true(batch_await(&child, "[2/3] c002: done"));
    assert_true(batch_has(project, "out/.ctpipe/staging/c000/theirs"));
    assert_false(batch_has(project, "out/c000.nii.gz"));
    ct_folder_close(&other_run);
    assert_contains(batch_finish(&child).err, "[3/3] c000: done");
}

static void shards_split_the_cases_and_leave_the_report(void **state) {
    const char *project = batch_project(7, STAGES);
    batch_run(project, 7, 0, 0, "-o", "clean");
    batch_run(project, 2, 0, 0, "--shard", "1/3");
    assert_string_equal(batch_files(project, "out/records"), "c001.json\nc004.json\n");
    batch_run(project, 3, 0, 0, "--shard", "0/3");
    batch_run(project, 2, 0, 0, "--shard", "2/3");
    batch_run(project, 0, 0, 0, "--shard", "8/9");
    assert_false(batch_has(project, "out/summary.csv") || batch_has(project, "out/report.html"));
    assert_int_equal(test_ctpipe(project, "report", "out").status, 0);
    assert_same_as_clean(project, 7);
}

static void a_report_waits_for_that_of_a_run(void **state) {
    const char *project = batch_project(1, STAGES);
    batch_run(project, 1, 0, 0, "--shard", "0/1");
    ct_folder other_run;
    ctpipe_error error;
    bool granted;
    assert_ok(ct_folder_open(&other_run, batch_path(project, "out"), &error), &error);
    assert_ok(ct_folder_lock(&other_run, CT_REPORT_LOCK, &granted, &error), &error);
    const char *impatient[] = {"/usr/bin/env", "timeout", "0.5", TEST_PROGRAM,
                               "report",       "out",     NULL};
    assert_int_equal(test_spawn(project, impatient).status, 124);
    assert_false(batch_has(project, "out/report.html"));

    ct_folder_close(&other_run);
    assert_int_equal(test_ctpipe(project, "report", "out").status, 0);
    assert_true(batch_has(project, "out/report.html"));
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twenty_kills_end_as_one_clean_run),
        cmocka_unit_test(a_signal_stops_a_long_stage_within_two_seconds),
        cmocka_unit_test(two_runs_at_once_do_each_case_once),
        cmocka_unit_test(a_busy_case_is_left_alone_and_retried_at_the_end),
        cmocka_unit_test(shards_split_the_cases_and_leave_the_report),
        cmocka_unit_test(a_report_waits_for_that_of_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
