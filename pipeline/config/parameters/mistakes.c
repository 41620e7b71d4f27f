#include "pipeline/config/parameters/mistakes.h"

#include "pipeline/config/parameters/hints.h"

#include <string.h>

enum { MAX_QUOTED = 80 };

static ctpipe_status refuse(const ct_subject *subject, const ct_node *node, ct_text *text) {
    char *message;
    CT_TRY(ct_text_finish(text, &message, subject->document->error));
    ct_set_error_at(subject->document, node->line, node->column, "%s%s%s", subject->owner,
                    *subject->owner ? ": " : "", message);
    ct_free(message);
    return CTPIPE_ERROR_USAGE;
}

static void add_quoted(ct_text *text, const char *string) {
    size_t length = strnlen(string, MAX_QUOTED);
    while (length && (string[length] & 0xC0) == 0x80)
        length--;
    ct_text_printf(text, "'%.*s%s'", (int)length, string, string[length] ? "..." : "");
}

static void add_guess(ct_text *text, const ct_nearest *nearest) {
    const char *hint = ct_text_hint(nearest->wrong);
    if (hint)
        ct_text_printf(text, "; %s", hint);
    else if (nearest->is_close)
        ct_text_printf(text, "; did you mean '%.*s'?", nearest->length, nearest->name);
}

/* Offers the choices that the row takes, or with `keys` the names of its fields. */
static void offer(ct_nearest *nearest, const ctpipe_parameter *row, bool keys) {
    if (row->kind == CTPIPE_PARAMETER_CHOICE && !keys)
        for (ct_choice choice = {0}; ct_choice_next(row, &choice);)
            ct_nearest_offer(nearest, choice.text, (size_t)choice.length);
    CT_EACH_ROW(part, row->parts) {
        if (row->kind == CTPIPE_PARAMETER_FIELDS && keys)
            ct_nearest_offer(nearest, part->name, strlen(part->name));
        if (row->kind == CTPIPE_PARAMETER_ONE_OF)
            offer(nearest, part, keys);
    }
}

static ct_nearest nearest_in(const ctpipe_parameter *row, const char *wrong, bool keys) {
    ct_nearest nearest = {.wrong = wrong};
    offer(&nearest, row, keys);
    return nearest;
}

static ct_nearest nearest_key(const ctpipe_parameter *table, const char *key) {
    return nearest_in(&(ctpipe_parameter){.kind = CTPIPE_PARAMETER_FIELDS, .parts = table}, key,
                      true);
}

bool ct_key_is_misspelt(const ctpipe_parameter *table, const char *key) {
    return nearest_key(table, key).is_close;
}

static void add_found_list(ct_text *text, const ctpipe_parameter *row, const ct_node *node) {
    ct_text_printf(text, ", not a list of %d", node->count);
    /* [512,512] leaves an axis out; decimal commas make a list too long. */
    if ((row->flags & CTPIPE_FLAG_TRIPLE) && node->count == 2) {
        ct_text_add(text, "; give a value for the third axis too");
        return;
    }
    for (const ct_member *item = node->first; item; item = item->next) {
        if (item->after_tight_comma) {
            ct_text_add(text, "; " CT_HINT_COMMA);
            return;
        }
    }
}

static void add_found_map(ct_text *text, const ctpipe_parameter *row, const ct_node *node) {
    ct_text_add(text, ", not a map");
    if (!node->first)
        return;
    ct_text_add(text, " with ");
    add_quoted(text, node->first->key->text);
    ct_nearest nearest = nearest_in(row, node->first->key->text, true);
    if (row->kind == CTPIPE_PARAMETER_LIST && !row->parts)
        ct_text_add(text, "; put a dash and a space before each item");
    else if (ct_node_is_placeholder(node))
        ct_text_add(text, "; " CT_HINT_BRACES);
    else
        add_guess(text, &nearest);
}

ctpipe_status ct_refuse_value(const ct_subject *subject, const ctpipe_parameter *row,
                              const ct_node *node) {
    ct_text text = {0};
    ct_text_printf(&text, "'%s' %s ", subject->name,
                   node->kind == CT_NODE_NULL ? "has no value; it takes" : "takes");
    ct_parameter_describe(&text, row);
    if (node->kind == CT_NODE_SCALAR) {
        ct_nearest nearest = nearest_in(row, node->text, false);
        ct_text_add(&text, ", not ");
        add_quoted(&text, node->text);
        add_guess(&text, &nearest);
    } else if (node->kind == CT_NODE_LIST) {
        add_found_list(&text, row, node);
    } else if (node->kind == CT_NODE_MAP) {
        add_found_map(&text, row, node);
    }
    return refuse(subject, node, &text);
}

ctpipe_status ct_refuse_key(const ct_subject *subject, const ctpipe_parameter *table,
                            const ct_node *key) {
    ct_text text = {0};
    ct_nearest nearest = nearest_key(table, key->text);
    ct_text_add(&text, "unknown key ");
    add_quoted(&text, key->text);
    add_guess(&text, &nearest);
    ct_text_add(&text, nearest.name ? " (the keys are " : " (it takes none");
    ct_parameter_list_names(&text, table);
    ct_text_add(&text, ")");
    return refuse(subject, key, &text);
}

ctpipe_status ct_refuse_table_key(const ct_subject *subject, const ctpipe_parameter *row,
                                  const ct_node *key) {
    ct_text text = {0};
    ct_nearest nearest = nearest_in(&row->parts[0], key->text, false);
    ct_text_printf(&text, "each key of '%s' is ", subject->name);
    ct_parameter_describe(&text, &row->parts[0]);
    ct_text_add(&text, ", not ");
    add_quoted(&text, key->text);
    add_guess(&text, &nearest);
    return refuse(subject, key, &text);
}

ctpipe_status ct_refuse_missing(const ct_subject *subject, const ctpipe_parameter *row,
                                const ct_node *map) {
    ct_text text = {0};
    ct_text_printf(&text, "'%s' is required; it takes ", row->name);
    ct_parameter_describe(&text, row);
    return refuse(subject, map, &text);
}

ctpipe_status ct_refuse_repeat(const ct_subject *subject, const ct_node *first_key,
                               const ct_node *second_key) {
    ct_text text = {0};
    ct_text_add(&text, "duplicate key ");
    add_quoted(&text, second_key->text);
    ct_text_printf(&text, ", first given on line %d; remove one of the two", first_key->line);
    return refuse(subject, second_key, &text);
}
