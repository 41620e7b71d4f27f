/* Finding the cases of a config, without running them. */
#ifndef CT_TESTS_SUPPORT_FINDING_H
#define CT_TESTS_SUPPORT_FINDING_H

#include "tests/support/support.h"

typedef struct test_found {
    ctpipe_error error;
    /* Words of "name=image", with "+labels" or "+value:mask" for each label file and "(skipped)"
     * after a series that is not selected. Paths are relative to the folder. */
    const char *cases;
    const char *warnings; /* lines of "code: message" */
    size_t count;
} test_found;

/* A new folder with these empty files, which are separated by "|". */
const char *test_folder_with(const char *files);
/* Writes `config` to config.yaml in `folder`, finds its cases and runs the preflight. */
test_found test_find(const char *folder, const char *config);
/* The same for a config with this `input`, the output "out" and one writer. */
test_found test_find_input(const char *folder, const char *input);

#define assert_cases(folder, input, expected)                                                      \
    do {                                                                                           \
        test_found found_cases = test_find_input(folder, input);                                   \
        assert_ok(found_cases.error.status, &found_cases.error);                                   \
        assert_string_equal(found_cases.cases, expected);                                          \
    } while (0)

#define assert_refusal(found, cause)                                                               \
    do {                                                                                           \
        test_found refusal = (found);                                                              \
        assert_contains(refusal.error.message, cause);                                             \
        assert_int_equal(refusal.error.status, CTPIPE_ERROR_USAGE);                                \
    } while (0)

#endif
