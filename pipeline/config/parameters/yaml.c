#include "pipeline/config/parameters/yaml.h"

#include "core/base/letter_case.h"
#include "pipeline/config/parameters/hints.h"

#include <string.h>
#include <yaml.h>

enum { MAX_DEPTH = 32, MAX_VALUES = 100000, MAX_ANCHORS = 1000 };

/* The size of a tree with its aliases written out. */
typedef struct expansion {
    size_t values, bytes;
} expansion;

typedef struct anchor {
    const char *name;
    const ct_node *node;
    expansion size;
} anchor;

typedef struct builder {
    const ct_document *document;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    struct {
        int line, column;
    } place;            /* of the event */
    size_t last_number; /* where the event before it ended, if that was a bare number; else 0 */
    anchor *anchors;
    size_t anchor_count;
    expansion size;
} builder;

void ct_set_error_at(const ct_document *document, int line, int column, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ct_set_error_list(document->error, CTPIPE_ERROR_USAGE, format, arguments);
    va_end(arguments);
    if (line)
        ct_blame(document->error, "%s:%d:%d", document->name, line, column);
    else
        ct_blame(document->error, "%s", document->name);
}

bool ct_member_repeats(const ct_member *first, const ct_member *second) {
    return first->home == second->home &&
           (first->key != second->key || first->value != second->value);
}

bool ct_node_is_placeholder(const ct_node *node) {
    if (node->kind != CT_NODE_MAP || node->count != 1)
        return false;
    const ct_node *key = node->first->key, *value = node->first->value;
    return value->kind == CT_NODE_NULL && value->line == key->line &&
           value->column == key->column + (int)strlen(key->text) && !ct_text_hint(key->text);
}

static void place_at_byte(builder *self, size_t offset) {
    self->place.line = self->place.column = 1;
    for (size_t i = 0; i < offset && self->text[i]; i++) {
        if (self->text[i] == '\n') {
            self->place.line++;
            self->place.column = 1;
        } else if ((self->text[i] & 0xC0) != 0x80) {
            self->place.column++;
        }
    }
}

static void place_at_mark(builder *self, yaml_mark_t mark) {
    self->place.line = (int)mark.line + 1;
    self->place.column = (int)mark.column + 1;
}

static ctpipe_status fail_syntax(builder *self) {
    const yaml_parser_t *parser = &self->parser;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return ct_fail_memory(self->document->error);
    if (parser->error == YAML_READER_ERROR) {
        place_at_byte(self, parser->problem_offset);
        return ct_fail_at(self->document, &self->place, "%s; delete the invisible character here",
                          parser->problem);
    }
    ct_syntax_problem problem = {parser->problem, parser->context ? parser->context : "",
                                 (int)parser->problem_mark.line + 1};
    bool blames_context;
    const char *hint = ct_syntax_hint(self->text, &problem, &blames_context);
    place_at_mark(self, blames_context ? parser->context_mark : parser->problem_mark);
    return ct_fail_at(self->document, &self->place, "%s (YAML: %s%s%s)", hint, problem.problem,
                      *problem.context ? " " : "", problem.context);
}

static bool is_bare(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
}

static bool is_bare_digits(const yaml_event_t *event, bool takes_sign) {
    if (!is_bare(event))
        return false;
    const char *text = (const char *)event->data.scalar.value;
    text += takes_sign && (*text == '-' || *text == '+');
    return *text && !text[strspn(text, "0123456789")];
}

static ctpipe_status advance(builder *self) {
    self->last_number = is_bare_digits(&self->event, true) ? self->event.end_mark.index : 0;
    yaml_event_delete(&self->event);
    if (!yaml_parser_parse(&self->parser, &self->event))
        return fail_syntax(self);
    place_at_mark(self, self->event.start_mark);
    return CTPIPE_OK;
}

static ctpipe_status spend(builder *self, expansion size) {
    self->size.values += size.values;
    self->size.bytes += size.bytes;
    if (self->size.values > MAX_VALUES || self->size.bytes > CT_MAX_CONFIG_BYTES)
        return ct_fail_at(self->document, &self->place,
                          "the config is past the limit of %d values or %zu MiB, with its aliases "
                          "written out; a manifest holds long lists of scans",
                          MAX_VALUES, CT_MAX_CONFIG_BYTES / CT_MIB);
    return CTPIPE_OK;
}

static ctpipe_status read_alias(builder *self, const ct_node **node) {
    const char *name = (const char *)self->event.data.alias.anchor;
    for (size_t i = self->anchor_count; i-- > 0;) {
        if (strcmp(self->anchors[i].name, name) == 0) {
            *node = self->anchors[i].node;
            return spend(self, self->anchors[i].size);
        }
    }
    return ct_fail_at(self->document, &self->place,
                      "no anchor &%.80s ends before this alias; " CT_HINT_STAR, name);
}

static ctpipe_status add_anchor(builder *self, const char *name, ct_node *node, expansion before) {
    if (self->anchor_count == MAX_ANCHORS)
        return ct_fail_at(self->document, node, "past the limit of %d anchors", MAX_ANCHORS);
    self->anchors = ct_arena_grow(self->document->arena, self->anchors, self->anchor_count,
                                  sizeof *self->anchors, self->document->error);
    if (!self->anchors)
        return CTPIPE_ERROR_MEMORY;
    expansion size = {self->size.values - before.values, self->size.bytes - before.bytes};
    self->anchors[self->anchor_count++] = (anchor){name, node, size};
    node->holds_anchor = true;
    return CTPIPE_OK;
}

/* The standard tags say nothing that the tables do not; any other would be silently lost. */
static ctpipe_status check_tag(builder *self, const char *tag) {
    static const char prefix[] = "tag:yaml.org,2002:";
    static const char *const standard[] = {"str", "int", "float", "bool", "null", "seq", "map"};
    if (!tag)
        return CTPIPE_OK;
    if (strncmp(tag, prefix, sizeof prefix - 1) == 0)
        for (size_t i = 0; i < CT_COUNT(standard); i++)
            if (strcmp(tag + sizeof prefix - 1, standard[i]) == 0)
                return CTPIPE_OK;
    return ct_fail_at(
        self->document, &self->place,
        "the tag '%.80s' means nothing here; put quotes around text that starts with !", tag);
}

static ctpipe_status read_scalar(builder *self, ct_node *node) {
    const char *text = (const char *)self->event.data.scalar.value;
    size_t length = self->event.data.scalar.length;
    if (strlen(text) != length)
        return ct_fail_at(self->document, node, "text cannot hold a zero byte; " CT_HINT_BACKSLASH);
    CT_TRY(spend(self, (expansion){0, length}));
    bool is_null = is_bare(&self->event) &&
                   (length == 0 || strcmp(text, "~") == 0 || ct_same_word(text, "null"));
    node->kind = is_null ? CT_NODE_NULL : CT_NODE_SCALAR;
    node->text = ct_arena_copy(self->document->arena, text, length, self->document->error);
    return node->text ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status append(builder *self, ct_member ***tail, ct_member member) {
    ct_member *copy = ct_arena_alloc(self->document->arena, 1, sizeof *copy, self->document->error);
    if (!copy)
        return CTPIPE_ERROR_MEMORY;
    *copy = member;
    copy->next = NULL;
    **tail = copy;
    *tail = &copy->next;
    return CTPIPE_OK;
}

static ctpipe_status merge_map(builder *self, ct_member ***tail, const ct_node *source) {
    if (source->kind != CT_NODE_MAP)
        return ct_fail_at(self->document, source, "<< takes a map, or a list of maps");
    CT_TRY(spend(self, (expansion){(size_t)source->count, 0}));
    for (const ct_member *member = source->first; member; member = member->next)
        CT_TRY(append(self, tail, *member));
    return CTPIPE_OK;
}

static ctpipe_status merge(builder *self, ct_member ***tail, const ct_node *source) {
    if (source->kind != CT_NODE_LIST)
        return merge_map(self, tail, source);
    for (const ct_member *item = source->first; item; item = item->next)
        CT_TRY(merge_map(self, tail, item->value));
    return CTPIPE_OK;
}

static ctpipe_status read_node(builder *self, int depth, const ct_node **out);

/* Starts on the member's first event and ends on its last. */
static ctpipe_status read_member(builder *self, const ct_node *home, int depth, ct_member *member) {
    *member = (ct_member){.home = home};
    member->after_tight_comma = self->last_number && is_bare_digits(&self->event, false) &&
                                self->event.start_mark.index == self->last_number + 1 &&
                                self->event.start_mark.column > 0;
    if (home->kind == CT_NODE_LIST)
        return read_node(self, depth, &member->value);
    CT_TRY(read_node(self, depth, &member->key));
    if (member->key->kind == CT_NODE_LIST || member->key->kind == CT_NODE_MAP)
        return ct_fail_at(self->document, member->key, "a key must be a name; " CT_HINT_BRACES);
    if (strncmp(member->key->text, CT_NO_BREAK_SPACE, strlen(CT_NO_BREAK_SPACE)) == 0)
        return ct_fail_at(self->document, member->key, "%s", ct_text_hint(member->key->text));
    CT_TRY(advance(self));
    CT_TRY(read_node(self, depth, &member->value));
    if (member->after_tight_comma && member->value->kind == CT_NODE_NULL)
        return ct_fail_at(self->document, member->key, CT_HINT_COMMA);
    return CTPIPE_OK;
}

static ctpipe_status read_members(builder *self, ct_node *node, int depth) {
    if (depth > MAX_DEPTH)
        return ct_fail_at(self->document, node, "nested past the limit of %d levels", MAX_DEPTH);
    ct_member **tail = &node->first;
    const ct_node *merged = NULL;
    CT_TRY(advance(self));
    while (self->event.type != YAML_SEQUENCE_END_EVENT &&
           self->event.type != YAML_MAPPING_END_EVENT) {
        ct_member member;
        CT_TRY(read_member(self, node, depth, &member));
        node->holds_anchor |= member.value->holds_anchor;
        if (!member.key || strcmp(member.key->text, "<<") != 0)
            CT_TRY(append(self, &tail, member));
        else if (merged)
            return ct_fail_at(self->document, member.key,
                              "duplicate key '<<'; merge several maps with <<: [*first, *second]");
        else
            merged = member.value;
        CT_TRY(advance(self));
    }
    if (merged)
        CT_TRY(merge(self, &tail, merged));
    for (const ct_member *member = node->first; member; member = member->next)
        node->count++;
    return CTPIPE_OK;
}

static ct_node *new_node(builder *self) {
    ct_node *node = ct_arena_alloc(self->document->arena, 1, sizeof *node, self->document->error);
    if (node)
        *node = (ct_node){.text = "", .line = self->place.line, .column = self->place.column};
    return node;
}

static ctpipe_status read_node(builder *self, int depth, const ct_node **out) {
    const yaml_event_t *event = &self->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(self, out);
    expansion before = self->size;
    CT_TRY(spend(self, (expansion){1, 0}));
    /* The data of all three events starts with an anchor and a tag. */
    CT_TRY(check_tag(self, (const char *)event->data.scalar.tag));
    const char *name = (const char *)event->data.scalar.anchor;
    if (name) {
        name = ct_arena_copy(self->document->arena, name, strlen(name), self->document->error);
        if (!name)
            return CTPIPE_ERROR_MEMORY;
    }
    ct_node *node = new_node(self);
    if (!node)
        return CTPIPE_ERROR_MEMORY;
    *out = node;
    if (event->type == YAML_SCALAR_EVENT) {
        CT_TRY(read_scalar(self, node));
    } else {
        node->kind = event->type == YAML_MAPPING_START_EVENT ? CT_NODE_MAP : CT_NODE_LIST;
        CT_TRY(read_members(self, node, depth + 1));
    }
    return name ? add_anchor(self, name, node, before) : CTPIPE_OK;
}

/* Empty documents, as a closing "---" leaves one, are passed over. */
static ctpipe_status read_stream(builder *self, const ct_node **root) {
    CT_TRY(advance(self));
    *root = new_node(self);
    if (!*root)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(advance(self));
    while (self->event.type == YAML_DOCUMENT_START_EVENT) {
        ct_node start = {.line = self->place.line, .column = self->place.column};
        const ct_node *node;
        CT_TRY(advance(self));
        CT_TRY(read_node(self, 0, &node));
        if ((*root)->kind == CT_NODE_NULL)
            *root = node;
        else if (node->kind != CT_NODE_NULL)
            return ct_fail_at(self->document, &start,
                              "a second document starts here; remove the '---', or give each "
                              "config a file of its own");
        CT_TRY(advance(self));
        CT_TRY(advance(self));
    }
    return CTPIPE_OK;
}

/* libyaml compares each %TAG line with all before it, ahead of any event that could be counted. */
static ctpipe_status refuse_many_directives(builder *self) {
    const char *found = self->text;
    for (int count = 0; (found = strstr(found, "%TAG")); count++, found++) {
        if (count == MAX_ANCHORS) {
            place_at_byte(self, (size_t)(found - self->text));
            return ct_fail_at(self->document, &self->place, "past the limit of %d %%TAG lines",
                              MAX_ANCHORS);
        }
    }
    return CTPIPE_OK;
}

ctpipe_status ct_yaml_parse(const ct_document *document, const char *text, const ct_node **root) {
    builder self = {.document = document, .text = text};
    CT_TRY(refuse_many_directives(&self));
    if (!yaml_parser_initialize(&self.parser))
        return ct_fail_memory(document->error);
    yaml_parser_set_input_string(&self.parser, (const unsigned char *)text, strlen(text));
    yaml_parser_set_encoding(&self.parser, YAML_UTF8_ENCODING);
    ctpipe_status status = read_stream(&self, root);
    yaml_event_delete(&self.event);
    yaml_parser_delete(&self.parser);
    return status;
}
