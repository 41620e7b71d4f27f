/* The memory that ctpipe_pipeline_apply takes, and how long its results live. */
#include "tests/support/support.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static ctpipe_error error;
static ctpipe_context *context;
static ctpipe_pipeline *pipeline;

static void begin(const char *stages, const char *memory) {
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "threads", "1", &error), &error);
    if (memory)
        assert_ok(ctpipe_context_set(context, "memory", memory, &error), &error);
    assert_ok(ctpipe_pipeline_parse(context, test_format("stages: %s", stages), &pipeline, &error),
              &error);
}

static void end(void) {
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
}

static ctpipe_status apply_once(const char *stages, const char *memory, const ctpipe_volume *scan) {
    ctpipe_result *result;
    begin(stages, memory);
    ctpipe_status status = ctpipe_pipeline_apply(pipeline, scan, NULL, &result, &error);
    assert_int_equal(result != NULL, status == CTPIPE_OK);
    ctpipe_result_free(result);
    end();
    return status;
}

/* The result is 160^3 floats, or 15.6 MiB. */
static void a_volume_that_needs_more_than_the_option_is_refused(void **state) {
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 16, 16, 16);
    const char *stages = "[{resample: {spacing: 0.1}}]";
    assert_int_equal(apply_once(stages, "12M", &scan), CTPIPE_ERROR_MEMORY);
    assert_contains(error.message, "of memory, and the option memory is 12 MiB");
    assert_ok(apply_once(stages, "64M", &scan), &error);
}

static void after_a_crop_only_what_is_left_has_to_fit(void **state) {
    const char *stages = "[{crop: {above: 500}}, {resample: {spacing: 0.1}}]";
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 16, 16, 16);
    ((int16_t *)scan.voxels)[0] = 1000;
    assert_ok(apply_once(stages, "12M", &scan), &error);
    ((int16_t *)scan.voxels)[16 * 16 * 16 - 1] = 1000;
    assert_int_equal(apply_once(stages, "12M", &scan), CTPIPE_ERROR_MEMORY);
    assert_contains(error.message, "resample: needs ");
}

static long pages_faulted(void) {
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_minflt;
}

/* Memory cannot grow without page faults, so this also shows that it stays flat. */
static void a_loop_takes_no_fresh_pages_while_the_last_result_is_alive(void **state) {
    if (CT_ADDRESS_SANITIZER)
        skip();                                                 /* which never reuses memory soon */
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0); /* so that every page counts */
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 128, 128, 32);
    begin("[{reorient: {to: LAS}}, {rescale: {scale: 0.5}}]", NULL);
    ctpipe_result *previous = NULL, *result;
    long start = 0;
    for (int call = 0; call < 1000; call++) {
        if (call == 3)
            start = pages_faulted();
        assert_ok(ctpipe_pipeline_apply(pipeline, &scan, NULL, &result, &error), &error);
        ctpipe_result_free(previous);
        previous = result;
    }
    size_t pages_of_one_result = ct_volume_bytes(&scan.grid, CTPIPE_FLOAT32) / getpagesize();
    assert_in_range(pages_faulted() - start, 0, pages_of_one_result);
    ctpipe_result_free(previous);
    end();
}

static void *free_result(void *result) {
    ctpipe_result_free(result);
    return NULL;
}

static void a_result_outlives_its_context_and_is_freed_on_another_thread(void **state) {
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 128, 128, 32);
    ((int16_t *)scan.voxels)[7] = 42;
    ctpipe_result *result;
    begin("[{rescale: {scale: 0.5}}]", NULL);
    assert_ok(ctpipe_pipeline_apply(pipeline, &scan, NULL, &result, &error), &error);
    end();
    assert_float_equal(((float *)ctpipe_result_volume(result, CTPIPE_IMAGE)->voxels)[7], 21, 0);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, free_result, result), 0);
    pthread_join(thread, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_volume_that_needs_more_than_the_option_is_refused),
        cmocka_unit_test(after_a_crop_only_what_is_left_has_to_fit),
        cmocka_unit_test(a_loop_takes_no_fresh_pages_while_the_last_result_is_alive),
        cmocka_unit_test(a_result_outlives_its_context_and_is_freed_on_another_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
