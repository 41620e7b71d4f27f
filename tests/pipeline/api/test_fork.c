/* Using the library in a child that was forked after the parent had used it, as PyTorch's data
 * loaders do. */
#include "tests/support/batch.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define STAGES "[{gaussian: {sigma: 1}}, {clip: {min: -500, max: 500}}, write_npy]"

enum { CASES = 2, FORKS_OF_EACH_KIND = 4, BUSY_THREADS = 2, SECONDS_UNTIL_HUNG = 60 };

/* Large enough to be shared out among threads, and to have buffers that are mapped and kept. */
static ctpipe_volume scan;

typedef struct user {
    ctpipe_context *context;
    ctpipe_pipeline *pipeline;
    ctpipe_result *result;
    ctpipe_error error;
    pthread_t thread;
} user;

/* Children and threads may not use cmocka's assertions, so these say whether they succeeded. */

static bool begin(user *self, const char *config, const char *threads) {
    *self = (user){0};
    return ctpipe_context_new(&self->context, &self->error) == CTPIPE_OK &&
           ctpipe_context_set(self->context, "threads", threads, &self->error) == CTPIPE_OK &&
           ctpipe_context_set(self->context, "device", "cpu", &self->error) == CTPIPE_OK &&
           ctpipe_context_set(self->context, "force", "true", &self->error) == CTPIPE_OK &&
           ctpipe_pipeline_load(self->context, config, &self->pipeline, &self->error) == CTPIPE_OK;
}

static bool apply(user *self) {
    ctpipe_result_free(self->result);
    return ctpipe_pipeline_apply(self->pipeline, &scan, NULL, &self->result, &self->error) ==
           CTPIPE_OK;
}

static bool applies_to_give(user *self, const float *expected) {
    return apply(self) && memcmp(ctpipe_result_volume(self->result, CTPIPE_IMAGE)->voxels, expected,
                                 ct_volume_bytes(&scan.grid, CTPIPE_FLOAT32)) == 0;
}

static bool runs(user *self) {
    ctpipe_totals totals;
    return ctpipe_pipeline_run(self->pipeline, &totals, &self->error) == CTPIPE_OK &&
           totals.done == CASES;
}

static bool end(user *self) {
    ctpipe_result_free(self->result);
    ctpipe_pipeline_free(self->pipeline);
    ctpipe_context_free(self->context);
    return true;
}

/* ---- Other threads, busy in contexts of their own ---- */

static atomic_bool stops, pauses;
static atomic_int busy_calls, busy_failures;
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;

static bool wait_at_gate(void *unused) {
    if (pauses) {
        pthread_mutex_lock(&gate);
        pthread_mutex_unlock(&gate);
    }
    return false;
}

static void *keep_busy(void *self) {
    for (; !stops; busy_calls++)
        busy_failures += !(busy_calls % 8 == 7 ? runs(self) : apply(self));
    return NULL;
}

static int threads_awake(void) {
    int awake = 0;
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    for (const struct dirent *task; (task = readdir(tasks));) {
        char path[300], line[256] = "";
        (void)snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        awake += file && fgets(line, sizeof line, file) && !strstr(line, ") S ");
        if (file)
            (void)fclose(file);
    }
    closedir(tasks);
    return awake;
}

/* AddressSanitizer's allocator, unlike the C library's, may be left locked by a fork. So under it
 * the other threads are stopped in the middle of their calls, and have to be asleep. */
static pid_t fork_beside_busy_threads(void) {
    if (!CT_ADDRESS_SANITIZER)
        return fork();
    pthread_mutex_lock(&gate);
    pauses = true;
    for (int quiet_looks = 0; quiet_looks < 3; usleep(1000))
        quiet_looks = threads_awake() == 1 ? quiet_looks + 1 : 0;
    pid_t child = fork();
    pauses = false;
    pthread_mutex_unlock(&gate);
    return child;
}

/* ---- Children ---- */

typedef enum child_kind { ONLY_FREES, APPLIES, RUNS, STARTS_AFRESH, FORKS_AGAIN, KINDS } child_kind;

static const char *const deeds[KINDS] = {"only frees", "applies", "runs a batch", "starts afresh",
                                         "forks again"};

typedef struct family {
    const char *config, *threads;
    const float *expected;
    user parent, busy[BUSY_THREADS];
} family;

/* NULL if the child succeeded. */
static const char *fault_of(pid_t child) {
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return "was not started";
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGALRM ? "hung" : "crashed";
    return status == 0 ? NULL : "failed";
}

static void be_child(family *all, child_kind kind) {
    (void)signal(SIGSEGV, SIG_DFL); /* cmocka would go on to the next test */
    alarm(SECONDS_UNTIL_HUNG);
    user *inherited = &all->parent, fresh;
    bool is_well = true;
    if (kind == APPLIES || kind == FORKS_AGAIN)
        is_well = applies_to_give(inherited, all->expected);
    if (kind == RUNS)
        is_well = runs(inherited);
    if (kind == STARTS_AFRESH)
        is_well = begin(&fresh, all->config, all->threads) &&
                  applies_to_give(&fresh, all->expected) && end(&fresh);
    if (kind == FORKS_AGAIN) {
        pid_t grandchild = fork_beside_busy_threads();
        alarm(SECONDS_UNTIL_HUNG); /* a fork does not pass it on */
        is_well &=
            grandchild == 0 ? applies_to_give(inherited, all->expected) : !fault_of(grandchild);
    }
    _exit(is_well && end(inherited) ? 0 : 1);
}

static const char *new_config(void) {
    return batch_path(batch_project(CASES, STAGES), "config.yaml");
}

static void fork_with(const char *threads, int busy_count, child_kind from, child_kind to) {
    family all = {.config = new_config(), .threads = threads};
    user first;
    assert_true(begin(&first, all.config, "1") && apply(&first));
    all.expected = ctpipe_result_volume(first.result, CTPIPE_IMAGE)->voxels;
    assert_true(begin(&all.parent, all.config, threads) && apply(&all.parent));
    stops = false;
    for (user *busy = all.busy; busy < all.busy + busy_count; busy++) {
        assert_true(begin(busy, new_config(), threads));
        ctpipe_context_on_cancel(busy->context, wait_at_gate, NULL);
        assert_int_equal(pthread_create(&busy->thread, NULL, keep_busy, busy), 0);
    }

    const char *fault = NULL;
    child_kind kind = from;
    for (int i = 0, kinds = (int)(to - from) + 1; i < FORKS_OF_EACH_KIND * kinds && !fault; i++) {
        kind = (child_kind)(from + i % kinds);
        pid_t child = fork_beside_busy_threads();
        if (child == 0)
            be_child(&all, kind);
        fault = fault_of(child);
    }

    stops = true;
    for (user *busy = all.busy; busy < all.busy + busy_count; busy++) {
        pthread_join(busy->thread, NULL);
        end(busy);
    }
    if (fault)
        fail_msg("with %s threads, a child that %s %s", threads, deeds[kind], fault);
    assert_int_equal(busy_failures, 0);
    assert_true(applies_to_give(&all.parent, all.expected));
    end(&all.parent);
    end(&first);
}

static const char *const thread_counts[] = {"2", "8", "16"};

static void a_child_applies_the_pipeline_of_its_parent(void **state) {
    for (size_t i = 0; i < CT_COUNT(thread_counts); i++)
        fork_with(thread_counts[i], 0, APPLIES, APPLIES);
}

static void a_child_frees_what_it_inherited(void **state) {
    for (size_t i = 0; i < CT_COUNT(thread_counts); i++)
        fork_with(thread_counts[i], 0, ONLY_FREES, ONLY_FREES);
}

static void other_children_of_an_idle_parent(void **state) {
    for (size_t i = 0; i < CT_COUNT(thread_counts); i++)
        fork_with(thread_counts[i], 0, RUNS, FORKS_AGAIN);
}

static void children_of_a_parent_that_is_busy_in_other_contexts(void **state) {
    for (size_t i = 0; i < CT_COUNT(thread_counts); i++)
        fork_with(thread_counts[i], BUSY_THREADS, ONLY_FREES, FORKS_AGAIN);
    assert_true(busy_calls > 0);
}

int main(void) {
    test_folders_in_memory();
    scan = test_volume(CTPIPE_INT16, 96, 96, 64);
    uint64_t seed = 1;
    for (int64_t i = 0; i < ct_voxel_count(&scan.grid); i++)
        ((int16_t *)scan.voxels)[i] = (int16_t)test_uniform(&seed, -1000, 1000);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_applies_the_pipeline_of_its_parent),
        cmocka_unit_test(a_child_frees_what_it_inherited),
        cmocka_unit_test(other_children_of_an_idle_parent),
        cmocka_unit_test(children_of_a_parent_that_is_busy_in_other_contexts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
