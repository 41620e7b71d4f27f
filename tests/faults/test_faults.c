/* Fails each allocation, and each call on a file, of one run in turn; fills the disk at each write;
 * and ends the process before each change to the disk. Nothing may crash, leak, go unreported or
 * leave a partial file, and the next run has to finish the job.
 *
 * By default the longest walks take every few positions. CTPIPE_TEST_SLOW=1 takes them all. */
#include "io/file/path.h"
#include "tests/faults/inject.h"
#include "tests/support/batch.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define INPUT "{image: scans, labels: 'labels/{case}.nii'}"
#define STAGES                                                                                     \
    "[stats, {combine: {with: 'labels/{case}.nii', op: add}}, {reorient: {to: LPS}}, "             \
    "{resample: {spacing: 1.5}}, {gaussian: {sigma: 1}}, {threshold: {min: 0}}, "                  \
    "{components: {keep: 1}}, {normalize: {method: zscore}}, write_nifti, "                        \
    "{write_npy: {volume: labels}}, {write_png: {overlay: labels}}]"

enum { MOST_POSITIONS = CT_ADDRESS_SANITIZER ? 60 : 160, MOST_FILES = 32 };

typedef struct snapshot {
    struct saved_file {
        const char *path, *bytes; /* below out/ */
        size_t size;
    } files[MOST_FILES];
    size_t count;
    const char *listing;
} snapshot;

/* The run finds c000 with the outputs of other stages, c001 broken since, and c002 up to date but
 * for its files' times. */
static const char *project, *config, *out;
static snapshot before, after;

static snapshot take_snapshot(void) {
    snapshot taken = {.listing = batch_files(project, "out")};
    for (const char *line = taken.listing; *line; line = strchr(line, '\n') + 1) {
        assert_true(taken.count < MOST_FILES);
        struct saved_file *file = &taken.files[taken.count++];
        file->path = test_format("%.*s", (int)strcspn(line, "\n"), line);
        file->bytes = test_read(batch_path(out, file->path), &file->size);
    }
    return taken;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    return remove(path);
}

static void go_back(void) {
    assert_int_equal(nftw(out, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    for (const struct saved_file *file = before.files; file < before.files + before.count; file++)
        test_write(batch_path(out, file->path), file->bytes, file->size);
}

typedef struct outcome {
    ctpipe_status status;
    ctpipe_error error;
    ctpipe_totals totals;
    int complaints; /* failures, and warnings that something was left undone */
} outcome;

static void note_event(void *user, const ctpipe_event *event) {
    outcome *result = user;
    if (event->kind == CTPIPE_EVENT_FAILED && !event->message[0])
        abort();
    result->complaints += event->kind == CTPIPE_EVENT_FAILED ||
                          (event->code && (strcmp(event->code, "not_recorded") == 0 ||
                                           strcmp(event->code, "unreadable_record") == 0));
}

static ctpipe_status run_in(ctpipe_context *context, const char *threads, outcome *result) {
    ctpipe_error *error = &result->error;
    CT_TRY(ctpipe_context_set(context, "device", "cpu", error));
    CT_TRY(ctpipe_context_set(context, "threads", threads, error));
    CT_TRY(ctpipe_context_set(context, "jobs", threads, error));
    CT_TRY(ctpipe_context_set(context, "memory", "1G", error));
    ctpipe_context_on_progress(context, note_event, result);
    ctpipe_pipeline *pipeline;
    CT_TRY(ctpipe_pipeline_load(context, config, &pipeline, error));
    ctpipe_status status = ctpipe_pipeline_run(pipeline, &result->totals, error);
    ctpipe_pipeline_free(pipeline);
    return status;
}

static outcome run(const char *threads) {
    outcome result = {0};
    ctpipe_context *context;
    result.status = ctpipe_context_new(&context, &result.error);
    if (result.status == CTPIPE_OK)
        result.status = run_in(context, threads, &result);
    ctpipe_context_free(context);
    return result;
}

static int set_up(void **state) {
    project = batch_project(2, "[]");
    config = batch_path(project, "config.yaml");
    out = batch_path(project, "out");
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 9, 9, 5);
    memset(labels.voxels, 1, 200);
    test_save(batch_path(project, "labels/c000.nii"), &labels);
    test_save(batch_path(project, "labels/c001.nii"), &labels);
    batch_config(project, INPUT, "[write_nifti, {write_npy: {path: 'old/{case}.npy'}}]");
    assert_int_equal(run("1").totals.done, 2);
    batch_config(project, INPUT, STAGES);
    batch_scan(project, "scans/c002.nii.gz", 9, 5, 3);
    test_save(batch_path(project, "labels/c002.nii"), &labels);
    batch_run(project, 1, 0, 0, "--shard", "2/3");
    before = take_snapshot();
    assert_int_equal(truncate(batch_path(project, "scans/c001.nii.gz"), 600), 0);
    outcome clean = run("1");
    assert_ok(clean.status, &clean.error);
    assert_true(clean.totals.done == 1 && clean.complaints == 1);
    after = take_snapshot();
    return 0;
}

static bool is_in(const snapshot *known, const struct saved_file *file) {
    for (const struct saved_file *one = known->files; one < known->files + known->count; one++)
        if (strcmp(one->path, file->path) == 0 && one->size == file->size &&
            memcmp(one->bytes, file->bytes, file->size) == 0)
            return true;
    return false;
}

static bool ends_with(const struct saved_file *file, const char *end) {
    return file->size > strlen(end) && strcmp(file->bytes + file->size - strlen(end), end) == 0;
}

static void assert_no_partial_file(void) {
    batch_assert_truthful(project, "out");
    snapshot now = take_snapshot();
    for (const struct saved_file *file = now.files; file < now.files + now.count; file++) {
        if (strcmp(file->path, "report.html") == 0)
            assert_true(ends_with(file, "</html>\n"));
        else if (strcmp(file->path, "summary.csv") == 0)
            assert_true(ends_with(file, "\n") && strstr(file->bytes, "\nc001,"));
        else if (file->path[0] != '.' && strncmp(file->path, "records/", 8) != 0 &&
                 !is_in(&before, file) && !is_in(&after, file))
            fail_msg("%s is neither the earlier file nor the new one", file->path);
    }
}

static void assert_next_run_finishes(void) {
    outcome result = run("1");
    assert_ok(result.status, &result.error);
    assert_int_equal(result.complaints, 1);
    assert_no_partial_file();
    assert_string_equal(batch_files(project, "out"), after.listing);
}

static void run_with_fault(fault_kind kind, long position, const char *threads) {
    fault_arm(kind, position);
    outcome result = run(threads);
    fault_tally tally = fault_disarm();
    if (tally.leaked_blocks || tally.leaked_mapped_bytes || tally.leaked_descriptors)
        fail_msg("%ld blocks, %ld mapped bytes and %ld descriptors leak when %s fails",
                 tally.leaked_blocks, tally.leaked_mapped_bytes, tally.leaked_descriptors,
                 tally.function);
    if (result.status != CTPIPE_OK) {
        assert_int_equal(result.error.status, result.status);
        assert_true(result.error.message[0] != 0);
        return;
    }
    assert_int_equal(result.totals.done + result.totals.skipped + result.totals.failed, 3);
    assert_in_range(result.totals.failed, 1, 3);
    if (result.totals.failed == 1)
        assert_int_equal(batch_record(project, "c000").status, CT_RECORD_OK);
    if (result.complaints == 1)
        assert_int_equal(batch_record(project, "c001").status, CT_RECORD_FAILED);
}

static void run_until_crash(long position) {
    pid_t child = fork();
    if (child == 0) {
        fault_arm(FAULT_CRASH, position);
        run("1");
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), FAULT_CRASH_STATUS);
}

static long current_position;

static void walk(fault_kind kind, const char *threads) {
    go_back();
    fault_arm(kind, 0);
    run(threads);
    long calls = fault_disarm().calls;
    assert_true(calls >= 10);
    long stride = getenv("CTPIPE_TEST_SLOW") ? 1 : 1 + calls / MOST_POSITIONS;
    print_message("%ld calls, in steps of %ld\n", calls, stride);
    for (current_position = 1; current_position <= calls; current_position += stride) {
        go_back();
        if (kind == FAULT_CRASH)
            run_until_crash(current_position);
        else
            run_with_fault(kind, current_position, threads);
        assert_no_partial_file();
        assert_next_run_finishes();
    }
    current_position = 0;
}

static int name_the_position(void **state) {
    fault_tally tally = fault_disarm();
    if (current_position > 0)
        print_error("at call %ld, %s\n", current_position, tally.function ? tally.function : "");
    return 0;
}

static void each_allocation(void **state) {
    walk(FAULT_ALLOCATION, "1");
}

static void each_allocation_with_threads(void **state) {
    walk(FAULT_ALLOCATION, "2");
}

static void each_allocation_for_json(void **state) {
    walk(FAULT_JSON_ALLOCATION, "1");
}

static void each_call_on_a_file(void **state) {
    walk(FAULT_FILE, "1");
}

static void a_full_disk_at_each_write(void **state) {
    walk(FAULT_DISK_FULL, "1");
}

static void a_crash_before_each_change(void **state) {
    walk(FAULT_CRASH, "1");
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(each_allocation, name_the_position),
        cmocka_unit_test_teardown(each_allocation_with_threads, name_the_position),
        cmocka_unit_test_teardown(each_call_on_a_file, name_the_position),
        cmocka_unit_test_teardown(a_full_disk_at_each_write, name_the_position),
        cmocka_unit_test_teardown(a_crash_before_each_change, name_the_position),
        cmocka_unit_test_teardown(each_allocation_for_json, name_the_position),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
