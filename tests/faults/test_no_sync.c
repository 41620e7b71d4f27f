/* Some file systems answer every fsync with EINVAL. Whatever writes a file takes that alike. */
#include "tests/support/batch.h"

#include <errno.h>

static int sync_failure;

int __wrap_fsync(int file) {
    errno = sync_failure;
    return sync_failure ? -1 : 0;
}

typedef struct outcome {
    ctpipe_totals cases;
    ctpipe_status run, phantom;
    ctpipe_error run_error;
} outcome;

static outcome write_everything(const char *project, int failure) {
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_error error;
    outcome result;
    assert_ok(ctpipe_context_new(&context, &error), &error);
    assert_ok(ctpipe_context_set(context, "device", "cpu", &error), &error);
    assert_ok(ctpipe_pipeline_load(context, batch_path(project, "config.yaml"), &pipeline, &error),
              &error);
    sync_failure = failure;
    result.run = ctpipe_pipeline_run(pipeline, &result.cases, &result.run_error);
    result.phantom = ctpipe_write_phantom(context, (int64_t[]){16, 16, 16},
                                          batch_path(project, "phantom.nii"), NULL, &error);
    ctpipe_pipeline_free(pipeline);
    ctpipe_context_free(context);
    return result;
}

static void being_unable_to_sync_fails_nothing_and_a_lost_write_everything(void **state) {
    const char *project = batch_project(1, "[write_nifti]");
    outcome lost = write_everything(project, EIO);
    assert_true(lost.cases.failed == 1 && lost.run != CTPIPE_OK && lost.phantom != CTPIPE_OK);
    outcome unable = write_everything(project, EINVAL);
    assert_int_equal(unable.cases.done, 1);
    assert_ok(unable.run, &unable.run_error);
    assert_int_equal(unable.phantom, CTPIPE_OK);
    assert_contains(test_read(batch_path(project, "out/summary.csv"), NULL), "\nc000,ok,");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(being_unable_to_sync_fails_nothing_and_a_lost_write_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
