/* Each function here takes over the JSON it is given and returns NULL once memory has run out. */
#include "pipeline/commands/stages/schema.h"

#include "pipeline/config/parameters/values.h"
#include "pipeline/config/settings.h"
#include "pipeline/results/json.h"

#include <math.h>
#include <string.h>

typedef struct generator {
    const ct_registry *registry;
    ct_document defaults;
} generator;

static json_t *of_type(const char *type) {
    return ct_json_put(json_object(), "type", json_string(type));
}

static json_t *any_of(json_t *first, json_t *second) {
    return ct_json_put(json_object(), "anyOf",
                       ct_json_push(ct_json_push(json_array(), first), second));
}

/* As YAML reads it, so 26 and true are no strings. */
static json_t *choice_json(const ct_choice *choice) {
    double value;
    if (ct_choice_number(choice, &value))
        return ct_json_number(value);
    if (ct_choice_is(choice, "true") || ct_choice_is(choice, "false"))
        return json_boolean(ct_choice_is(choice, "true"));
    return json_stringn(choice->text, (size_t)choice->length);
}

static json_t *default_json(const generator *self, const ctpipe_parameter *row) {
    ctpipe_value value;
    if (ct_read_default(&self->defaults, row, &value) != CTPIPE_OK)
        return NULL;
    return value.kind == CTPIPE_VALUE_TEXT
               ? choice_json(&(ct_choice){value.text, (int)strlen(value.text), 0})
               : ct_json_value(&value);
}

static json_t *array_schema(json_t *item, int min_count, int max_count) {
    json_t *schema = ct_json_put(of_type("array"), "items", item);
    if (min_count)
        schema = ct_json_put(schema, "minItems", json_integer(min_count));
    return max_count ? ct_json_put(schema, "maxItems", json_integer(max_count)) : schema;
}

static json_t *number_schema(const ctpipe_parameter *row) {
    ct_bounds bounds = ct_parameter_bounds(row);
    json_t *schema = of_type(row->kind == CTPIPE_PARAMETER_INTEGER ? "integer" : "number");
    if (isfinite(bounds.min))
        schema = ct_json_put(schema, bounds.above_min ? "exclusiveMinimum" : "minimum",
                             ct_json_number(bounds.min));
    if (isfinite(bounds.max))
        schema = ct_json_put(schema, "maximum", ct_json_number(bounds.max));
    if (row->flags & CTPIPE_FLAG_TRIPLE)
        schema = any_of(schema, array_schema(json_incref(schema), 3, 3));
    return schema;
}

static json_t *choice_schema(const ctpipe_parameter *row) {
    json_t *choices = json_array();
    for (ct_choice choice = {0}; ct_choice_next(row, &choice);)
        choices = ct_json_push(choices, choice_json(&choice));
    return ct_json_put(json_object(), "enum", choices);
}

static json_t *row_schema(const generator *self, const ctpipe_parameter *row);
static json_t *step_schema(const generator *self);

static json_t *list_schema(const generator *self, const ctpipe_parameter *row) {
    if (!row->parts)
        return array_schema(step_schema(self), 0, 0);
    json_t *item = row_schema(self, row->parts);
    json_t *list = array_schema(json_incref(item), row->min_count, row->max_count);
    if (row->min_count <= 1)
        return any_of(list, item);
    json_decref(item);
    return list;
}

static json_t *table_schema(const generator *self, const ctpipe_parameter *row) {
    json_t *schema =
        ct_json_put(of_type("object"), "additionalProperties", row_schema(self, &row->parts[1]));
    if (row->parts[0].kind == CTPIPE_PARAMETER_INTEGER)
        schema = ct_json_put(schema, "propertyNames",
                             ct_json_put(json_object(), "pattern", json_string("^[-+]?[0-9]+$")));
    if (row->min_count)
        schema = ct_json_put(schema, "minProperties", json_integer(row->min_count));
    return row->max_count ? ct_json_put(schema, "maxProperties", json_integer(row->max_count))
                          : schema;
}

static json_t *field_schema(const generator *self, const ctpipe_parameter *row) {
    json_t *schema = row_schema(self, row);
    if (row->help)
        schema = ct_json_put(schema, "description", ct_json_string(row->help));
    return row->fallback ? ct_json_put(schema, "default", default_json(self, row)) : schema;
}

static json_t *closed_object(json_t *properties) {
    return ct_json_put(ct_json_put(of_type("object"), "properties", properties),
                       "additionalProperties", json_false());
}

static bool requires_any(const ctpipe_parameter *table) {
    CT_EACH_ROW(row, table) {
        if (row->flags & CTPIPE_FLAG_REQUIRED)
            return true;
    }
    return false;
}

static json_t *fields_schema(const generator *self, const ctpipe_parameter *table) {
    json_t *properties = json_object();
    CT_EACH_ROW(row, table) {
        properties = ct_json_put(properties, row->name, field_schema(self, row));
    }
    if (!requires_any(table))
        return closed_object(properties);
    json_t *required = json_array();
    CT_EACH_ROW(row, table) {
        if (row->flags & CTPIPE_FLAG_REQUIRED)
            required = ct_json_push(required, json_string(row->name));
    }
    return ct_json_put(closed_object(properties), "required", required);
}

static json_t *one_of_schema(const generator *self, const ctpipe_parameter *row) {
    json_t *forms = json_array();
    CT_EACH_ROW(part, row->parts) {
        forms = ct_json_push(forms, row_schema(self, part));
    }
    return ct_json_put(json_object(), "anyOf", forms);
}

static json_t *row_schema(const generator *self, const ctpipe_parameter *row) {
    switch (row->kind) {
    case CTPIPE_PARAMETER_BOOLEAN: return of_type("boolean");
    case CTPIPE_PARAMETER_INTEGER:
    case CTPIPE_PARAMETER_NUMBER: return number_schema(row);
    case CTPIPE_PARAMETER_CHOICE: return choice_schema(row);
    case CTPIPE_PARAMETER_LIST: return list_schema(self, row);
    case CTPIPE_PARAMETER_FIELDS: return fields_schema(self, row->parts);
    case CTPIPE_PARAMETER_TABLE: return table_schema(self, row);
    case CTPIPE_PARAMETER_ONE_OF: return one_of_schema(self, row);
    default: return any_of(of_type("string"), of_type("number")); /* a folder named 2024 */
    }
}

static json_t *stage_schema(const generator *self, const ctpipe_stage *stage) {
    json_t *schema = fields_schema(self, stage->parameters);
    if (!requires_any(stage->parameters))
        schema = ct_json_put(
            schema, "type",
            ct_json_push(ct_json_push(json_array(), json_string("object")), json_string("null")));
    return ct_json_put(schema, "description", ct_json_string(stage->summary));
}

/* A bare name, or a map from one name to its parameters. */
static json_t *step_schema(const generator *self) {
    json_t *names = json_array(), *stages = json_object();
    for (size_t i = 0; i < self->registry->count; i++) {
        const ctpipe_stage *stage = self->registry->stages[i].stage;
        if (!requires_any(stage->parameters))
            names = ct_json_push(names, json_string(stage->name));
        stages = ct_json_put(stages, stage->name, stage_schema(self, stage));
    }
    json_t *map = ct_json_put(closed_object(stages), "minProperties", json_integer(1));
    return any_of(ct_json_put(json_object(), "enum", names),
                  ct_json_put(map, "maxProperties", json_integer(1)));
}

static json_t *config_schema(const generator *self) {
    json_t *schema =
        ct_json_put(fields_schema(self, ct_config_table), "title", json_string("ctpipe config"));
    return ct_json_put(schema, "patternProperties", ct_json_put(json_object(), "^x-", json_true()));
}

ctpipe_status ct_schema(const ct_registry *registry, const ctpipe_stage *stage, char **text,
                        ctpipe_error *error) {
    ct_arena arena = {0};
    const generator self = {registry, {&arena, "", error}};
    json_t *schema = ct_json_put(stage ? stage_schema(&self, stage) : config_schema(&self),
                                 "$schema", json_string("http://json-schema.org/draft-07/schema#"));
    ctpipe_status status = ct_json_dump(schema, text, error);
    json_decref(schema);
    ct_arena_free(&arena);
    return status;
}
