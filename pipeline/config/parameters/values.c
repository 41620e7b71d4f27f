#include "pipeline/config/parameters/values.h"

#include "core/base/letter_case.h"
#include "pipeline/config/parameters/hints.h"
#include "pipeline/config/parameters/mistakes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Past this, a double skips whole numbers. */
#define MAX_WHOLE 0x1p53

static ctpipe_status read_value(const ct_subject *subject, const ctpipe_parameter *row,
                                const ct_node *node, ctpipe_value *value);

static void *allocate(const ct_subject *subject, int count, size_t size) {
    const ct_document *document = subject->document;
    return ct_arena_alloc(document->arena, (size_t)count, size, document->error);
}

static void set_members(ctpipe_value *value, ctpipe_value_kind kind, ctpipe_value *members,
                        int count) {
    for (int i = 0; i < count; i++)
        members[i].next = i + 1 < count ? &members[i + 1] : NULL;
    value->kind = kind;
    value->first = count ? members : NULL;
    value->count = count;
}

const char *ct_boolean_word(const char *text) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < CT_COUNT(words); i++)
        if (ct_same_word(text, words[i]))
            return words[i % 2];
    return NULL;
}

static bool read_boolean(const char *text, ctpipe_value *value) {
    value->kind = CTPIPE_VALUE_BOOLEAN;
    value->text = ct_boolean_word(text);
    value->number = value->text && *value->text == 't';
    return value->text != NULL;
}

static bool read_number(const ctpipe_parameter *row, const char *text, ctpipe_value *value) {
    double number;
    if (!ct_parse_number(text, &number))
        return false;
    if (row->kind == CTPIPE_PARAMETER_INTEGER &&
        (number != floor(number) || fabs(number) > MAX_WHOLE))
        return false;
    ct_bounds bounds = ct_parameter_bounds(row);
    value->kind = CTPIPE_VALUE_NUMBER;
    value->number = number;
    return (bounds.above_min ? number > bounds.min : number >= bounds.min) && number <= bounds.max;
}

/* As spelt; or else as the same truth value or number in other words. */
static bool find_choice(const ctpipe_parameter *row, const char *text, ct_choice *choice) {
    for (*choice = (ct_choice){0}; ct_choice_next(row, choice);)
        if (ct_choice_is(choice, text))
            return true;
    const char *truth = ct_boolean_word(text);
    double given, offered;
    bool is_number = ct_parse_number(text, &given);
    for (*choice = (ct_choice){0}; ct_choice_next(row, choice);)
        if ((truth && ct_choice_is(choice, truth)) ||
            (is_number && ct_choice_number(choice, &offered) && offered == given))
            return true;
    return false;
}

static ctpipe_status read_choice(const ct_subject *subject, const ctpipe_parameter *row,
                                 const ct_node *node, ctpipe_value *value) {
    ct_choice choice;
    if (!find_choice(row, node->text, &choice))
        return ct_refuse_value(subject, row, node);
    value->kind = CTPIPE_VALUE_TEXT;
    value->number = choice.index;
    value->text = ct_arena_copy(subject->document->arena, choice.text, (size_t)choice.length,
                                subject->document->error);
    return value->text ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

const char *ct_home_of(const char *path, const char **rest) {
    const char *home = getenv("HOME");
    if (path[0] != '~' || (path[1] && path[1] != '/') || !home || !*home)
        return NULL;
    *rest = path + 1 + strspn(path + 1, "/");
    return home;
}

static ctpipe_status read_text(const ct_subject *subject, const ctpipe_parameter *row,
                               const ct_node *node, ctpipe_value *value) {
    const ct_document *document = subject->document;
    value->kind = CTPIPE_VALUE_TEXT;
    if (row->kind == CTPIPE_PARAMETER_TEXT)
        return CTPIPE_OK;
    if (!*node->text)
        return ct_refuse_value(subject, row, node);
    if (strpbrk(node->text, CT_ESCAPED_CHARACTERS))
        return ct_fail_at(document, node, "'%s' holds a control character; " CT_HINT_BACKSLASH,
                          subject->name);
    const char *rest, *home = ct_home_of(node->text, &rest);
    if (home)
        value->text = ct_arena_printf(document->arena, document->error, "%s/%s", home, rest);
    return value->text ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status read_scalar(const ct_subject *subject, const ctpipe_parameter *row,
                                 const ct_node *node, ctpipe_value *value) {
    bool fits;
    value->text = node->text;
    switch (row->kind) {
    case CTPIPE_PARAMETER_BOOLEAN: fits = read_boolean(node->text, value); break;
    case CTPIPE_PARAMETER_INTEGER:
    case CTPIPE_PARAMETER_NUMBER: fits = read_number(row, node->text, value); break;
    case CTPIPE_PARAMETER_CHOICE: return read_choice(subject, row, node, value);
    default: return read_text(subject, row, node, value);
    }
    return fits ? CTPIPE_OK : ct_refuse_value(subject, row, node);
}

/* [1,5, 3] is a valid triple and [0,5, 99,5] a valid list, but hardly the ones that were meant.
 * Commas that are all tight, or all followed by a space, part values. */
static const ct_member *suspect_comma(const ct_node *list) {
    const ct_member *tight = NULL;
    bool spaced = false;
    for (const ct_member *item = list->first; item && item->next; item = item->next) {
        const ct_node *left = item->value, *right = item->next->value;
        if (item->next->after_tight_comma)
            tight = tight ? tight : item;
        else
            spaced |= right->line != left->line ||
                      (size_t)(right->column - left->column) > strlen(left->text) + 1;
    }
    return spaced ? tight : NULL;
}

/* A scalar serves for all `count` items. */
static ctpipe_status read_items(const ct_subject *subject, const ctpipe_parameter *item_row,
                                const ct_node *node, int count, ctpipe_value *value) {
    const ct_member *suspect = suspect_comma(node);
    if (suspect && item_row->kind == CTPIPE_PARAMETER_NUMBER)
        return ct_fail_at(subject->document, suspect->value, "'%s': " CT_HINT_COMMA, subject->name);
    ctpipe_value *items = allocate(subject, count, sizeof *items);
    if (!items)
        return CTPIPE_ERROR_MEMORY;
    const ct_member *member = node->first;
    for (int i = 0; i < count; i++, member = member ? member->next : NULL)
        CT_TRY(read_value(subject, item_row, member ? member->value : node, &items[i]));
    set_members(value, CTPIPE_VALUE_LIST, items, count);
    return CTPIPE_OK;
}

static ctpipe_status read_triple(const ct_subject *subject, const ctpipe_parameter *row,
                                 const ct_node *node, ctpipe_value *value) {
    if (node->kind == CT_NODE_LIST && node->count != 3)
        return ct_refuse_value(subject, row, node);
    ctpipe_parameter item_row = *row;
    item_row.flags &= ~(unsigned)CTPIPE_FLAG_TRIPLE;
    return read_items(subject, &item_row, node, 3, value);
}

static ctpipe_status read_list(const ct_subject *subject, const ctpipe_parameter *row,
                               const ct_node *node, ctpipe_value *value) {
    int count = node->kind == CT_NODE_LIST ? node->count : 1;
    if (count < row->min_count || (row->max_count && count > row->max_count))
        return ct_refuse_value(subject, row, node);
    if (row->parts)
        return read_items(subject, row->parts, node, count, value);
    value->kind = CTPIPE_VALUE_LIST;
    return CTPIPE_OK;
}

typedef struct table_entry {
    const ct_member *member;
    ctpipe_value key;
    int index;
} table_entry;

static int compare_keys(const ctpipe_value *a, const ctpipe_value *b) {
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    if (a->kind == CTPIPE_VALUE_TEXT)
        return strcmp(a->text, b->text);
    return (a->number > b->number) - (a->number < b->number);
}

static int by_index(const void *a, const void *b) {
    return ((const table_entry *)a)->index - ((const table_entry *)b)->index;
}

static int by_key(const void *a, const void *b) {
    int order = compare_keys(&((const table_entry *)a)->key, &((const table_entry *)b)->key);
    return order ? order : by_index(a, b);
}

/* Keeps the first entry of each key, in the order written. 1 and 1.0 are one key. */
static ctpipe_status drop_overridden(const ct_subject *subject, table_entry *entries, int *count) {
    qsort(entries, (size_t)*count, sizeof *entries, by_key);
    int kept = 0;
    for (int i = 0; i < *count; i++) {
        const table_entry *first = kept ? &entries[kept - 1] : NULL;
        if (!first || compare_keys(&first->key, &entries[i].key) != 0)
            entries[kept++] = entries[i];
        else if (ct_member_repeats(first->member, entries[i].member))
            return ct_refuse_repeat(subject, first->member->key, entries[i].member->key);
    }
    qsort(entries, (size_t)kept, sizeof *entries, by_index);
    *count = kept;
    return CTPIPE_OK;
}

static ctpipe_status read_table(const ct_subject *subject, const ctpipe_parameter *row,
                                const ct_node *node, ctpipe_value *value) {
    table_entry *entries = allocate(subject, node->count, sizeof *entries);
    ctpipe_value *members = entries ? allocate(subject, node->count, sizeof *members) : NULL;
    if (!members)
        return CTPIPE_ERROR_MEMORY;
    int count = 0;
    for (const ct_member *member = node->first; member; member = member->next, count++) {
        entries[count] = (table_entry){.member = member, .index = count};
        ctpipe_status status =
            read_value(subject, &row->parts[0], member->key, &entries[count].key);
        if (status == CTPIPE_ERROR_USAGE)
            return ct_refuse_table_key(subject, row, member->key);
        CT_TRY(status);
    }
    CT_TRY(drop_overridden(subject, entries, &count));
    if (count < row->min_count || (row->max_count && count > row->max_count))
        return ct_refuse_value(subject, row, node);
    for (int i = 0; i < count; i++) {
        CT_TRY(read_value(subject, &row->parts[1], entries[i].member->value, &members[i]));
        members[i].key = &entries[i].key;
    }
    set_members(value, CTPIPE_VALUE_MAP, members, count);
    return CTPIPE_OK;
}

/* Whether the node is the kind of thing that the row takes, be its content right or not. */
static bool has_shape(const ctpipe_parameter *row, const ct_node *node) {
    switch (row->kind) {
    case CTPIPE_PARAMETER_ONE_OF: return node->kind != CT_NODE_NULL;
    case CTPIPE_PARAMETER_FIELDS:
    case CTPIPE_PARAMETER_TABLE: return node->kind == CT_NODE_MAP;
    case CTPIPE_PARAMETER_LIST:
        return node->kind == CT_NODE_LIST ||
               (node->kind == CT_NODE_SCALAR && row->parts && row->min_count <= 1);
    default:
        return node->kind == CT_NODE_SCALAR ||
               (node->kind == CT_NODE_LIST && (row->flags & CTPIPE_FLAG_TRIPLE));
    }
}

/* The part whose own complaint says more than a list of all the forms would, or NULL. */
static const ctpipe_parameter *likeliest_part(const ctpipe_parameter *row, const ct_node *node) {
    if (node->kind == CT_NODE_SCALAR || ct_node_is_placeholder(node))
        return NULL;
    const ctpipe_parameter *likeliest = NULL;
    int candidates = 0;
    CT_EACH_ROW(part, row->parts) {
        if (!has_shape(part, node))
            continue;
        if (part->kind == CTPIPE_PARAMETER_FIELDS && node->first &&
            ct_parameter_find(part->parts, node->first->key->text))
            return part;
        likeliest = part;
        candidates++;
    }
    return candidates == 1 ? likeliest : NULL;
}

static ctpipe_status read_one_of(const ct_subject *subject, const ctpipe_parameter *row,
                                 const ct_node *node, ctpipe_value *value) {
    ctpipe_error complaint;
    const ct_document trial = {subject->document->arena, subject->document->name, &complaint};
    const ct_subject on_trial = {&trial, subject->owner, subject->name};
    /* Lists come last, so that a scalar is a list of one only where nothing else takes it. */
    for (int lists = 0; lists < 2; lists++) {
        CT_EACH_ROW(part, row->parts) {
            if ((part->kind == CTPIPE_PARAMETER_LIST) != lists || !has_shape(part, node))
                continue;
            ctpipe_status status = read_value(&on_trial, part, node, value);
            if (status == CTPIPE_OK)
                return status;
            if (status == CTPIPE_ERROR_MEMORY)
                return ct_fail_memory(subject->document->error);
        }
    }
    const ctpipe_parameter *likeliest = likeliest_part(row, node);
    return likeliest ? read_value(subject, likeliest, node, value)
                     : ct_refuse_value(subject, row, node);
}

static ctpipe_status read_value(const ct_subject *subject, const ctpipe_parameter *row,
                                const ct_node *node, ctpipe_value *value) {
    *value = (ctpipe_value){.line = node->line, .column = node->column};
    if (!has_shape(row, node))
        return ct_refuse_value(subject, row, node);
    switch (row->kind) {
    case CTPIPE_PARAMETER_ONE_OF: return read_one_of(subject, row, node, value);
    case CTPIPE_PARAMETER_LIST: return read_list(subject, row, node, value);
    case CTPIPE_PARAMETER_TABLE: return read_table(subject, row, node, value);
    case CTPIPE_PARAMETER_FIELDS:
        return ct_read_fields(subject->document, subject->name, row->parts, node, value);
    default:
        return row->flags & CTPIPE_FLAG_TRIPLE ? read_triple(subject, row, node, value)
                                               : read_scalar(subject, row, node, value);
    }
}

/* A default has no place in the config. Every value is this file's own, and so writable. */
static void clear_places(const ctpipe_value *value) {
    for (; value; value = value->next) {
        ((ctpipe_value *)value)->line = ((ctpipe_value *)value)->column = 0;
        clear_places(value->key);
        clear_places(value->first);
    }
}

ctpipe_status ct_read_default(const ct_document *document, const ctpipe_parameter *row,
                              ctpipe_value *value) {
    ct_document fallback = {document->arena, "a default", document->error};
    /* Text needs no quotes here, though "{case}.nii.gz" would in a config. */
    bool is_text = row->kind == CTPIPE_PARAMETER_TEXT ||
                   row->kind == CTPIPE_PARAMETER_VOLUME_FILE ||
                   row->kind == CTPIPE_PARAMETER_OUTPUT_PATH;
    const ct_node bare = {.kind = CT_NODE_SCALAR, .text = row->fallback};
    const ct_node *node = &bare;
    if (!is_text || *row->fallback == '"' || *row->fallback == '\'')
        CT_TRY(ct_yaml_parse(&fallback, row->fallback, &node));
    CT_TRY(read_value(&(ct_subject){&fallback, "", row->name}, row, node, value));
    clear_places(value);
    return CTPIPE_OK;
}

/* Sets given[i] to the member for row i, and reads it; "null" and "~" leave it unset. */
static ctpipe_status read_given(ct_subject subject, const ctpipe_parameter *table,
                                const ct_node *node, const ct_member **given,
                                ctpipe_value *members) {
    for (const ct_member *member = node->first; member; member = member->next) {
        const ctpipe_parameter *row = ct_parameter_find(table, member->key->text);
        if (!row)
            return ct_refuse_key(&subject, table, member->key);
        const ct_member *earlier = given[row - table];
        if (earlier && ct_member_repeats(earlier, member))
            return ct_refuse_repeat(&subject, earlier->key, member->key);
        if (earlier)
            continue;
        given[row - table] = member;
        subject.name = row->name;
        if (member->value->kind != CT_NODE_NULL || !*member->value->text)
            CT_TRY(read_value(&subject, row, member->value, &members[row - table]));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_read_fields(const ct_document *document, const char *owner,
                             const ctpipe_parameter *table, const ct_node *node,
                             ctpipe_value *map) {
    ct_subject subject = {document, owner, owner};
    int rows = 0;
    CT_EACH_ROW(row, table) {
        rows++;
    }
    const ct_member **given = allocate(&subject, rows, sizeof(const ct_member *));
    ctpipe_value *members = given ? allocate(&subject, 2 * rows, sizeof *members) : NULL;
    if (!members)
        return CTPIPE_ERROR_MEMORY;
    ctpipe_value *keys = members + rows;
    CT_TRY(read_given(subject, table, node, given, members));

    int count = 0;
    for (int i = 0; i < rows; i++) {
        if (!members[i].kind && (table[i].flags & CTPIPE_FLAG_REQUIRED))
            return ct_refuse_missing(&subject, &table[i], node);
        if (!members[i].kind && table[i].fallback)
            CT_TRY(ct_read_default(document, &table[i], &members[i]));
        if (!members[i].kind)
            continue;
        keys[i] = (ctpipe_value){.kind = CTPIPE_VALUE_TEXT, .text = table[i].name};
        members[i].key = &keys[i];
        members[count++] = members[i];
    }
    *map = (ctpipe_value){.line = node->line, .column = node->column};
    set_members(map, CTPIPE_VALUE_MAP, members, count);
    return CTPIPE_OK;
}
