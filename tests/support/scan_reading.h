/* Reading a file in a test, and checking what came of it. */
#ifndef CT_TESTS_SUPPORT_SCAN_READING_H
#define CT_TESTS_SUPPORT_SCAN_READING_H

#include "io/formats/scan.h"
#include "tests/support/support.h"

/* What came of opening and reading a file, on guarded memory and at every vector width. */
typedef struct test_scan {
    ctpipe_error error;
    bool opened;
    bool by_device; /* the test device is a GPU, and it read the file too */
    ct_scan scan;   /* of what it points to, only the extensions are kept */
    ctpipe_volume volume;
    const char *warnings; /* lines of "code: message" */
} test_scan;

/* `settings` may be NULL. A name that ends in .npy is opened as an array. */
test_scan test_scan_try(const char *path, const ct_read_settings *settings);
/* The same, and it must succeed. */
test_scan test_scan_read(const char *path, const ct_read_settings *settings);
/* Asserts an input error that names the file and has `cause` in it. */
test_scan test_scan_refused(const char *path, const ct_read_settings *settings, const char *cause);
void test_assert_values(const ctpipe_volume *volume, ctpipe_type type, const double *values);
void test_assert_affine(const ctpipe_grid *grid, const double affine[12], double tolerance);

#endif
