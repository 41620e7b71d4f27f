/* How a batch uses its GPUs, against mock ones. The definitions here take the place of the
 * library's own when it is loaded; a mock runs its case's stages on the CPU. */
#include "core/volume/volume.h"
#include "pipeline/batch/estimate.h"
#include "pipeline/results/files/thumbnail.h"
#include "tests/support/batch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define STAGES "[max, write_npy]"
#define PLENTY (4096 * CT_MIB)

enum { CASES = 6, MOST_GPUS = 3 };
/* So that a scan of batch_project needs 4 MiB on a mock. */
enum { VOXEL_BYTES = 10 << 10 };

typedef enum fault { PASSING_ERROR, OUT_OF_MEMORY, STICKY_ERROR, FAULT_KINDS } fault;

typedef struct mock_gpu {
    size_t free_bytes, in_use, most_in_use;
    bool cannot_start, is_started, is_poisoned;
    int cases;
} mock_gpu;

static struct mock {
    mock_gpu gpus[MOST_GPUS];
    int count, calls, failing_call, streams, streams_made, loads, loads_before_start, device_loads;
    size_t load_bytes;
    double core_load_seconds;
    fault kind;
    bool cuda_pays, awaits_a_load;
    unsigned case_microseconds;
    ct_workload workload;
} mock;
static pthread_mutex_t mock_lock = PTHREAD_MUTEX_INITIALIZER;

struct ct_stream {
    ct_allocator allocator;
    mock_gpu *gpu;
};

#define LOCKED(statement)                                                                          \
    do {                                                                                           \
        pthread_mutex_lock(&mock_lock);                                                            \
        statement;                                                                                 \
        pthread_mutex_unlock(&mock_lock);                                                          \
    } while (0)
#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

static ctpipe_status device_call(mock_gpu *gpu, ctpipe_error *error) {
    pthread_mutex_lock(&mock_lock);
    bool fails = ++mock.calls == mock.failing_call;
    if (gpu && fails && mock.kind == STICKY_ERROR)
        gpu->is_poisoned = true;
    fails |= gpu && gpu->is_poisoned;
    pthread_mutex_unlock(&mock_lock);
    ctpipe_status status = mock.kind == OUT_OF_MEMORY ? CTPIPE_ERROR_MEMORY : CTPIPE_ERROR_DEVICE;
    return fails ? ct_fail(error, status, "mock fault") : CTPIPE_OK;
}

bool ct_device_likely(void) {
    return true;
}

bool ct_cuda_pays(const ct_workload *work) {
    mock.workload = *work;
    return mock.cuda_pays;
}

ctpipe_status ct_device_count(int *count, ctpipe_error *error) {
    for (int i = 0; mock.awaits_a_load && !mock.loads_before_start && i < 5000; i++) {
        usleep(1000);
        LOCKED(mock.loads_before_start = mock.loads);
    }
    *count = mock.count;
    return mock.count ? device_call(NULL, error) : ct_fail(error, CTPIPE_ERROR_DEVICE, "no driver");
}

ctpipe_status ct_device_start(int device, size_t *free_bytes, ctpipe_error *error) {
    mock_gpu *gpu = &mock.gpus[device];
    if (gpu->cannot_start)
        return ct_fail(error, CTPIPE_ERROR_DEVICE, "in exclusive use");
    gpu->is_started = true;
    *free_bytes = gpu->free_bytes;
    return device_call(gpu, error);
}

ctpipe_status ct_stream_new(int device, ct_stream **stream, ctpipe_error *error) {
    *stream = NULL;
    CT_TRY(device_call(&mock.gpus[device], error));
    *stream = ct_alloc(1, sizeof **stream, error);
    (*stream)->gpu = &mock.gpus[device];
    LOCKED(mock.streams++; mock.streams_made++);
    return CTPIPE_OK;
}

void ct_stream_free(ct_stream *stream) {
    LOCKED(mock.streams -= stream != NULL);
    ct_free(stream);
}

ctpipe_status ct_stream_bind(ct_stream *stream, ctpipe_error *error) {
    return device_call(stream->gpu, error);
}

ctpipe_status ct_stream_wait(ct_stream *stream, ctpipe_error *error) {
    return device_call(stream->gpu, error);
}

ct_allocator *ct_stream_allocator(ct_stream *stream) {
    return &stream->allocator;
}

ctpipe_status ct_case_open(ct_case *item, const ct_config *config, const ct_case_input *input,
                           int threads, ctpipe_error *error) {
    CT_TRY(REAL(ct_case_open)(item, config, input, threads, error));
    item->cost.cuda_device_bytes = (size_t)ct_voxel_count(&item->scans[0].scan.grid) * VOXEL_BYTES;
    item->cost.device_read_seconds = mock.core_load_seconds;
    item->cost.device_load_bytes = mock.load_bytes;
    return CTPIPE_OK;
}

/* It leaves the reading itself to ct_case_load. */
bool ct_case_load_on_device(ct_case *item, ct_exec *exec) {
    ctpipe_error ignored;
    LOCKED(mock.device_loads++);
    return device_call(exec->stream->gpu, &ignored) == CTPIPE_OK;
}

ctpipe_status ct_case_load(ct_case *item, ct_exec *exec) {
    LOCKED(mock.loads++);
    return REAL(ct_case_load)(item, exec);
}

ctpipe_status ct_case_run(ct_case *item, ct_exec *exec, const char *staging_folder) {
    ct_exec host = ct_exec_on_host(exec);
    if (!exec->stream)
        return REAL(ct_case_run)(item, exec, staging_folder);
    mock_gpu *gpu = exec->stream->gpu;
    CT_TRY(device_call(gpu, exec->error));
    LOCKED(gpu->cases++; gpu->in_use += item->cost.cuda_device_bytes;
           gpu->most_in_use = CT_MAX(gpu->most_in_use, gpu->in_use));
    usleep(mock.case_microseconds);
    ctpipe_status status = REAL(ct_case_run)(item, &host, staging_folder);
    LOCKED(gpu->in_use -= item->cost.cuda_device_bytes);
    return status;
}

/* It comes after the files are staged, so a fault here leaves them to be cleared away. */
ctpipe_status ct_case_thumbnail(ct_case *item, ct_exec *exec, const char **base64) {
    *base64 = NULL;
    return exec->stream ? device_call(exec->stream->gpu, exec->error) : CTPIPE_OK;
}

/* ---- Running against them ---- */

typedef struct outcome {
    ctpipe_status status;
    ctpipe_error error;
    ctpipe_totals totals;
    char warnings[4096];
} outcome;

static void note_warning(void *user, const ctpipe_event *event) {
    outcome *result = user;
    size_t used = strlen(result->warnings);
    if (event->kind == CTPIPE_EVENT_WARNING)
        snprintf(result->warnings + used, sizeof result->warnings - used, "%s: %s\n", event->code,
                 event->message);
}

static void install(int count, size_t free_bytes) {
    mock = (struct mock){.count = count, .cuda_pays = true};
    for (int i = 0; i < count; i++)
        mock.gpus[i].free_bytes = free_bytes;
}

static outcome run_on(const char *project, const char *device, const char *jobs) {
    outcome result = {0};
    ctpipe_error *error = &result.error;
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    assert_ok(ctpipe_context_new(&context, error), error);
    const char *options[][2] = {
        {"device", device}, {"jobs", jobs}, {"threads", "4"}, {"memory", "4G"}, {"shard", "0/1"}};
    for (size_t i = 0; i < CT_COUNT(options); i++)
        assert_ok(ctpipe_context_set(context, options[i][0], options[i][1], error), error);
    ctpipe_context_on_progress(context, note_warning, &result);
    assert_ok(ctpipe_pipeline_load(context, batch_path(project, "config.yaml"), &pipeline, error),
              error);
    result.status = ctpipe_pipeline_run(pipeline, &result.totals, error);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    assert_int_equal(mock.streams, 0);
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
    install(1, PLENTY);
    mock.cuda_pays = false;
    expect(run_on(project, "auto", "2"), 40, 0);
    assert_int_equal(mock.calls, 0);
    assert_true(mock.workload.cases == 40 && mock.workload.read_seconds > 0);
    mock.cuda_pays = true;
    expect(run_on(project, "auto", "2"), 0, 0);
    assert_true(mock.workload.cases == 0);
    assert_int_equal(mock.calls, 0);
}

static void the_device_starts_beside_the_first_read(void **state) {
    const char *devices[] = {"auto", "cuda"};
    for (size_t i = 0; i < CT_COUNT(devices); i++) {
        install(2, PLENTY);
        mock.awaits_a_load = true;
        expect(run_on(batch_project(CASES, STAGES), devices[i], "1"), CASES, 0);
        assert_int_equal(mock.loads_before_start, 1);
        assert_int_equal(mock.loads, CASES);
        assert_int_equal(mock.streams_made, 1);
        assert_false(mock.gpus[1].is_started);
    }
}

static void a_device_inflates_once_it_is_ready_and_if_it_has_room(void **state) {
    for (int has_room = 0; has_room < 2; has_room++) {
        install(1, 10 * CT_MIB);
        mock.awaits_a_load = true;
        mock.load_bytes = (has_room ? 8 : 10) * CT_MIB;
        expect(run_on(batch_project(CASES, STAGES), "auto", "1"), CASES, 0);
        assert_int_equal(mock.device_loads, has_room ? CASES - 1 : 0);
        assert_int_equal(mock.gpus[0].cases, CASES);
    }
}

/* Twice as many jobs as streams keep the device busy. Two cases may be read while it starts. */
static void a_busy_device_inflates_only_if_it_is_faster_than_a_core(void **state) {
    for (int is_faster = 0; is_faster < 2; is_faster++) {
        install(1, PLENTY);
        mock.load_bytes = CT_MIB;
        mock.core_load_seconds = is_faster ? 1000 : 0;
        mock.case_microseconds = 50000;
        expect(run_on(batch_project(32, STAGES), "auto", "8"), 32, 0);
        assert_int_equal(mock.device_loads >= 32 - 2, is_faster);
    }
}

static void every_usable_device_gets_cases(void **state) {
    install(3, PLENTY);
    mock.gpus[0].cannot_start = true;
    mock.case_microseconds = 20000;
    expect(run_on(batch_project(24, STAGES), "auto", "6"), 24, 0);
    assert_true(mock.gpus[1].cases > 0 && mock.gpus[2].cases > 0);
    assert_int_equal(mock.gpus[1].cases + mock.gpus[2].cases, 24);

    const char *project = batch_project(CASES, STAGES);
    install(3, PLENTY);
    expect(run_on(project, "cuda:2", "4"), CASES, 0);
    assert_false(mock.gpus[0].is_started || mock.gpus[1].is_started);
    assert_string_equal(batch_record(project, "c000").device, "cuda:2");
}

static void without_a_device_cuda_refuses_and_auto_says_so(void **state) {
    const char *project = batch_project(CASES, STAGES);
    const char *reasons[][2] = {
        {"cuda", "no driver"}, {"cuda", "in exclusive use"}, {"cuda:2", "2 devices are visible"}};
    for (int i = 0; i < 3; i++) {
        install(i, PLENTY);
        mock.gpus[0].cannot_start = true;
        outcome refused = run_on(project, reasons[i][0], "4");
        assert_int_equal(refused.status, CTPIPE_ERROR_USAGE);
        assert_contains(refused.error.message, reasons[i][1]);
        assert_false(batch_has(project, "out"));
    }
    install(0, 0);
    assert_string_equal(expect(run_on(project, "auto", "4"), CASES, 0).warnings,
                        "no_device: running on the CPU: no driver\n");
}

static void cases_are_admitted_by_device_memory(void **state) {
    const char *project = batch_project(CASES, STAGES);
    batch_scan(project, "scans/big.nii", 20, 5, 1);
    install(1, 10 * CT_MIB);
    mock.case_microseconds = 10000;
    expect(run_on(project, "cuda", "7"), CASES, 1);
    assert_contains(batch_record(project, "big").error, "of GPU memory, and 9 MiB can be used");
    assert_in_range(mock.gpus[0].most_in_use, 1, 9 * CT_MIB);
    expect(run_on(project, "auto", "7"), 1, 0);
    assert_string_equal(batch_record(project, "big").device, "cpu");

    install(2, 10 * CT_MIB);
    mock.gpus[1].free_bytes = PLENTY;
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
        assert_true(result.totals.failed == 0 && mock.kind != OUT_OF_MEMORY);
    else
        assert_true(result.status == CTPIPE_OK && result.totals.done >= CASES - 1);
    if (result.status != CTPIPE_OK)
        assert_contains(result.error.message, "mock fault");
    if (result.status != CTPIPE_ERROR_USAGE)
        assert_string_equal(batch_results(project, "out/.ctpipe"), "lock\n");
    install(1, PLENTY);
    expect(run_on(project, device, "2"), CASES - (int)result.totals.done, 0);
}

static void walk_faults(const char *device, int gpus, const char *jobs) {
    const char *project = batch_project(CASES, STAGES);
    expect(run_on(project, "cpu", "1"), CASES, 0);
    ct_record clean = batch_record(project, "c000");
    int walked = 0;
    for (fault kind = 0; kind < FAULT_KINDS; kind++) {
        bool was_reached = true;
        for (int position = 1; was_reached; position++, walked++) {
            assert_int_equal(rename(batch_path(project, "out"), test_folder()), 0);
            install(gpus, PLENTY);
            mock.kind = kind;
            mock.failing_call = position;
            mock.load_bytes = CT_MIB;
            outcome result = run_on(project, device, jobs);
            was_reached = mock.calls >= position;
            check_fault(project, device, result);
            batch_assert_truthful(project, "out");
            assert_string_equal(batch_record(project, "c000").outputs[0].facts.checksum.text,
                                clean.outputs[0].facts.checksum.text);
        }
    }
    assert_true(walked >= FAULT_KINDS * 2 * CASES);
}

static void auto_survives_a_fault_at_any_call(void **state) {
    walk_faults("auto", 2, "3");
}

static void cuda_can_be_resumed_after_a_fault_at_any_call(void **state) {
    walk_faults("cuda", 1, "3");
}

/* Calls: count, start and new, and then bind, run and thumbnail for each case. */
static outcome fail_in_second_case(const char *project, const char *device, fault kind) {
    install(1, PLENTY);
    mock.kind = kind;
    mock.failing_call = 9;
    return run_on(project, device, "1");
}

static void only_a_sticky_error_retires_the_device(void **state) {
    const char *project = batch_project(CASES, STAGES);
    expect(fail_in_second_case(project, "auto", STICKY_ERROR), CASES, 0);
    assert_int_equal(mock.gpus[0].cases, 2);
    ct_record redone = batch_record(project, "c001");
    assert_string_equal(redone.device, "cpu");
    assert_contains(redone.warnings[0].message, "cuda:0 failed and is no longer used: mock fault");

    expect(fail_in_second_case(batch_project(CASES, STAGES), "auto", PASSING_ERROR), CASES, 0);
    assert_int_equal(mock.gpus[0].cases, CASES);
    expect(fail_in_second_case(batch_project(CASES, STAGES), "cuda", PASSING_ERROR), CASES - 1, 1);

    project = batch_project(CASES, STAGES);
    outcome stopped = fail_in_second_case(project, "cuda", STICKY_ERROR);
    assert_int_equal(stopped.status, CTPIPE_ERROR_DEVICE);
    assert_contains(stopped.error.message, "c001 (run again to resume)");
    assert_string_equal(batch_results(project, "out"),
                        ".ctpipe/lock\nc000.npy\nrecords/c000.json\n");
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
