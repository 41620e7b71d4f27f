/* Which shared objects become stages, and what the others are told. */
#include "pipeline/config/registry/registry.h"
#include "tests/support/support.h"

#include <stdlib.h>
#include <unistd.h>

#define SAMPLE TEST_PLUGINS "/sample.so"

static ct_registry registry;
static size_t built_in;

static int set_up(void **state) {
    ctpipe_error error;
    assert_ok(ct_registry_init(&registry, &error), &error);
    built_in = registry.count;
    return 0;
}

static int tear_down(void **state) {
    ct_registry_free(&registry);
    return 0;
}

static void load(const char *path) {
    ctpipe_error error;
    assert_ok(ct_registry_load(&registry, path, &error), &error);
}

static void assert_refused(const char *path, const char *cause) {
    ctpipe_error error;
    size_t count = registry.count;
    assert_int_equal(ct_registry_load(&registry, path, &error), CTPIPE_ERROR_USAGE);
    assert_contains(error.message, path);
    assert_contains(error.message, cause);
    assert_int_equal(registry.count, count);
}

/* The first 1/`share` of the sample. */
static const char *copy_sample(const char *folder, const char *name, size_t share) {
    size_t size;
    const char *bytes = test_read(SAMPLE, &size);
    return test_write(test_format("%s/%s", folder, name), bytes, size / share);
}

static void stages_carry_their_plugin_s_checksum(void **state) {
    load(SAMPLE);
    assert_int_equal(registry.count, built_in + 3);
    size_t size;
    const char *bytes = test_read(SAMPLE, &size);
    const ct_file_facts *plugin = ct_registry_find(&registry, "NEGATE")->plugin;
    assert_string_equal(plugin->path, SAMPLE);
    assert_string_equal(plugin->checksum.text, ct_checksum_of(bytes, size).text);
    assert_null(ct_registry_find(&registry, "max")->plugin);
}

static void the_same_plugin_twice_counts_once(void **state) {
    load(SAMPLE);
    load(SAMPLE);
    load(copy_sample(test_folder(), "copy.so", 1));
    assert_int_equal(registry.count, built_in + 3);
}

static void a_bare_name_is_a_file_in_the_working_folder(void **state) {
    assert_int_equal(chdir(TEST_PLUGINS), 0);
    assert_refused("libc.so.6", "No such file");
    load("sample.so");
    assert_int_equal(registry.count, built_in + 3);
}

static void a_folder_gives_its_shared_objects(void **state) {
    const char *folder = test_folder();
    load(folder);
    copy_sample(folder, "a.so", 1);
    copy_sample(folder, "._a.so", 2);
    copy_sample(folder, "notes.txt", 2);
    load(folder);
    assert_int_equal(registry.count, built_in + 3);
}

static void files_that_are_no_plugins(void **state) {
    assert_refused(TEST_PLUGINS "/absent.so", "No such file");
    assert_refused(test_write_text(test_format("%s/a.so", test_folder()), "text"),
                   "cannot be loaded");
    assert_refused(copy_sample(test_folder(), "half.so", 2), "cut short");
    assert_refused(TEST_PLUGINS "/no_symbol.so", "symbol ctpipe_plugin");
    assert_refused(TEST_PLUGINS "/unresolved.so", "ctpipe_call_of_a_later_release");
}

static void a_plugin_of_another_abi_loads_once_it_is_rebuilt(void **state) {
    assert_refused(TEST_PLUGINS "/other_abi.so",
                   "ABI 99, but this ctpipe has ABI 1; rebuild it against the installed headers");
    load(TEST_PLUGINS "/rebuilt.so");
    assert_non_null(ct_registry_find(&registry, "harmless"));
}

static void a_taken_name_refuses_the_whole_plugin(void **state) {
    assert_refused(TEST_PLUGINS "/clash.so", "'max' is taken by a built-in stage");
    assert_null(ct_registry_find(&registry, "harmless"));
    load(SAMPLE);
    assert_refused(TEST_PLUGINS "/sample_changed.so", "'shift' is taken by a stage of " SAMPLE);
}

static void a_plugin_wins_over_a_built_in_stage_of_a_later_release(void **state) {
    static const ctpipe_stage later[] = {{.name = "shift"}, {.name = "harmless"}};
    ctpipe_error error;
    for (size_t i = 0; i < CT_COUNT(later); i++)
        assert_ok(ct_registry_add(&registry, (ct_registered_stage){.stage = &later[i]}, &error),
                  &error);
    size_t count = registry.count;
    assert_refused(TEST_PLUGINS "/clash.so", "'max' is taken");
    assert_null(ct_registry_find(&registry, "harmless")->plugin);
    load(SAMPLE);
    assert_non_null(ct_registry_find(&registry, "shift")->plugin);
    assert_int_equal(registry.count, count + 2);
}

static void the_program_loads_only_what_it_is_told_to(void **state) {
    const char *folder = test_folder();
    copy_sample(folder, "sample.so", 1);
    unsetenv("CTPIPE_PLUGIN_PATH");
    assert_int_equal(test_ctpipe(folder, "stages", "shift").status, 2);
    assert_contains(test_ctpipe(folder, "stages", "shift", "--plugin", "sample.so").out,
                    "times = 1");
    assert_contains(test_ctpipe(folder, "stages", "--schema", "--plugin", "sample.so").out,
                    "how many steps");
    const char *clash = TEST_PLUGINS "/clash.so";
    assert_int_equal(test_ctpipe(folder, "stages", "--plugin", clash).status, 2);

    /* An empty entry is not the working folder. */
    setenv("CTPIPE_PLUGIN_PATH", test_format(":%s:", test_folder()), 1);
    assert_int_equal(test_ctpipe(folder, "stages", "shift").status, 2);
    setenv("CTPIPE_PLUGIN_PATH", test_format("%s:%s", test_folder(), folder), 1);
    assert_contains(test_ctpipe(folder, "stages").out, "Change the sign (plugin)");
    unsetenv("CTPIPE_PLUGIN_PATH");
}

#define with_registry(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_registry(stages_carry_their_plugin_s_checksum),
        with_registry(the_same_plugin_twice_counts_once),
        with_registry(a_bare_name_is_a_file_in_the_working_folder),
        with_registry(a_folder_gives_its_shared_objects),
        with_registry(files_that_are_no_plugins),
        with_registry(a_plugin_of_another_abi_loads_once_it_is_rebuilt),
        with_registry(a_taken_name_refuses_the_whole_plugin),
        with_registry(a_plugin_wins_over_a_built_in_stage_of_a_later_release),
        cmocka_unit_test(the_program_loads_only_what_it_is_told_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
