/* A config past a limit is refused by name, and one just inside it is read. */
#include "tests/support/configs.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* `format` may take the index, once or twice. */
static const char *repeated(const char *format, int count) {
    size_t room = (strlen(format) + (strchr(format, '%') ? 12 : 0)) * (size_t)count + 1, length = 0;
    char *text = test_memory(room);
    for (int i = 0; i < count; i++)
        length += (size_t)snprintf(text + length, room - length, format, i, i);
    text[length] = '\0';
    return text;
}

static void stages_that_would_be_huge(void **state) {
    static const char *const rows[][2] = {{"resample: {spacing: 0.001}", "limit"},
                                          {"fit: {size: 100000}", "limit"},
                                          {"gaussian: {sigma: 500}", "128"},
                                          {"median: {radius: 500}", "to 15"}};
    const char *folder = test_folder();
    ctpipe_volume scan = test_volume(CTPIPE_INT16, 30, 30, 30);
    test_save(test_format("%s/a.nii", folder), &scan);
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        test_write_text(test_format("%s/c.yaml", folder),
                        test_format("stages: [%s, write_npy]", rows[i][0]));
        test_process process = test_ctpipe(folder, "run", "c.yaml", "a.nii", "-o", "out");
        assert_in_range(process.status, 1, 2);
        assert_contains(process.err, rows[i][1]);
        assert_false(test_exists(test_format("%s/out/a.npy", folder)));
    }
}

static void size(void **state) {
    const char *comments = repeated("#234567\n", (4 << 20) / 8 - 2);
    test_config(test_format("%sstages: [max]", comments), NULL);
    const char *longer = test_format("%sstages: [max, max]", comments);
    assert_contains(test_config_error(longer), "limit of 4 MiB");

    ct_config config;
    ctpipe_error error;
    const char *path = test_write_text(test_format("%s/long.yaml", test_folder()), longer);
    assert_int_equal(ct_config_load(&config, path, test_registry(), NULL, &error),
                     CTPIPE_ERROR_USAGE);
    assert_contains(error.message, "long.yaml");
    assert_contains(error.message, "4 MiB");
    ct_config_free(&config);
}

static void nesting(void **state) {
    test_config(test_format("x-deep: %s%s", repeated("[", 31), repeated("]", 31)), NULL);
    static const char *const openers[] = {"[", "{a: ", "- ", "? "};
    for (size_t i = 0; i < CT_COUNT(openers); i++)
        assert_contains(test_config_error(repeated(openers[i], 200000)), "limit of 32 levels");
}

static void aliases_that_multiply(void **state) {
    const char *lists = "x-0: &a0 [a, a]\n", *merges = "x-0: &a0 {a: 1}\n";
    for (int i = 1; i < 64; i++) {
        lists = test_format("%sx-%d: &a%d [*a%d, *a%d]\n", lists, i, i, i - 1, i - 1);
        merges = test_format("%sx-%d: &a%d {<<: [*a%d, *a%d]}\n", merges, i, i, i - 1, i - 1);
    }
    assert_contains(test_config_error(lists), "limit of 100000 values");
    assert_contains(test_config_error(merges), "limit of 100000 values");
    const char *long_text =
        test_format("input: [&a ~/%s%s]", repeated("a", 100000), repeated(", *a", 50));
    assert_contains(test_config_error(long_text), "4 MiB");
}

static void counts(void **state) {
    const ct_config *config =
        test_config(test_format("stages: [probe: {map: {%s}}]", repeated("%d: %d, ", 49000)), NULL);
    assert_int_equal(config->steps[0].parameters->first->count, 49000);
    assert_contains(test_config_error(test_format("input: [%s]", repeated("a, ", 100000))),
                    "limit of 100000 values");

    assert_int_equal(
        test_config(test_format("stages: [%s]", repeated("max, ", 1000)), NULL)->step_count, 1000);
    assert_contains(test_config_error(test_format("stages: [%s]", repeated("max, ", 1001))),
                    "limit of 1000");
    test_config(test_format("input: [%s]", repeated("&a%d a, ", 1000)), NULL);
    assert_contains(test_config_error(test_format("input: [%s]", repeated("&a%d a, ", 1001))),
                    "limit of 1000 anchors");
    assert_contains(test_config_error(repeated("%%TAG !a%d! b\n", 100000)), "limit of 1000 %TAG");
}

static void all_of_that_took_under_100_mb(void **state) {
#ifdef __SANITIZE_ADDRESS__
    skip();
#endif
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    assert_in_range(usage.ru_maxrss, 1, 100000000 / 1024);
    assert_int_equal(getrusage(RUSAGE_CHILDREN, &usage), 0);
    assert_in_range(usage.ru_maxrss, 1, 100000000 / 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stages_that_would_be_huge),
        cmocka_unit_test(size),
        cmocka_unit_test(nesting),
        cmocka_unit_test(aliases_that_multiply),
        cmocka_unit_test(counts),
        cmocka_unit_test(all_of_that_took_under_100_mb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
