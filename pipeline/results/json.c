#include "pipeline/results/json.h"

#include <math.h>
#include <string.h>

json_t *ct_json_string(const char *bytes) {
    if (!bytes)
        return json_null();
    ct_text text = {0};
    for (size_t left = strlen(bytes); left > 0;) {
        size_t length = (size_t)ct_utf8_length(bytes, left);
        if (length > 0)
            ct_text_append(&text, bytes, length);
        else
            ct_text_printf(&text, "\\x%02x", (unsigned char)*bytes);
        bytes += CT_MAX(length, 1);
        left -= CT_MAX(length, 1);
    }
    json_t *string = text.failed ? NULL : json_string(text.data ? text.data : "");
    ct_text_free(&text);
    return string;
}

json_t *ct_json_number(double number) {
    if (!isfinite(number))
        return json_null();
    bool is_negative_zero = number == 0 && signbit(number);
    if (number == floor(number) && fabs(number) <= 0x1p53 && !is_negative_zero)
        return json_integer((json_int_t)number);
    return json_real(number);
}

json_t *ct_json_push(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *ct_json_put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *ct_json_numbers(const double *numbers, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = ct_json_push(array, ct_json_number(numbers[i]));
    return array;
}

json_t *ct_json_size(const ctpipe_grid *grid) {
    return ct_json_numbers((double[]){grid->size[0], grid->size[1], grid->size[2]}, 3);
}

json_t *ct_json_spacing(const ctpipe_grid *grid) {
    return ct_json_numbers(grid->spacing, 3);
}

json_t *ct_json_affine(const ctpipe_grid *grid) {
    json_t *rows = json_array();
    for (int row = 0; row < 3; row++)
        rows = ct_json_push(rows, ct_json_numbers(grid->affine[row], 4));
    return ct_json_push(rows, ct_json_numbers((double[]){0, 0, 0, 1}, 4));
}

json_t *ct_json_label_names(const ct_label_names *names) {
    json_t *object = json_object();
    for (size_t i = 0; i < names->count; i++)
        object = ct_json_put(object, ct_number(names->items[i].value).text,
                             ct_json_string(names->items[i].name));
    return object;
}

json_t *ct_json_warnings(const ct_warnings *warnings) {
    json_t *array = json_array();
    for (size_t i = 0; i < warnings->count; i++) {
        const ct_warning *warning = &warnings->items[i];
        array = ct_json_push(array, json_pack("{s:o, s:o}", "code", ct_json_string(warning->code),
                                              "message", ct_json_string(warning->message)));
    }
    return array;
}

json_t *ct_json_value(const ctpipe_value *value) {
    switch (value->kind) {
    case CTPIPE_VALUE_BOOLEAN: return json_boolean(value->number != 0);
    case CTPIPE_VALUE_NUMBER: return ct_json_number(value->number);
    case CTPIPE_VALUE_TEXT: return ct_json_string(value->text);
    case CTPIPE_VALUE_LIST:
    case CTPIPE_VALUE_MAP: break;
    }
    json_t *all = value->kind == CTPIPE_VALUE_MAP ? json_object() : json_array();
    for (const ctpipe_value *member = value->first; all && member; member = member->next) {
        if (value->kind == CTPIPE_VALUE_LIST)
            all = ct_json_push(all, ct_json_value(member));
        else if (member->key->kind == CTPIPE_VALUE_NUMBER)
            all = ct_json_put(all, ct_number(member->key->number).text, ct_json_value(member));
        else
            all = ct_json_put(all, member->key->text, ct_json_value(member));
    }
    return all;
}

/* Jansson's own dump gives 0.1 seventeen digits and each number of a matrix a line. */

typedef struct writer {
    ct_text *text;
    bool is_for_page;
} writer;

static void write_string(const writer *out, const char *string, size_t length) {
    const unsigned char *bytes = (const unsigned char *)string;
    ct_text *text = out->text;
    ct_text_add(text, "\"");
    size_t plain = CT_MIN(ct_plain_length(string), strcspn(string, "\"\\<>&"));
    ct_text_append(text, string, plain);
    for (size_t i = plain; i < length; i++) {
        bool is_c1_control = bytes[i] == 0xc2 && bytes[i + 1] < 0xa0;
        i += is_c1_control;
        bool is_control = is_c1_control || bytes[i] < ' ' || bytes[i] == 0x7f;
        if (is_control || (out->is_for_page && strchr("\"\\<>&", bytes[i])))
            ct_text_printf(text, "\\u%04x", bytes[i]);
        else if (bytes[i] == '"' || bytes[i] == '\\')
            ct_text_printf(text, "\\%c", bytes[i]);
        else
            ct_text_append(text, &bytes[i], 1);
    }
    ct_text_add(text, "\"");
}

static void write_real(ct_text *text, double number) {
    ct_number_text digits = ct_number(number);
    ct_text_printf(text, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
}

static void new_line(const writer *out, int depth) {
    if (!out->is_for_page)
        ct_text_printf(out->text, "\n%*s", 2 * depth, "");
}

static void write_value(const writer *out, const json_t *value, int depth);

static void write_array(const writer *out, const json_t *array, int depth) {
    size_t count = json_array_size(array);
    bool nested = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_array_get(array, i);
        nested |= json_is_array(item) || json_is_object(item);
    }
    ct_text_add(out->text, "[");
    for (size_t i = 0; i < count; i++) {
        ct_text_add(out->text, i == 0 ? "" : nested || out->is_for_page ? "," : ", ");
        if (nested)
            new_line(out, depth + 1);
        write_value(out, json_array_get(array, i), depth + 1);
    }
    if (nested)
        new_line(out, depth);
    ct_text_add(out->text, "]");
}

static void write_object(const writer *out, const json_t *object, int depth) {
    const char *key, *separator = "";
    json_t *member;
    ct_text_add(out->text, "{");
    json_object_foreach((json_t *)object, key, member) {
        ct_text_add(out->text, separator);
        separator = ",";
        new_line(out, depth + 1);
        write_string(out, key, strlen(key));
        ct_text_add(out->text, out->is_for_page ? ":" : ": ");
        write_value(out, member, depth + 1);
    }
    if (json_object_size(object) > 0)
        new_line(out, depth);
    ct_text_add(out->text, "}");
}

static void write_value(const writer *out, const json_t *value, int depth) {
    switch (json_typeof(value)) {
    case JSON_OBJECT: write_object(out, value, depth); break;
    case JSON_ARRAY: write_array(out, value, depth); break;
    case JSON_STRING: write_string(out, json_string_value(value), json_string_length(value)); break;
    case JSON_INTEGER:
        ct_text_printf(out->text, "%lld", (long long)json_integer_value(value));
        break;
    case JSON_REAL: write_real(out->text, json_real_value(value)); break;
    case JSON_TRUE: ct_text_add(out->text, "true"); break;
    case JSON_FALSE: ct_text_add(out->text, "false"); break;
    case JSON_NULL: ct_text_add(out->text, "null"); break;
    }
}

static void write_root(const writer *out, const json_t *value) {
    if (value)
        write_value(out, value, 0);
    else
        out->text->failed = true;
}

void ct_json_write(ct_text *text, const json_t *value) {
    write_root(&(writer){.text = text}, value);
}

void ct_json_write_in_page(ct_text *text, const json_t *value) {
    write_root(&(writer){.text = text, .is_for_page = true}, value);
}

void ct_json_write_string_in_page(ct_text *text, const char *string) {
    write_string(&(writer){.text = text, .is_for_page = true}, string, strlen(string));
}

ctpipe_status ct_json_dump(const json_t *value, char **string, ctpipe_error *error) {
    ct_text text = {0};
    ct_json_write(&text, value);
    ct_text_add(&text, "\n");
    return ct_text_finish(&text, string, error);
}

const char *ct_json_text(ct_arena *arena, const json_t *value, ctpipe_error *error) {
    char *string;
    if (ct_json_dump(value, &string, error) != CTPIPE_OK)
        return NULL;
    const char *copy = ct_arena_copy(arena, string, strlen(string) - 1, error);
    ct_free(string);
    return copy;
}
