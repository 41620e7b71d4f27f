/* However a program loads the library, the library finds its helper. Each test loads a copy of its
 * own, since the loader would hand out one file only once. */
#include "tests/support/dicom_files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *series;

static const char *copy_of(const char *built, const char *folder, const char *name) {
    const char *path = test_write_text(test_format("%s/%s", folder, name), "");
    const char *from = test_format("%s/%s", getenv("CTPIPE_BUILD_DIR"), built);
    assert_int_equal(test_spawn(folder, (const char *[]){"cp", "-pL", from, path, NULL}).status, 0);
    return path;
}

static void *load(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_msg("%s", dlerror());
    return library;
}

#define CALL(library, function) (__extension__(__typeof__(function) *) dlsym(library, #function))

/* Gives the message, which is empty if the series was read. */
static const char *read_series(void *library) {
    ctpipe_context *context;
    ctpipe_error error = {0};
    assert_ok(CALL(library, ctpipe_context_new)(&context, &error), &error);
    bool same = false;
    char *text = NULL;
    CALL(library, ctpipe_compare)(context, series, series, 0, 0, &same, &text, &error);
    CALL(library, ctpipe_text_free)(text);
    CALL(library, ctpipe_context_free)(context);
    assert_true(same || *error.message);
    return same ? "" : test_format("%s", error.message);
}

static void through_a_link(void **state) {
    const char *folder = test_folder(), *link = test_format("%s/libctpipe.so.1", folder);
    copy_of("ctpipe-dicom", folder, "opt/lib/ctpipe/ctpipe-dicom");
    assert_int_equal(symlink(copy_of("libctpipe.so", folder, "opt/lib/libctpipe.so.1"), link), 0);
    assert_string_equal(read_series(load(link)), "");
}

static void after_a_change_of_folder(void **state) {
    const char *folder = test_folder();
    copy_of("ctpipe-dicom", folder, "lib/ctpipe/ctpipe-dicom");
    copy_of("libctpipe.so", folder, "lib/libctpipe.so.1");
    assert_int_equal(chdir(folder), 0);
    void *library = load("lib/libctpipe.so.1");
    assert_int_equal(chdir(series), 0);
    assert_string_equal(read_series(library), "");
}

static void beside_a_renamed_copy_as_in_a_wheel(void **state) {
    const char *folder = test_folder();
    void *library =
        load(copy_of("libctpipe.so", folder, "ctpipe.libs/libctpipe-1a2b3c4d.so.1.0.0"));
    assert_contains(read_series(library), "ctpipe.libs/ctpipe/ctpipe-dicom, which is missing");
    copy_of("ctpipe-dicom", folder, "ctpipe.libs/ctpipe-dicom");
    assert_string_equal(read_series(library), "");
}

/* The loader ends a program with 127 if one of its libraries is missing. */
static void a_helper_that_cannot_start_is_installed_again(void **state) {
    const char *folder = test_folder();
    void *library = load(copy_of("libctpipe.so", folder, "libctpipe.so.1"));
    const char *helper =
        test_write_text(test_format("%s/ctpipe-dicom", folder), "#!/bin/sh\nexit 127\n");
    assert_int_equal(chmod(helper, S_IRWXU), 0);
    assert_contains(read_series(library), "lacks GDCM's libraries: install ctpipe again");
    copy_of("ctpipe-dicom", folder, "ctpipe-dicom");
    assert_string_equal(read_series(library), "");
}

int main(void) {
    if (!CT_HAVE_DICOM)
        return TEST_SKIPPED;
    series = test_folder();
    test_dicom_write_series(series, "s", test_dicom_slice(0), 3);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_a_link),
        cmocka_unit_test(after_a_change_of_folder),
        cmocka_unit_test(beside_a_renamed_copy_as_in_a_wheel),
        cmocka_unit_test(a_helper_that_cannot_start_is_installed_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
