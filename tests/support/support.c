/* Assertions, devices, files and processes. */
#include "tests/support/support.h"

#include "io/file/file.h"
#include "io/file/path.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static ct_arena arena;
static char root[64] = "/tmp/ctpipe-test-XXXXXX";
static pid_t root_owner;

void test_assert_ok(ctpipe_status status, const ctpipe_error *error, const char *file, int line) {
    if (status == CTPIPE_OK)
        return;
    print_error("failed with status %d: %s\n", status, error->message);
    _fail(file, line);
}

void test_assert_contains(const char *text, const char *part, const char *file, int line) {
    if (text && strstr(text, part))
        return;
    print_error("expected \"%s\" in:\n%s\n", part, text ? text : "(nothing)");
    _fail(file, line);
}

const char *test_device(void) {
    const char *device = getenv("CTPIPE_TEST_DEVICE");
    return device ? device : "cpu";
}

void test_devices(void) {
    ctpipe_error error;
    int count;
    if (strcmp(test_device(), "cuda") == 0 && ct_device_count(&count, &error) != CTPIPE_OK) {
        printf("skipped: %s\n", error.message);
        exit(TEST_SKIPPED);
    }
}

const char *test_data(const char *relative_path) {
    const char *folder = getenv("CTPIPE_TEST_DATA");
    const char *path = test_format("%s/%s", folder ? folder : "", relative_path);
    if (!folder || !test_exists(path)) {
        printf("skipped: CTPIPE_TEST_DATA names no folder with %s\n", relative_path);
        exit(TEST_SKIPPED);
    }
    return path;
}

void *test_memory(size_t bytes) {
    ctpipe_error error;
    void *block = ct_arena_alloc(&arena, bytes, 1, &error);
    if (!block)
        abort();
    return block;
}

const char *test_format(const char *format, ...) {
    ctpipe_error error;
    va_list arguments;
    va_start(arguments, format);
    const char *text = ct_arena_vprintf(&arena, &error, format, arguments);
    va_end(arguments);
    if (!text)
        abort();
    return text;
}

const char *test_keep_text(ct_text *text) {
    const char *kept = test_format("%s", text->data ? text->data : "");
    ct_text_free(text);
    return kept;
}

const char *test_warning_lines(const ct_warnings *warnings) {
    ct_text lines = {0};
    for (size_t i = 0; i < warnings->count; i++)
        ct_text_printf(&lines, "%s: %s\n", warnings->items[i].code, warnings->items[i].message);
    return test_keep_text(&lines);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    remove(path);
    return 0;
}

static void remove_root(void) {
    if (getpid() == root_owner)
        nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void test_folders_in_memory(void) {
    if (!root_owner && access("/dev/shm", W_OK) == 0)
        snprintf(root, sizeof root, "/dev/shm/ctpipe-test-XXXXXX");
}

const char *test_folder(void) {
    static int made;
    if (made++ == 0) {
        assert_non_null(mkdtemp(root));
        root_owner = getpid();
        atexit(remove_root);
    }
    const char *folder = test_format("%s/%d", root, made);
    assert_int_equal(mkdir(folder, 0777), 0);
    return folder;
}

const char *test_write(const char *path, const void *bytes, size_t size) {
    ctpipe_error error;
    assert_ok(ct_make_parents(path, &error), &error);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(size ? fwrite(bytes, 1, size, file) : 0, size);
    assert_int_equal(fclose(file), 0);
    return path;
}

const char *test_write_text(const char *path, const char *text) {
    return test_write(path, text, strlen(text));
}

const char *test_read(const char *path, size_t *size) {
    ctpipe_error error;
    char *bytes;
    size_t ignored;
    assert_ok(ct_file_slurp(&arena, path, SIZE_MAX, &bytes, size ? size : &ignored, &error),
              &error);
    return bytes;
}

bool test_exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

uint32_t test_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    uint64_t mixed = (*seed ^ *seed >> 29) * 0xbf58476d1ce4e5b9u;
    return (uint32_t)(mixed >> 32);
}

double test_uniform(uint64_t *seed, double low, double high) {
    return low + (high - low) * 0x1p-32 * test_random(seed);
}

test_process test_spawn(const char *folder, const char *const *arguments) {
    const char *logs = test_folder();
    const char *out = test_format("%s/out", logs), *err = test_format("%s/err", logs);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        dup2(open(out, O_WRONLY | O_CREAT | O_CLOEXEC, 0666), STDOUT_FILENO);
        dup2(open(err, O_WRONLY | O_CREAT | O_CLOEXEC, 0666), STDERR_FILENO);
        if (chdir(folder) == 0)
            execvp(arguments[0], (char *const *)arguments);
        _exit(127);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return (test_process){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                          test_read(out, NULL), test_read(err, NULL)};
}
