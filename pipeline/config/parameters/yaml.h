/* A YAML document as a small tree. Scalars stay text: the parameter tables say what they mean. */
#ifndef CT_PIPELINE_CONFIG_PARAMETERS_YAML_H
#define CT_PIPELINE_CONFIG_PARAMETERS_YAML_H

#include "core/base/memory.h"

#define CT_MAX_CONFIG_BYTES (4 * CT_MIB)

typedef enum ct_node_kind { CT_NODE_NULL, CT_NODE_SCALAR, CT_NODE_LIST, CT_NODE_MAP } ct_node_kind;

/* An alias is the very node of its anchor. */
typedef struct ct_node {
    ct_node_kind kind;
    const char *text; /* as written, "null" and "~" too; "" for a list or map */
    int line, column;
    struct ct_member *first;
    int count;
    bool holds_anchor; /* it has one, or something inside it has */
} ct_node;

/* A map lists its own members, then those that `<<` merges. Keys may repeat: the first counts,
 * unless ct_member_repeats says that it is a mistake. */
typedef struct ct_member {
    const ct_node *key, *value; /* no key in a list */
    const ct_node *home;        /* the list or map that it was written in */
    bool after_tight_comma;     /* the 5 of "1,5" */
    struct ct_member *next;
} ct_member;

/* Where a document's values live and its mistakes go. */
typedef struct ct_document {
    ct_arena *arena;
    const char *name;
    ctpipe_error *error;
} ct_document;

/* `text` is UTF-8. A document with nothing in it gives a null node. */
ctpipe_status ct_yaml_parse(const ct_document *document, const char *text, const ct_node **root);

/* For two members whose keys mean the same: whether the user wrote both in one map. */
bool ct_member_repeats(const ct_member *first, const ct_member *second);

/* Whether it is an unquoted {case}, which YAML reads as a map with a key and no colon. */
bool ct_node_is_placeholder(const ct_node *node);

/* Fails with "name:line:column: ...", or "name: ..." for line 0. `place` points to anything that
 * has a `line` and a `column`. */
#define ct_fail_at(document, place, ...)                                                           \
    (ct_set_error_at(document, (place)->line, (place)->column, __VA_ARGS__), CTPIPE_ERROR_USAGE)
void ct_set_error_at(const ct_document *document, int line, int column, const char *format, ...)
    CT_PRINTF(4);

#endif
