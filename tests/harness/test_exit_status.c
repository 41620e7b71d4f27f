/* What CTest sees of a cmocka program. This one starts itself with a letter for each test to run:
 * p passes, s skips and f fails. */
#include "tests/support/support.h"

#include <string.h>

static void act(void **state) {
    char letter = *(const char *)*state;
    if (letter == 's')
        skip();
    assert_int_equal(letter, 'p');
}

static int run_letters(char *letters) {
    size_t count = strlen(letters);
    struct CMUnitTest *tests = test_memory(count * sizeof *tests);
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){"act", act, .initial_state = letters + i};
    return _cmocka_run_group_tests("letters", tests, count, NULL, NULL);
}

static int status_of(const char *letters) {
    return test_spawn(test_folder(), (const char *[]){"/proc/self/exe", letters, NULL}).status;
}

static void a_skip_shows(void **state) {
    assert_int_equal(status_of("pp"), 0);
    assert_int_equal(status_of("psp"), TEST_SKIPPED);
}

static void a_skip_hides_no_failure(void **state) {
    assert_int_equal(status_of("sf"), 1);
    assert_int_equal(status_of("fs"), 1);
}

static void no_number_of_failures_looks_like_a_skip(void **state) {
    assert_int_equal(status_of(memset(test_memory(TEST_SKIPPED + 1), 'f', TEST_SKIPPED)), 1);
}

int main(int argc, char **argv) {
    if (argc > 1)
        return run_letters(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_skip_shows),
        cmocka_unit_test(a_skip_hides_no_failure),
        cmocka_unit_test(no_number_of_failures_looks_like_a_skip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
