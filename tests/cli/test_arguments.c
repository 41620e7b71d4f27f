/* A mistake on the command line is named, and is exit status 2. */
#include "tests/support/support.h"

static void each_mistake_is_named(void **state) {
    static const struct {
        const char *words[4], *message;
    } rows[] = {
        {{"run", "--force", "-j4", "c.yaml"}, "there is no option -j "},
        {{"run", "--frce", "c.yaml"}, "there is no option --frce "},
        {{"run", "--force=yes", "c.yaml"}, "--force takes no value"},
        {{"run", "c.yaml", "-o"}, "-o needs a value"},
        {{"run", "c.yaml", "--shard", "2/2"}, "I from 0 to N-1, not '2/2'"},
        {{"run", "c.yaml", "--memory", "lots"}, "such as 800M or 16G, not 'lots'"},
        {{"run"}, "expected CONFIG [INPUT...]"},
        {{"compare", "a", "b", "c"}, "'c' is one argument too many"},
        {{"compare", "a", "b", "--atol=1,5"}, "--atol takes a number, not '1,5'"},
        {{"rnu"}, "there is no command 'rnu'"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        const char *const *words = rows[i].words;
        test_process process = test_ctpipe(test_folder(), words[0], words[1], words[2], words[3]);
        assert_contains(process.err, rows[i].message);
        assert_int_equal(process.status, 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_mistake_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
