/* Descriptors that are malformed, or that come from other releases. */
#include "pipeline/config/registry/descriptor.h"
#include "pipeline/config/registry/registry.h"
#include "tests/support/support.h"

static ct_arena arena;
static ctpipe_error error;
static const ctpipe_stage *imported;

static const ctpipe_plugin_descriptor current = {CTPIPE_ABI_VERSION, sizeof(ctpipe_stage),
                                                 sizeof(ctpipe_parameter), NULL};

static ctpipe_status run(ctpipe_call *call) {
    return CTPIPE_OK;
}

static void map(const ctpipe_tile *tile) {}

static void assert_refused(const ctpipe_plugin_descriptor *plugin, const void *stage,
                           const char *cause) {
    assert_int_equal(ct_descriptor_import(&arena, plugin, stage, &imported, &error),
                     CTPIPE_ERROR_USAGE);
    assert_contains(error.message, cause);
}

static void built_in_stages_keep_the_rules_of_plugins(void **state) {
    ct_registry registry;
    assert_ok(ct_registry_init(&registry, &error), &error);
    assert_true(registry.count > 0);
    for (size_t i = 0; i < registry.count; i++) {
        const ctpipe_stage *stage = registry.stages[i].stage;
        assert_ok(ct_descriptor_import(&arena, &current, stage, &imported, &error), &error);
        assert_ptr_equal(ct_registry_find(&registry, stage->name)->stage, stage);
    }
    ct_registry_free(&registry);
}

static void sizes_and_lists(void **state) {
    const ctpipe_stage stage = {"a", "A", .run = run};
    const ctpipe_stage *const stages[] = {&stage, NULL};
    const uint32_t stage_size = sizeof stage, row_size = sizeof(ctpipe_parameter);
    const struct {
        ctpipe_plugin_descriptor plugin;
        const char *cause;
    } rows[] = {{{1, 8, row_size, stages}, "struct sizes"},
                {{1, stage_size, 0, stages}, "struct sizes"},
                {{1, stage_size, 1 << 30, stages}, "struct sizes"},
                {{1, stage_size, row_size, NULL}, "no stages"},
                {{1, stage_size, row_size, stages + 1}, "no stages"}};
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        assert_int_equal(ct_descriptor_check_abi(&rows[i].plugin, &error), CTPIPE_ERROR_USAGE);
        assert_contains(error.message, rows[i].cause);
    }
}

static void longer_structs_load_while_their_new_fields_are_unused(void **state) {
    struct {
        ctpipe_parameter row;
        const char *unit;
    } rows[] = {{.row = {"a", .kind = CTPIPE_PARAMETER_TEXT}},
                {.row = {"b", CTPIPE_PARAMETER_NUMBER, .max = 7}},
                {.row = {0}}};
    struct {
        ctpipe_stage stage;
        const char *licence;
    } later = {.stage = {"later", "Later", .parameters = &rows[0].row, .run = run}};
    const ctpipe_stage *const stages[] = {&later.stage, NULL};
    const ctpipe_plugin_descriptor plugin = {1, sizeof later, sizeof rows[0], stages};
    assert_ok(ct_descriptor_check_abi(&plugin, &error), &error);
    assert_ok(ct_descriptor_import(&arena, &plugin, &later, &imported, &error), &error);
    assert_string_equal(imported->parameters[1].name, "b");
    assert_true(imported->parameters[1].max == 7 && !imported->parameters[2].kind);

    rows[1].unit = "mm";
    assert_refused(&plugin, &later, "parameter 'b': uses a feature of a newer ctpipe");
    later.licence = "MIT";
    assert_refused(&plugin, &later, "stage 'later': uses a feature of a newer ctpipe");
}

/* As a later release will see today's plugins. */
static void shorter_structs_get_zeros_for_what_they_lack(void **state) {
    struct {
        const char *name;
        ctpipe_parameter_kind kind;
        unsigned flags;
    } rows[] = {{"a", CTPIPE_PARAMETER_TEXT, 0}, {"b", CTPIPE_PARAMETER_NUMBER, 0}, {0}};
    const ctpipe_stage stage = {"early", "Early", .parameters = (const void *)rows, .run = run,
                                .run_cuda = run};
    const ctpipe_plugin_descriptor plugin = {1, offsetof(ctpipe_stage, run_cuda), sizeof rows[0],
                                             NULL};
    assert_ok(ct_descriptor_import(&arena, &plugin, &stage, &imported, &error), &error);
    assert_true(imported->run == run && !imported->run_cuda && !imported->parameters[0].help);
    assert_string_equal(imported->parameters[1].name, "b");
}

static void malformed_stages(void **state) {
    static const struct {
        ctpipe_stage stage;
        const char *cause;
    } rows[] = {
        {{.summary = "A", .run = run}, "lower_case `name`"},
        {{"my stage", "A", .run = run}, "not 'my stage'"},
        {{"a", .run = run}, "stage 'a': it needs a `summary`"},
        {{"a", .summary = "A"}, "either `run` or `map`"},
        {{"a", "A", .run = run, .map = map}, "either `run` or `map`"},
        {{"a", "A", .map = map, .run_cuda = run}, "`run_cuda` goes with `run`"},
        {{"a", "A", .run = run, .flags = CTPIPE_STAGE_MEASURES_GRID}, "needs `measure`"},
        {{"a", "A", .run = run, .flags = 1 << 30}, "newer ctpipe"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++)
        assert_refused(&current, &rows[i].stage, rows[i].cause);
}

static void malformed_parameters(void **state) {
    static const ctpipe_parameter file[] = {{.kind = CTPIPE_PARAMETER_VOLUME_FILE}, {0}};
    static const ctpipe_parameter loop[] = {{.kind = CTPIPE_PARAMETER_LIST, .parts = loop}, {0}};
    static const ctpipe_parameter text[] = {{.kind = CTPIPE_PARAMETER_TEXT}, {0}};
    static const struct {
        ctpipe_parameter row;
        const char *cause;
    } rows[] = {
        {{.name = "b"}, "parameter 'b': it needs a `kind`"},
        {{.kind = CTPIPE_PARAMETER_TEXT}, "row 2: it needs a lower_case `name`"},
        {{"a", .kind = CTPIPE_PARAMETER_TEXT}, "listed twice"},
        {{"b", .kind = (ctpipe_parameter_kind)15}, "newer ctpipe"},
        {{"b", CTPIPE_PARAMETER_TEXT, .flags = 1 << 30}, "newer ctpipe"},
        {{"b", CTPIPE_PARAMETER_TEXT, .flags = CTPIPE_FLAG_TRIPLE}, "triple"},
        {{"b", CTPIPE_PARAMETER_TEXT, CTPIPE_FLAG_REQUIRED, .fallback = "x"}, "required"},
        {{"b", CTPIPE_PARAMETER_NUMBER, .min = 2, .max = 1}, "above its `max`"},
        {{"b", CTPIPE_PARAMETER_NUMBER, .fallback = "3", .max = 1}, "a default"},
        {{"b", .kind = CTPIPE_PARAMETER_CHOICE}, "`choices`"},
        {{"b", CTPIPE_PARAMETER_CHOICE, .choices = "a|"}, "`choices`"},
        {{"b", .kind = CTPIPE_PARAMETER_LIST}, "one row"},
        {{"b", CTPIPE_PARAMETER_LIST, .parts = text, .min_count = 3, .max_count = 2}, "no length"},
        {{"b", CTPIPE_PARAMETER_TABLE, .parts = text}, "two rows"},
        {{"b", CTPIPE_PARAMETER_FIELDS, .parts = text}, "`name`"},
        {{"b", .kind = CTPIPE_PARAMETER_ONE_OF}, "needs `parts`"},
        {{"b", CTPIPE_PARAMETER_LIST, .parts = file}, "inside another"},
        {{"b", CTPIPE_PARAMETER_LIST, .parts = loop}, "8 levels"},
    };
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        const ctpipe_parameter table[] = {{"a", .kind = CTPIPE_PARAMETER_TEXT}, rows[i].row, {0}};
        assert_refused(&current, &(ctpipe_stage){"s", "S", .parameters = table, .run = run},
                       rows[i].cause);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(built_in_stages_keep_the_rules_of_plugins),
        cmocka_unit_test(sizes_and_lists),
        cmocka_unit_test(longer_structs_load_while_their_new_fields_are_unused),
        cmocka_unit_test(shorter_structs_get_zeros_for_what_they_lack),
        cmocka_unit_test(malformed_stages),
        cmocka_unit_test(malformed_parameters),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    ct_arena_free(&arena);
    return failed;
}
