/* How a batch uses its GPUs, against mock ones. */
#include "core/base/system.h"
#include "tests/mock_gpus/mock_gpus.h"
#include "tests/support/batch.h"

#include <string.h>
#include <unistd.h>

#define STAGES "[add_one, write_npy]"

enum { CASES = 4 };

static atomic_int reads, reads_before_start, seconds_passed;

/* The batch times how fast a GPU inflates. Here the clock moves only when a test moves it. */
double ct_seconds(void) {
    return seconds_passed;
}

static void take_a_second(void) {
    seconds_passed++;
}

static void await_a_read(void) {
    for (int i = 0; reads == 0 && i < 5000; i++)
        usleep(1000);
    reads_before_start = reads;
}

/* ---- Running ---- */

typedef struct outcome {
    ctpipe_status status;
    ctpipe_error error;
    ctpipe_totals totals;
    char warnings[4096];
} outcome;

static void note_event(void *user, const ctpipe_event *event) {
    outcome *result = user;
    size_t used = strlen(result->warnings);
    if (event->kind == CTPIPE_EVENT_WARNING && strstr(event->code, "device"))
        snprintf(result->warnings + used, sizeof result->warnings - used, "%s: %s\n", event->code,
                 event->message);
    if (event->kind == CTPIPE_EVENT_TIMING && strncmp(event->message, "read", 4) == 0)
        reads++;
}

static outcome run_on(const char *project, const char *device, const char *jobs) {
    outcome result = {0};
    ctpipe_error *error = &result.error;
    ctpipe_context *context = mock_context(device);
    ctpipe_pipeline *pipeline;
    reads = 0;
    const char *options[][2] = {
        {"jobs", jobs}, {"threads", "4"}, {"memory", "4G"}, {"shard", "0/1"}};
    for (size_t i = 0; i < CT_COUNT(options); i++)
        assert_ok(ctpipe_context_set(context, options[i][0], options[i][1], error), error);
    ctpipe_context_on_progress(context, note_event, &result);
    assert_ok(ctpipe_pipeline_load(context, batch_path(project, "config.yaml"), &pipeline, error),
              error);
    result.status = ctpipe_pipeline_run(pipeline, &result.totals, error);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    mock_assert_clean();
    return result;
}

static outcome expect(outcome result, int done, int failed) {
    assert_ok(result.status, &result.error);
    assert_int_equal(result.totals.done, done);
    assert_int_equal(result.totals.failed, failed);
    return result;
}

/* ---- Tests ---- */

static void auto_decides_from_headers_before_any_call(void **state) {
    const char *project = batch_project(40, STAGES);
    mock_install(1, MOCK_PLENTY);
    mock.stage_core_seconds = 0;
    expect(run_on(project, "auto", "2"), 40, 0);
    assert_int_equal(mock.calls, 0);
    /* Cases that are done already do not count, however long they would take. */
    mock.stage_core_seconds = 100;
    expect(run_on(project, "auto", "2"), 0, 0);
    assert_int_equal(mock.calls, 0);
    expect(run_on(batch_project(CASES, STAGES), "auto", "2"), CASES, 0);
    assert_int_equal(mock.gpus[0].cases, CASES);
}

static void the_device_starts_beside_the_first_read(void **state) {
    const char *devices[] = {"auto", "cuda"};
    for (size_t i = 0; i < CT_COUNT(devices); i++) {
        mock_install(2, MOCK_PLENTY);
        mock.before_start = await_a_read;
        expect(run_on(batch_project(CASES, STAGES), devices[i], "1"), CASES, 0);
        assert_int_equal(reads_before_start, 1);
        assert_int_equal(reads, CASES);
        assert_int_equal(mock.streams_made, 1);
        assert_false(mock.gpus[1].is_started);
    }
}

/* Inflating takes several times a scan's 2 MiB, which is more than the stages do. */
static void a_device_inflates_once_it_is_ready_and_if_it_has_room(void **state) {
    for (int has_room = 0; has_room < 2; has_room++) {
        const char *project = batch_project(0, "[add_one]");
        for (int i = 0; i < 3; i++)
            batch_scan(project, test_format("scans/%d.nii.gz", i), 128, 64, 1);
        mock_install(1, (has_room ? 20 : 12) * CT_MIB);
        mock.before_start = await_a_read;
        expect(run_on(project, "auto", "1"), 3, 0);
        assert_int_equal(mock.inflated, has_room ? 2 : 0);
        assert_int_equal(mock.gpus[0].cases, 3);
    }
}

/* Twice as many jobs as streams keep the device busy. Two cases may be read while it starts. */
static void a_busy_device_inflates_only_if_it_is_faster_than_a_core(void **state) {
    for (int is_faster = 0; is_faster < 2; is_faster++) {
        mock_install(1, MOCK_PLENTY);
        mock.on_inflate = is_faster ? NULL : take_a_second;
        mock.stage_microseconds = 50000;
        expect(run_on(batch_project(32, STAGES), "auto", "8"), 32, 0);
        assert_int_equal(mock.inflated >= 32 - 2, is_faster);
    }
}

static void every_usable_device_gets_cases(void **state) {
    mock_install(3, MOCK_PLENTY);
    mock.gpus[0].cannot_start = true;
    mock.stage_microseconds = 20000;
    expect(run_on(batch_project(24, STAGES), "auto", "6"), 24, 0);
    assert_true(mock.gpus[1].cases > 0 && mock.gpus[2].cases > 0);
    assert_int_equal(mock.gpus[1].cases + mock.gpus[2].cases, 24);

    const char *project = batch_project(CASES, STAGES);
    mock_install(3, MOCK_PLENTY);
    expect(run_on(project, "cuda:2", "4"), CASES, 0);
    assert_false(mock.gpus[0].is_started || mock.gpus[1].is_started);
    assert_string_equal(batch_record(project, "c000").device, "cuda:2");
}

static void without_a_device_cuda_refuses_and_auto_says_so(void **state) {
    const char *project = batch_project(CASES, STAGES);
    const char *reasons[][2] = {{"cuda", "no NVIDIA driver"},
                                {"cuda", "in exclusive use"},
                                {"cuda:2", "2 devices are visible"}};
    for (int i = 0; i < 3; i++) {
        mock_install(i, MOCK_PLENTY);
        mock.gpus[0].cannot_start = true;
        outcome refused = run_on(project, reasons[i][0], "4");
        assert_int_equal(refused.status, CTPIPE_ERROR_USAGE);
        assert_contains(refused.error.message, reasons[i][1]);
        assert_false(batch_has(project, "out"));
    }
    mock_install(0, 0);
    assert_string_equal(expect(run_on(project, "auto", "4"), CASES, 0).warnings,
                        "no_device: running on the CPU: no NVIDIA driver is installed\n");
}

static void cases_are_admitted_by_device_memory(void **state) {
    const char *project = batch_project(CASES, STAGES);
    batch_scan(project, "scans/big.nii", 20, 5, 1);
    mock_install(1, 20 * CT_MIB);
    mock.stage_bytes_per_voxel = 10 << 10; /* 4 MiB for each of the small scans */
    mock.stage_microseconds = 10000;
    expect(run_on(project, "cuda", "7"), CASES, 1);
    assert_contains(batch_record(project, "big").error, "of GPU memory, and 18 MiB can be used");
    assert_contains(batch_record(project, "big").error, "try --device auto or cpu");
    assert_in_range(mock.gpus[0].most_in_use, 1, 2 * 4 * CT_MIB + CT_MIB);
    expect(run_on(project, "auto", "7"), 1, 0);
    assert_string_equal(batch_record(project, "big").device, "cpu");
    assert_int_equal(unlink(batch_path(project, "out/big.npy")), 0);
    expect(run_on(project, "cpu", "7"), 1, 0);
    batch_assert_truthful(project, "out");

    mock_install(2, 20 * CT_MIB);
    mock.stage_bytes_per_voxel = 10 << 10;
    mock.gpus[1].free_bytes = MOCK_PLENTY;
    assert_int_equal(unlink(batch_path(project, "out/big.npy")), 0);
    expect(run_on(project, "auto", "7"), 1, 0);
    assert_string_equal(batch_record(project, "big").device, "cuda:1");
}

static void check_fault(const char *project, const char *device, outcome result) {
    if (strcmp(device, "auto") == 0)
        expect(result, CASES, 0);
    else if (result.status == CTPIPE_ERROR_USAGE)
        assert_false(batch_has(project, "out"));
    else if (result.status == CTPIPE_ERROR_DEVICE)
        assert_true(result.totals.failed == 0 && mock.fault != MOCK_OUT_OF_MEMORY);
    else
        assert_true(result.status == CTPIPE_OK && result.totals.done >= CASES - 1);
    if (result.status != CTPIPE_OK)
        assert_contains(result.error.message, "mock fault");
    if (result.status != CTPIPE_ERROR_USAGE)
        assert_string_equal(batch_results(project, "out/.ctpipe"), "lock\n");
    mock_install(1, MOCK_PLENTY);
    expect(run_on(project, device, "2"), CASES - (int)result.totals.done, 0);
}

static void walk_faults(const char *device, int gpus, const char *jobs) {
    const char *project = batch_project(CASES, STAGES);
    expect(run_on(project, "cpu", "1"), CASES, 0);
    ct_record clean = batch_record(project, "c000");
    int walked = 0;
    for (mock_fault kind = 0; kind < MOCK_FAULT_KINDS; kind++) {
        bool was_reached = true;
        for (int position = 1; was_reached; position++, walked++) {
            assert_int_equal(rename(batch_path(project, "out"), test_folder()), 0);
            mock_install(gpus, MOCK_PLENTY);
            mock.fault = kind;
            mock.failing_call = position;
            outcome result = run_on(project, device, jobs);
            was_reached = mock.counted_calls >= position;
            check_fault(project, device, result);
            batch_assert_truthful(project, "out");
            assert_string_equal(batch_record(project, "c000").outputs[0].facts.checksum.text,
                                clean.outputs[0].facts.checksum.text);
        }
    }
    assert_true(walked >= MOCK_FAULT_KINDS * 2 * CASES);
}

static void auto_survives_a_fault_at_any_call(void **state) {
    walk_faults("auto", 2, "3");
}

static void cuda_can_be_resumed_after_a_fault_at_any_call(void **state) {
    walk_faults("cuda", 1, "3");
}

/* A thumbnail is three pictures. It comes after the files are staged, so a fault there leaves them
 * to be cleared away. */
static outcome fail_in_second_case(const char *project, const char *device, mock_fault kind) {
    mock_install(1, MOCK_PLENTY);
    mock.fault = kind;
    mock.only_pictures_count = true;
    mock.failing_call = 4;
    return run_on(project, device, "1");
}

static void only_a_sticky_error_retires_the_device(void **state) {
    const char *project = batch_project(CASES, STAGES);
    expect(fail_in_second_case(project, "auto", MOCK_STICKY_ERROR), CASES, 0);
    assert_int_equal(mock.gpus[0].cases, 2);
    ct_record redone = batch_record(project, "c001");
    assert_string_equal(redone.device, "cpu");
    assert_contains(redone.warnings[redone.warning_count - 1].message,
                    "cuda:0 failed and is no longer used: CUDA cannot");

    expect(fail_in_second_case(batch_project(CASES, STAGES), "auto", MOCK_PASSING_ERROR), CASES, 0);
    assert_int_equal(mock.gpus[0].cases, CASES);
    expect(fail_in_second_case(batch_project(CASES, STAGES), "cuda", MOCK_PASSING_ERROR), CASES - 1,
           1);

    project = batch_project(CASES, STAGES);
    outcome stopped = fail_in_second_case(project, "cuda", MOCK_STICKY_ERROR);
    assert_int_equal(stopped.status, CTPIPE_ERROR_DEVICE);
    assert_contains(stopped.error.message, "c001 (run again to resume)");
    assert_string_equal(batch_results(project, "out"),
                        ".ctpipe/lock\nc000.npy\nrecords/c000.json\n");
    mock_install(1, MOCK_PLENTY);
    expect(run_on(project, "cuda", "1"), CASES - 1, 0);
    batch_assert_truthful(project, "out");
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_decides_from_headers_before_any_call),
        cmocka_unit_test(the_device_starts_beside_the_first_read),
        cmocka_unit_test(a_device_inflates_once_it_is_ready_and_if_it_has_room),
        cmocka_unit_test(a_busy_device_inflates_only_if_it_is_faster_than_a_core),
        cmocka_unit_test(every_usable_device_gets_cases),
        cmocka_unit_test(without_a_device_cuda_refuses_and_auto_says_so),
        cmocka_unit_test(cases_are_admitted_by_device_memory),
        cmocka_unit_test(auto_survives_a_fault_at_any_call),
        cmocka_unit_test(cuda_can_be_resumed_after_a_fault_at_any_call),
        cmocka_unit_test(only_a_sticky_error_retires_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
