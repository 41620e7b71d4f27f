#include "pipeline/config/parameters/parameter.h"

#include "core/base/letter_case.h"

#include <math.h>
#include <string.h>

const ctpipe_parameter *ct_parameter_find(const ctpipe_parameter *table, const char *name) {
    CT_EACH_ROW(row, table) {
        if (ct_same_word(row->name, name))
            return row;
    }
    return NULL;
}

bool ct_stage_writes(const ctpipe_stage *stage) {
    CT_EACH_ROW(row, stage->parameters) {
        if (row->kind == CTPIPE_PARAMETER_OUTPUT_PATH)
            return true;
    }
    return false;
}

const ctpipe_value *ct_value_member(const ctpipe_value *map, const char *key) {
    for (const ctpipe_value *member = map ? map->first : NULL; member; member = member->next)
        if (member->key && strcmp(member->key->text, key) == 0)
            return member;
    return NULL;
}

bool ct_value_is_word(const ctpipe_value *value, const char *word) {
    return value->kind == CTPIPE_VALUE_TEXT && strcmp(value->text, word) == 0;
}

ct_bounds ct_parameter_bounds(const ctpipe_parameter *row) {
    ct_bounds bounds = {row->min, row->max, (row->flags & CTPIPE_FLAG_ABOVE_MIN) != 0};
    if (row->max == 0 && row->min >= 0)
        bounds.max = INFINITY;
    if (row->max == 0 && row->min == 0 && !bounds.above_min)
        bounds.min = -INFINITY;
    return bounds;
}

bool ct_choice_next(const ctpipe_parameter *row, ct_choice *choice) {
    if (!row->choices || (choice->text && !choice->text[choice->length]))
        return false;
    choice->index += choice->text != NULL;
    choice->text = choice->text ? choice->text + choice->length + 1 : row->choices;
    choice->length = (int)strcspn(choice->text, "|");
    return true;
}

bool ct_choice_is(const ct_choice *choice, const char *word) {
    return ct_same_start(word, choice->text, (size_t)choice->length) && !word[choice->length];
}

bool ct_choice_number(const ct_choice *choice, double *number) {
    ct_number_text word = {{0}};
    if ((size_t)choice->length >= sizeof word.text)
        return false;
    memcpy(word.text, choice->text, (size_t)choice->length);
    return ct_parse_number(word.text, number);
}

static void describe(ct_text *text, const ctpipe_parameter *row, bool is_brief);

static void describe_number(ct_text *text, const ctpipe_parameter *row, bool is_brief) {
    ct_bounds bounds = ct_parameter_bounds(row);
    if (is_brief && bounds.min <= -INT32_MAX)
        bounds.min = -INFINITY;
    if (is_brief && bounds.max >= INT32_MAX)
        bounds.max = INFINITY;
    ct_number_text min = ct_number(isfinite(bounds.min) ? bounds.min : 0);
    ct_number_text max = ct_number(isfinite(bounds.max) ? bounds.max : 0);
    if (bounds.min == bounds.max) {
        ct_text_add(text, min.text);
        return;
    }
    ct_text_add(text, row->kind == CTPIPE_PARAMETER_INTEGER ? "a whole number" : "a number");
    if (isfinite(bounds.min))
        ct_text_printf(text, " %s %s", bounds.above_min ? "above" : "from", min.text);
    if (isfinite(bounds.max))
        ct_text_printf(text, isfinite(bounds.min) && !bounds.above_min ? " to %s" : " up to %s",
                       max.text);
    else if (isfinite(bounds.min) && !bounds.above_min)
        ct_text_add(text, " up");
    if (row->flags & CTPIPE_FLAG_TRIPLE)
        ct_text_add(text, ", or a list of three");
}

static void describe_choices(ct_text *text, const ctpipe_parameter *row) {
    for (ct_choice choice = {0}; ct_choice_next(row, &choice);) {
        if (choice.index)
            ct_text_add(text, choice.text[choice.length] ? ", " : " or ");
        ct_text_append(text, choice.text, (size_t)choice.length);
    }
}

static void describe_list(ct_text *text, const ctpipe_parameter *row, bool is_brief) {
    ct_text_add(text, "a list");
    if (row->max_count && row->min_count == row->max_count)
        ct_text_printf(text, " of %d", row->min_count);
    else if (row->max_count)
        ct_text_printf(text, " of %d to %d items", row->min_count, row->max_count);
    else if (row->min_count)
        ct_text_printf(text, " of %d or more", row->min_count);
    if (row->parts) {
        ct_text_add(text, " (each ");
        describe(text, row->parts, is_brief);
        ct_text_add(text, ")");
    }
}

void ct_parameter_list_names(ct_text *text, const ctpipe_parameter *table) {
    CT_EACH_ROW(row, table) {
        ct_text_printf(text, "%s%s", row == table ? "" : ", ", row->name);
    }
}

static void describe(ct_text *text, const ctpipe_parameter *row, bool is_brief) {
    switch (row->kind) {
    case CTPIPE_PARAMETER_BOOLEAN: ct_text_add(text, "true or false"); break;
    case CTPIPE_PARAMETER_INTEGER:
    case CTPIPE_PARAMETER_NUMBER: describe_number(text, row, is_brief); break;
    case CTPIPE_PARAMETER_TEXT: ct_text_add(text, "text"); break;
    case CTPIPE_PARAMETER_CHOICE: describe_choices(text, row); break;
    case CTPIPE_PARAMETER_VOLUME_FILE: ct_text_add(text, "the path of a scan"); break;
    case CTPIPE_PARAMETER_OUTPUT_PATH: ct_text_add(text, "a path below the output folder"); break;
    case CTPIPE_PARAMETER_LIST: describe_list(text, row, is_brief); break;
    case CTPIPE_PARAMETER_FIELDS:
        ct_text_add(text, "a map {");
        ct_parameter_list_names(text, row->parts);
        ct_text_add(text, "}");
        break;
    case CTPIPE_PARAMETER_TABLE:
        ct_text_add(text, "a map (each key ");
        describe(text, &row->parts[0], is_brief);
        ct_text_add(text, ", each value ");
        describe(text, &row->parts[1], is_brief);
        ct_text_add(text, ")");
        break;
    case CTPIPE_PARAMETER_ONE_OF:
        CT_EACH_ROW(part, row->parts) {
            ct_text_add(text, part == row->parts ? "" : "; or ");
            describe(text, part, is_brief);
        }
        break;
    }
}

void ct_parameter_describe(ct_text *text, const ctpipe_parameter *row) {
    describe(text, row, false);
}

void ct_parameter_describe_briefly(ct_text *text, const ctpipe_parameter *row) {
    describe(text, row, true);
}
