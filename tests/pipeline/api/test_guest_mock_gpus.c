/* The library in a process that has its own use for CUDA, on mock GPUs. */
#include "core/exec/shared_buffer.h"
#include "tests/mock_gpus/mock_gpus.h"
#include "tests/support/batch.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGES "[add_one, write_npy]"

static ctpipe_error error;

typedef struct user {
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_totals totals;
} user;

static user user_of(const char *project, const char *device) {
    user made = {.context = mock_context(device)};
    assert_ok(ctpipe_context_set(made.context, "jobs", "1", &error), &error);
    assert_ok(ctpipe_pipeline_load(made.context, batch_path(project, "config.yaml"), &made.pipeline,
                                   &error),
              &error);
    return made;
}

static void free_user(user *caller) {
    ctpipe_pipeline_free(caller->pipeline);
    ctpipe_context_free(caller->context);
}

static ctpipe_status run(user *caller) {
    return ctpipe_pipeline_run(caller->pipeline, &caller->totals, &error);
}

static ctpipe_status apply(user *caller) {
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 4, 3, 2);
    ((int16_t *)scan.voxels)[5] = -1000;
    ctpipe_result *result;
    CT_TRY(ctpipe_pipeline_apply(caller->pipeline, &scan, NULL, &result, &error));
    assert_int_equal(((int16_t *)ctpipe_result_volume(result, CTPIPE_IMAGE)->voxels)[5], -999);
    ctpipe_result_free(result);
    return CTPIPE_OK;
}

/* ---- The current device ---- */

static void the_current_device_stays_the_callers(void **state) {
    mock_install(3, MOCK_PLENTY);
    cudaSetDevice(2);
    user caller = user_of(batch_project(0, STAGES), "cuda:1");
    assert_ok(apply(&caller), &error);
    assert_int_equal(mock.gpus[1].cases, 1);
    assert_int_equal(mock_current_device(), 2);
    free_user(&caller);
}

static void the_current_device_is_put_back_whatever_fails(void **state) {
    ctpipe_status (*const calls[])(user *) = {apply, run};
    for (size_t i = 0; i < CT_COUNT(calls); i++) {
        bool was_reached = true;
        for (int position = 1; was_reached; position++) {
            mock_install(3, MOCK_PLENTY);
            mock.failing_call = position;
            cudaSetDevice(2);
            user caller = user_of(batch_project(1, STAGES), "cuda:1");
            ctpipe_status status = calls[i](&caller);
            assert_int_equal(mock_current_device(), 2);
            free_user(&caller);
            assert_int_equal(mock_current_device(), 2);
            mock_assert_clean();
            was_reached = mock.counted_calls >= position;
            assert_true(was_reached || (status == CTPIPE_OK && mock.gpus[1].cases == 1));
        }
    }
}

static void a_thread_without_a_device_is_left_without_one(void **state) {
    mock_install(2, MOCK_PLENTY);
    user caller = user_of(batch_project(1, STAGES), "cuda:1");
    assert_ok(apply(&caller), &error);
    assert_ok(run(&caller), &error);
    free_user(&caller);
    assert_int_equal(mock_current_device(), MOCK_NO_DEVICE);
    assert_false(mock.gpus[0].is_started);
}

/* ---- Devices that lack something ---- */

static void a_gpu_without_code_fails_no_case_and_moves_no_output(void **state) {
    const char *project = batch_project(2, STAGES);
    mock_install(1, MOCK_PLENTY);
    mock.gpus[0].lacks_code = true;
    user earlier = user_of(project, "cpu"), caller = user_of(project, "cuda");
    assert_ok(run(&earlier), &error);
    assert_ok(ctpipe_context_set(caller.context, "force", "true", &error), &error);
    ctpipe_status status = run(&caller);
    if (caller.totals.failed > 0 || !batch_has(project, "out/c000.npy"))
        fail_msg("%d of 2 cases failed, and the folder holds:\n%s", (int)caller.totals.failed,
                 batch_files(project, "out"));
    assert_int_equal(status, CTPIPE_ERROR_USAGE);
    free_user(&earlier);
    free_user(&caller);
}

static void a_gpu_without_code_is_found_out_at_its_start(void **state) {
    const char *project = batch_project(2, STAGES);
    mock_install(1, MOCK_PLENTY);
    mock.gpus[0].lacks_code = true;
    user automatic = user_of(project, "auto"), forced = user_of(project, "cuda");
    assert_ok(run(&automatic), &error);
    assert_int_equal(automatic.totals.done, 2);
    assert_string_equal(batch_record(project, "c000").device, "cpu");
    const char *files = batch_files(project, "out");

    assert_ok(ctpipe_context_set(forced.context, "force", "true", &error), &error);
    assert_int_equal(run(&forced), CTPIPE_ERROR_USAGE);
    assert_contains(error.message, "this build has no code that GPU 0 can run");
    assert_contains(error.message, "-DCMAKE_CUDA_ARCHITECTURES=86");
    assert_int_equal(forced.totals.failed, 0);
    assert_string_equal(batch_files(project, "out"), files);
    assert_int_equal(apply(&forced), CTPIPE_ERROR_DEVICE);
    assert_contains(error.message, "this build has no code that GPU 0 can run");
    assert_int_equal(mock.streams_made, 0);
    assert_contains(error.message, "or use the device cpu");
    user on_cpu = user_of(project, "cpu");
    assert_ok(apply(&on_cpu), &error);
    free_user(&on_cpu);
    free_user(&automatic);
    free_user(&forced);
}

static void a_gpu_without_memory_pools_works(void **state) {
    mock_install(1, MOCK_PLENTY);
    mock.gpus[0].lacks_pools = true;
    user caller = user_of(batch_project(2, STAGES), "cuda");
    assert_ok(apply(&caller), &error);
    assert_ok(run(&caller), &error);
    assert_int_equal(caller.totals.done, 2);
    assert_int_equal(mock.gpus[0].cases, 3);
    free_user(&caller);
    mock_assert_clean();
}

static void the_pool_of_the_process_keeps_its_release_threshold(void **state) {
    mock_install(1, MOCK_PLENTY);
    mock.gpus[0].shared_pool.release_threshold = 64 * CT_MIB;
    user caller = user_of(batch_project(1, STAGES), "cuda");
    assert_ok(apply(&caller), &error);
    assert_ok(run(&caller), &error);
    assert_int_equal(mock.gpus[0].shared_pool.release_threshold, 64 * CT_MIB);
    free_user(&caller);
}

static void contexts_share_one_pool_of_the_librarys_own(void **state) {
    mock_install(1, MOCK_PLENTY);
    const char *project = batch_project(0, STAGES);
    user first = user_of(project, "cuda"), second = user_of(project, "cuda");
    assert_ok(apply(&first), &error);
    assert_ok(apply(&second), &error);
    free_user(&first);
    assert_int_equal(mock.gpus[0].pools, 1);
    assert_ok(apply(&second), &error);
    free_user(&second);
    mock_assert_clean();
}

/* ---- Buffers that other code holds ---- */

enum { OUR_WORK = 1, THEIR_WORK = 2, THEIR_OTHER_WORK = 4 };

static ct_stream *stream_on(int device) {
    ct_stream *stream;
    assert_ok(ct_stream_new(device, &stream, &error), &error);
    return stream;
}

static ct_shared_buffer *buffer_on(ct_stream *stream) {
    ct_allocator *owner = ct_stream_allocator(stream);
    return ct_shared_buffer_new(owner, stream, owner->take(owner, 100, &error), &error);
}

static void streams_wait_for_each_other_and_the_host_does_not(void **state) {
    mock_install(2, MOCK_PLENTY);
    ct_stream *stream = stream_on(1);
    ct_device_leave();
    assert_int_equal(ct_stream_device(stream), 1);
    struct mock_queue *ours = ct_stream_handle(stream), producer = {1, 0}, consumer = {1, 0};
    mock_queue_work(&producer, THEIR_WORK);
    assert_ok(ct_stream_follow(stream, &producer, &error), &error);
    mock_queue_work(ours, OUR_WORK);
    assert_ok(ct_stream_precede(stream, &consumer, &error), &error);
    assert_int_equal(consumer.follows, THEIR_WORK | OUR_WORK);
    assert_int_equal(mock.gpus[1].finished, 0);
    assert_int_equal(mock_current_device(), MOCK_NO_DEVICE);
    ct_stream_free(stream);
    mock_assert_clean();
}

static void *release(void *buffer) {
    ct_shared_buffer_release(buffer);
    return mock_current_device() == MOCK_NO_DEVICE ? NULL : &mock;
}

static void an_exported_buffer_is_freed_only_after_all_work_on_it(void **state) {
    for (int variant = 0; variant < 8; variant++) {
        mock_install(2, MOCK_PLENTY);
        mock.has_old_driver = variant & 1;
        mock.gpus[1].lacks_pools = variant & 2;
        bool outlives_stream = variant & 4;
        ct_stream *stream = stream_on(1);
        ct_shared_buffer *buffer = buffer_on(stream);
        ct_device_leave();
        mock_queue_work(ct_stream_handle(stream), OUR_WORK);
        struct mock_queue consumer = {1, 0}, unannounced = {1, 0};
        assert_ok(ct_shared_buffer_export(buffer, true, &consumer, &error), &error);
        assert_int_equal(consumer.follows, OUR_WORK);
        mock_queue_work(&consumer, THEIR_WORK);
        mock_queue_work(&unannounced, THEIR_OTHER_WORK);
        if (outlives_stream)
            ct_stream_free(stream);

        pthread_t thread;
        void *changed_its_device;
        assert_int_equal(pthread_create(&thread, NULL, release, buffer), 0);
        pthread_join(thread, &changed_its_device);
        assert_null(changed_its_device);
        assert_int_equal(mock.gpus[1].last_free_follows, OUR_WORK | THEIR_WORK | THEIR_OTHER_WORK);
        if (variant == 0) /* the usual case holds no thread up */
            assert_int_equal(mock.gpus[1].finished, 0);
        if (!outlives_stream)
            ct_stream_free(stream);
        mock_assert_clean();
    }
}

/* ---- Forks ---- */

static bool is_refused(ctpipe_status status) {
    return status != CTPIPE_OK && strstr(error.message, "forked") && strstr(error.message, "spawn");
}

/* Returns 0, or which step went wrong. */
static int use_in_child(const char *project, user *inherited, ct_shared_buffer *buffer) {
    int calls = mock.calls;
    user fresh = user_of(project, "cuda"), automatic = user_of(project, "auto");
    if (!is_refused(apply(inherited)) || !is_refused(apply(&fresh)) || !is_refused(run(&fresh)))
        return 1;
    if (!is_refused(ct_shared_buffer_export(buffer, true, NULL, &error)))
        return 2;
    if (run(&automatic) != CTPIPE_OK || automatic.totals.done != 1)
        return 3;
    user on_cpu = user_of(project, "cpu");
    if (apply(&on_cpu) != CTPIPE_OK)
        return 5;
    free_user(inherited);
    ct_shared_buffer_release(buffer);
    return mock.calls == calls ? 0 : 4;
}

static void a_forked_child_is_told_why_it_has_no_cuda(void **state) {
    mock_install(1, MOCK_PLENTY);
    user parent = user_of(batch_project(0, STAGES), "cuda");
    assert_ok(apply(&parent), &error);
    ctpipe_error *told =
        mmap(NULL, sizeof *told, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(told != MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        mock.was_started_by_parent = true;
        if (apply(&parent) != CTPIPE_OK)
            *told = error;
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_contains(told->message, "forked");
    assert_contains(told->message, "spawn");
    munmap(told, sizeof *told);
    free_user(&parent);
}

static void a_forked_child_is_refused_and_never_calls_cuda(void **state) {
    mock_install(1, MOCK_PLENTY);
    const char *project = batch_project(1, STAGES);
    user parent = user_of(project, "cuda");
    assert_ok(apply(&parent), &error);
    ct_stream *stream = stream_on(0);
    ct_shared_buffer *buffer = buffer_on(stream);
    ct_device_leave();
    ct_stream_free(stream);
    pid_t child = fork();
    if (child == 0)
        _exit(use_in_child(project, &parent, buffer));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(apply(&parent), &error);
    ct_shared_buffer_release(buffer);
    free_user(&parent);
    mock_assert_clean();
}

static void a_fork_is_suggested_where_other_code_had_started_cuda(void **state) {
    mock_install(1, MOCK_PLENTY);
    mock.was_started_by_parent = true;
    user caller = user_of(batch_project(0, STAGES), "cuda");
    assert_true(is_refused(apply(&caller)));
    assert_contains(error.message, "or use the device cpu in it");
    free_user(&caller);
    caller = user_of(batch_project(0, STAGES), "cpu");
    assert_ok(apply(&caller), &error);
    free_user(&caller);
}

int main(void) {
    test_folders_in_memory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_current_device_stays_the_callers),
        cmocka_unit_test(the_current_device_is_put_back_whatever_fails),
        cmocka_unit_test(a_thread_without_a_device_is_left_without_one),
        cmocka_unit_test(a_gpu_without_code_fails_no_case_and_moves_no_output),
        cmocka_unit_test(a_gpu_without_code_is_found_out_at_its_start),
        cmocka_unit_test(a_gpu_without_memory_pools_works),
        cmocka_unit_test(the_pool_of_the_process_keeps_its_release_threshold),
        cmocka_unit_test(contexts_share_one_pool_of_the_librarys_own),
        cmocka_unit_test(streams_wait_for_each_other_and_the_host_does_not),
        cmocka_unit_test(an_exported_buffer_is_freed_only_after_all_work_on_it),
        cmocka_unit_test(a_forked_child_is_told_why_it_has_no_cuda),
        cmocka_unit_test(a_forked_child_is_refused_and_never_calls_cuda),
        cmocka_unit_test(a_fork_is_suggested_where_other_code_had_started_cuda),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
