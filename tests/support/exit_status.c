/* A cmocka program exits with its number of failures, so CTest would count a skip() as a pass.
 * The linker puts these functions around main and cmocka's own (see tests/CMakeLists.txt). With
 * them a program fails if any test failed, and is otherwise skipped if any test was skipped. */
#include "tests/support/support.h"

static bool has_skipped;

int __real_main(int argc, char **argv);
void __real__skip(const char *file, int line);
int __real__cmocka_run_group_tests(const char *name, const struct CMUnitTest *tests, size_t count,
                                   CMFixtureFunction set_up, CMFixtureFunction tear_down);

void __wrap__skip(const char *file, int line) {
    has_skipped = true;
    __real__skip(file, line);
}

/* As an exit status, 77 failures would mean skipped and 256 would mean passed. */
int __wrap__cmocka_run_group_tests(const char *name, const struct CMUnitTest *tests, size_t count,
                                   CMFixtureFunction set_up, CMFixtureFunction tear_down) {
    return __real__cmocka_run_group_tests(name, tests, count, set_up, tear_down) != 0;
}

int __wrap_main(int argc, char **argv) {
    int status = __real_main(argc, argv);
    return status == 0 && has_skipped ? TEST_SKIPPED : status;
}
