/* The kernel tells of a failed writeback once, so the thread that syncs early must pass it on. */
#include "io/file/file.h"
#include "tests/support/support.h"

#include <errno.h>
#include <semaphore.h>
#include <string.h>

enum { FILE_BYTES = 5 << 20 };

static sem_t synced;
static int sync_failure;

int __wrap_fdatasync(int file) {
    sem_post(&synced);
    errno = sync_failure;
    return sync_failure ? -1 : 0;
}

static ctpipe_status write_file(const char *path, int failure, ctpipe_error *error) {
    static const char zeros[FILE_BYTES];
    sem_init(&synced, 0, 0);
    sync_failure = failure;
    ct_outfile *file;
    assert_ok(ct_outfile_create(path, "shown.nii", &file, error), error);
    ct_outfile_sync_early(file);
    assert_ok(ct_outfile_append(file, zeros, sizeof zeros, error), error);
    sem_wait(&synced);
    return ct_outfile_finish(file, CTPIPE_OK, NULL, error);
}

static void a_failed_sync_fails_the_file(void **state) {
    const char *path = test_format("%s/staged", test_folder());
    ctpipe_error error = {0};
    assert_int_equal(write_file(path, EIO, &error), CTPIPE_ERROR_OUTPUT);
    assert_contains(error.message, "shown.nii");
    assert_contains(error.message, strerror(EIO));
    assert_false(test_exists(path));
}

static void a_file_system_that_cannot_sync_does_not(void **state) {
    const char *path = test_format("%s/staged", test_folder());
    ctpipe_error error = {0};
    assert_ok(write_file(path, EINVAL, &error), &error);
    size_t size = 0;
    test_read(path, &size);
    assert_int_equal(size, FILE_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_sync_fails_the_file),
        cmocka_unit_test(a_file_system_that_cannot_sync_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
