#include "tests/support/configs.h"

#include "core/base/text.h"

#include <string.h>

static const ctpipe_parameter number[] = {{.kind = CTPIPE_PARAMETER_NUMBER}, {0}};
static const ctpipe_parameter whole_to_whole[] = {
    {.kind = CTPIPE_PARAMETER_INTEGER}, {.kind = CTPIPE_PARAMETER_INTEGER}, {0}};
static const ctpipe_parameter every[] = {
    {"every", CTPIPE_PARAMETER_INTEGER, .flags = CTPIPE_FLAG_REQUIRED, .min = 1}, {0}};
static const ctpipe_parameter window[] = {
    {"center", CTPIPE_PARAMETER_NUMBER, .flags = CTPIPE_FLAG_REQUIRED},
    {"width", CTPIPE_PARAMETER_NUMBER, .fallback = "400"},
    {0}};
static const ctpipe_parameter forms[] = {
    {.kind = CTPIPE_PARAMETER_LIST, .parts = number, .min_count = 1},
    {.kind = CTPIPE_PARAMETER_CHOICE, .choices = "middle|all"},
    {.kind = CTPIPE_PARAMETER_INTEGER},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = every},
    {.kind = CTPIPE_PARAMETER_FIELDS, .parts = window},
    {0}};

static const ctpipe_parameter probe_parameters[] = {
    {"flag", .kind = CTPIPE_PARAMETER_BOOLEAN},
    {"count", CTPIPE_PARAMETER_INTEGER, .min = 1, .max = 9},
    {"whole", .kind = CTPIPE_PARAMETER_INTEGER},
    {"level", .kind = CTPIPE_PARAMETER_NUMBER},
    {"sigma", CTPIPE_PARAMETER_NUMBER, .flags = CTPIPE_FLAG_TRIPLE | CTPIPE_FLAG_ABOVE_MIN},
    {"size", CTPIPE_PARAMETER_INTEGER, .flags = CTPIPE_FLAG_TRIPLE},
    {"note", .kind = CTPIPE_PARAMETER_TEXT},
    {"method", CTPIPE_PARAMETER_CHOICE, .choices = "nearest|Linear|false|true|26"},
    {"within", CTPIPE_PARAMETER_CHOICE, .flags = CTPIPE_FLAG_NAMES_ROLE, .choices = "labels|mask"},
    {"like", .kind = CTPIPE_PARAMETER_VOLUME_FILE},
    {"pair", CTPIPE_PARAMETER_LIST, .parts = number, .min_count = 2, .max_count = 2},
    {"levels", CTPIPE_PARAMETER_LIST, .parts = number},
    {"window", CTPIPE_PARAMETER_FIELDS, .parts = window},
    {"map", CTPIPE_PARAMETER_TABLE, .parts = whole_to_whole},
    {"slices", CTPIPE_PARAMETER_ONE_OF, .parts = forms},
    {0}};

static const ctpipe_stage probe = {.name = "probe",
                                   .summary = "Take anything",
                                   .example = "probe: {level: 1}",
                                   .parameters = probe_parameters};

static ct_registry registry;
static ct_config config;

const ct_registry *test_registry(void) {
    ctpipe_error error;
    if (registry.count == 0) {
        assert_ok(ct_registry_init(&registry, &error), &error);
        assert_ok(ct_registry_add(&registry, (ct_registered_stage){.stage = &probe}, &error),
                  &error);
    }
    return &registry;
}

const ct_config *test_config(const char *text, const ct_overrides *overrides) {
    ctpipe_error error;
    ct_config_free(&config);
    assert_ok(ct_config_parse(&config, text, strlen(text), test_registry(), overrides, &error),
              &error);
    return &config;
}

const char *test_config_error(const char *text) {
    ctpipe_error error;
    ct_config refused;
    ctpipe_status status =
        ct_config_parse(&refused, text, strlen(text), test_registry(), NULL, &error);
    if (status == CTPIPE_OK)
        status = ct_config_check_roles(&refused, refused.input.label_count > 0, &error);
    ct_config_free(&refused);
    if (status == CTPIPE_OK)
        fail_msg("this config was taken:\n%.400s", text);
    assert_int_equal(status, CTPIPE_ERROR_USAGE);
    assert_int_equal(error.status, status);
    return test_format("%s", error.message);
}

static void add_value(ct_text *text, const ctpipe_value *value) {
    if (value->kind != CTPIPE_VALUE_LIST && value->kind != CTPIPE_VALUE_MAP) {
        ct_text_add(text, value->kind == CTPIPE_VALUE_NUMBER ? ct_number(value->number).text
                                                             : value->text);
        return;
    }
    int count = 0;
    ct_text_add(text, value->kind == CTPIPE_VALUE_MAP ? "{" : "[");
    for (const ctpipe_value *member = value->first; member; member = member->next) {
        ct_text_add(text, count++ ? " " : "");
        if (member->key) {
            add_value(text, member->key);
            ct_text_add(text, "=");
        }
        add_value(text, member);
    }
    ct_text_add(text, value->kind == CTPIPE_VALUE_MAP ? "}" : "]");
    assert_int_equal(count, value->count);
}

const char *test_config_steps(const ct_config *loaded) {
    ct_text text = {0};
    for (size_t i = 0; i < loaded->step_count; i++) {
        ct_text_printf(&text, "%s%s", i ? " " : "", loaded->steps[i].stage->name);
        add_value(&text, loaded->steps[i].parameters);
    }
    return test_keep_text(&text);
}
