/* `ctpipe stages`: the list, each stage's help, the manual's page and the schema. */
#include "pipeline/commands/stages/schema.h"
#include "pipeline/config/parameters/parameter.h"
#include "tests/support/configs.h"

#include <jansson.h>
#include <string.h>

static const char *stages(const char *argument) {
    test_process process = test_ctpipe(test_folder(), "stages", argument);
    assert_int_equal(process.status, 0);
    return process.out;
}

static void every_stage_is_listed_and_has_help_and_an_example_that_parses(void **state) {
    const ct_registry *registry = test_registry();
    const char *list = stages(NULL);
    for (size_t i = 0; i < registry->count; i++) {
        const ctpipe_stage *stage = registry->stages[i].stage;
        if (strcmp(stage->name, "probe") == 0)
            continue;
        const ct_config *config = test_config(test_format("stages:\n- %s", stage->example), NULL);
        assert_int_equal(config->step_count, 1);
        assert_ptr_equal(config->steps[0].stage, stage);
        assert_contains(list,
                        test_format("  %.*s", (int)strlen(stage->summary) - 1, stage->summary));
        const char *help = stages(stage->name);
        assert_contains(help, test_format("Example:\n  - %s\n", stage->example));
        CT_EACH_ROW(row, stage->parameters) {
            assert_contains(help, test_format("\n  %s", row->name));
            if (!row->help)
                fail_msg("%s: %s has no help", stage->name, row->name);
        }
    }
}

static void help_gives_defaults_and_choices(void **state) {
    assert_contains(stages("Write_Nifti"), "  compression = fast\n      fast or small\n");
    assert_contains(stages("normalize"), "  method (required)\n");
    test_process process = test_ctpipe(test_folder(), "stages", "windw");
    assert_int_equal(process.status, 2);
    assert_contains(process.err, "did you mean 'window'?");
    assert_int_equal(test_ctpipe(test_folder(), "stages", "--schema", "--markdown").status, 2);
}

static void assert_json(const json_t *actual, const char *expected_text) {
    json_t *expected = json_loads(expected_text, JSON_DECODE_ANY, NULL);
    assert_non_null(expected);
    if (!json_equal(actual, expected))
        fail_msg("%s\nis not\n%s", json_dumps(actual, JSON_ENCODE_ANY), expected_text);
    json_decref(expected);
}

/* Follows "a/0/b" through objects and arrays. */
static json_t *at(json_t *json, const char *path) {
    while (*path) {
        size_t length = strcspn(path, "/");
        json = json_is_array(json) ? json_array_get(json, (size_t)(*path - '0'))
                                   : json_object_getn(json, path, length);
        assert_non_null(json);
        path += length + (path[length] != '\0');
    }
    return json;
}

static void the_schema_says_what_the_tables_do(void **state) {
    char *text;
    ctpipe_error error;
    assert_ok(ct_schema(test_registry(), NULL, &text, &error), &error);
    json_t *schema = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    ct_free(text);
    json_t *steps = at(schema, "properties/stages/items/anyOf/1");
    assert_int_equal(json_object_size(at(steps, "properties")), test_registry()->count);
    assert_json(at(schema, "additionalProperties"), "false");
    assert_json(at(steps, "properties/normalize/required"), "[\"method\"]");
    json_t *probe = at(steps, "properties/probe/properties");
    assert_json(at(probe, "count"), "{\"type\": \"integer\", \"minimum\": 1, \"maximum\": 9}");
    assert_json(at(probe, "method/enum"), "[\"nearest\", \"Linear\", false, true, 26]");
    assert_json(at(probe, "sigma/anyOf/1"),
                "{\"type\": \"array\", \"minItems\": 3, \"maxItems\": 3, \"items\": "
                "{\"type\": \"number\", \"exclusiveMinimum\": 0}}");
    assert_json(at(probe, "window/properties/width"), "{\"type\": \"number\", \"default\": 400}");
    json_decref(schema);
    assert_contains(stages("--schema"), "\"$schema\": \"http://json-schema.org/draft-07/schema#\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stage_is_listed_and_has_help_and_an_example_that_parses),
        cmocka_unit_test(help_gives_defaults_and_choices),
        cmocka_unit_test(the_schema_says_what_the_tables_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
