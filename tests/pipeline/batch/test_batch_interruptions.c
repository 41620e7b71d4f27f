/* Batches that are killed, interrupted, or share their output folder. Nothing here goes by the
 * clock: a test waits for an event, counts them, or holds a lock that the run cannot pass. */
#include "io/file/path.h"
#include "pipeline/batch/reporting.h"
#include "tests/support/batch.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGES "[{normalize: {method: max}}, write_nifti, {write_npy: {path: 'npy/{case}.npy'}}]"

enum { CASES = 200, CORRUPT_EVERY = 25, CORRUPT = CASES / CORRUPT_EVERY, KILLS = 20 };
/* A case has some nine timed steps, so the kills together cannot get through the batch. */
enum { MOST_STEPS = 8 * (CASES - CORRUPT) / KILLS };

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
    assert_string_equal(batch_results(project, "out"), batch_results(project, "clean"));
    assert_whole_or_absent(project, cases);
    batch_assert_truthful(project, "out");
}

typedef struct countdown {
    atomic_int left;
    atomic_bool is_running;
    bool stage_has_ended;
} countdown;

static ctpipe_status run_in_process(const char *project, const char *jobs,
                                    void (*progress)(void *user, const ctpipe_event *event),
                                    bool (*cancelled)(void *user), countdown *count) {
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_totals totals;
    ctpipe_error error;
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", "cpu", &error), &error);
    assert_ok(ctpipe_context_set(context, "jobs", jobs, &error), &error);
    assert_ok(ctpipe_pipeline_load(context, batch_path(project, "config.yaml"), &pipeline, &error),
              &error);
    ctpipe_context_on_progress(context, progress, count);
    ctpipe_context_on_cancel(context, cancelled, count);
    ctpipe_status status = ctpipe_pipeline_run(pipeline, &totals, &error);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    return status;
}

/* Only a case that is being worked on has timed steps. The other jobs are anywhere in theirs. */
static void die_after_steps(void *user, const ctpipe_event *event) {
    countdown *steps = user;
    if (event->kind == CTPIPE_EVENT_TIMING && event->name && --steps->left == 0)
        raise(SIGKILL);
}

static void run_until_killed(const char *project, int steps) {
    pid_t child = fork();
    if (child == 0)
        _exit(
            (int)run_in_process(project, "3", die_after_steps, NULL, &(countdown){.left = steps}));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void twenty_kills_end_as_one_clean_run(void **state) {
    const char *project = batch_project(CASES, STAGES);
    for (int i = 3; i < CASES; i += CORRUPT_EVERY)
        assert_int_equal(truncate(test_format("%s/scans/c%03d.nii.gz", project, i), 700), 0);
    batch_run(project, CASES - CORRUPT, 0, CORRUPT, "-o", "clean");

    uint64_t seed = 4;
    for (int kills = 0; kills < KILLS; kills++) {
        run_until_killed(project, 1 + (int)(test_random(&seed) % MOST_STEPS));
        assert_whole_or_absent(project, CASES);
        batch_assert_truthful(project, "out");
    }
    assert_int_equal(test_ctpipe(project, "run", "config.yaml", "--device", "cpu").status, 1);
    assert_same_as_clean(project, CASES);
}

/* As another run would. Closing the folder gives it up. */
static ct_folder hold_lock(const char *project, const char *name) {
    ct_folder folder;
    ctpipe_error error;
    bool granted;
    assert_ok(ct_folder_open(&folder, batch_path(project, "out"), &error), &error);
    assert_ok(ct_folder_lock(&folder, name, &granted, &error), &error);
    assert_true(granted);
    return folder;
}

static void a_signal_stops_a_run(void **state) {
    const char *project = batch_project(2, "[write_nifti]");
    ct_folder other_run = hold_lock(project, "c001");
    const int signals[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < CT_COUNT(signals); i++) {
        batch_child child = batch_start(project, NULL);
        assert_true(batch_await(&child, "] c000: "));
        kill(child.pid, signals[i]);
        test_process end = batch_finish(&child);
        assert_int_equal(end.status, 128 + signals[i]);
        assert_contains(end.err, "0 failed, 1 left to do");
        assert_contains(end.err, "the same command goes on from here");
        assert_string_equal(batch_files(project, "out"),
                            ".ctpipe/lock\nc000.nii.gz\nrecords/c000.json\n");
    }
    ct_folder_close(&other_run);
    batch_run(project, 1, 1, 0, NULL);
    batch_assert_truthful(project, "out");
}

static bool cancel_after_polls(void *user) {
    countdown *polls = user;
    return polls->is_running && --polls->left < 0;
}

static void count_from_the_read(void *user, const ctpipe_event *event) {
    countdown *polls = user;
    if (event->kind != CTPIPE_EVENT_TIMING)
        return;
    if (strcmp(event->message, "read") == 0)
        polls->is_running = true;
    polls->stage_has_ended |= strcmp(event->message, "stage 1, median") == 0;
}

/* A stage that looked for a cancel only now and then would end before the polls ran out. */
static void a_cancel_stops_a_long_stage_in_its_middle(void **state) {
    const char *project = batch_project(0, "[{median: {radius: 4}}, write_nifti]");
    batch_scan(project, "scans/slow.nii", 128, 96, 1);
    countdown polls = {.left = 10};
    assert_int_equal(run_in_process(project, "1", count_from_the_read, cancel_after_polls, &polls),
                     CTPIPE_ERROR_CANCELLED);
    assert_false(polls.stage_has_ended);
    assert_string_equal(batch_files(project, "out"), ".ctpipe/lock\n");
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
    ct_folder other_run = hold_lock(project, "c000");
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
    ctpipe_context *context;
    ctpipe_error error;
    assert_ok(ctpipe_context_new(&context, &error), &error);
    /* Waiting uses up any number of polls, and writing one case's report does not. */
    ct_folder other_run = hold_lock(project, CT_REPORT_LOCK);
    for (int is_held = 1; is_held >= 0; is_held--) {
        countdown polls = {.left = 20, .is_running = true};
        ctpipe_context_on_cancel(context, cancel_after_polls, &polls);
        assert_int_equal(ctpipe_report(context, batch_path(project, "out"), true, NULL, &error),
                         is_held ? CTPIPE_ERROR_CANCELLED : CTPIPE_OK);
        assert_int_equal(batch_has(project, "out/report.html"), !is_held);
        ct_folder_close(&other_run);
    }
    ctpipe_context_free(context);
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(twenty_kills_end_as_one_clean_run),
        cmocka_unit_test(a_signal_stops_a_run),
        cmocka_unit_test(a_cancel_stops_a_long_stage_in_its_middle),
        cmocka_unit_test(two_runs_at_once_do_each_case_once),
        cmocka_unit_test(a_busy_case_is_left_alone_and_retried_at_the_end),
        cmocka_unit_test(shards_split_the_cases_and_leave_the_report),
        cmocka_unit_test(a_report_waits_for_that_of_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
