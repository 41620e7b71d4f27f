/* Paths with {placeholders}. A placeholder is a word in braces, in any letter case; other braces
 * are plain text. */
#ifndef CT_PIPELINE_CONFIG_TEMPLATE_H
#define CT_PIPELINE_CONFIG_TEMPLATE_H

#include "core/base/memory.h"

/* A list that a stage can extend on its stack. The first of a name counts. */
typedef struct ct_binding {
    const char *name, *value;
    const struct ct_binding *next;
} ct_binding;

/* Where the first placeholder starts, or NULL. `length` includes its braces. */
const char *ct_template_next(const char *text, size_t *length);
/* Whether the text has the placeholder of that name. */
bool ct_template_has(const char *text, const char *name);
/* The value for a placeholder that ct_template_next found, or NULL. */
const char *ct_template_value(const ct_binding *bindings, const char *placeholder, size_t length);
bool ct_is_bound(const ct_binding *bindings, const char *name);
/* A new first binding before `next`; keeps the pointers. */
const ct_binding *ct_bind(ct_arena *arena, const char *name, const char *value,
                          const ct_binding *next, ctpipe_error *error);

/* A value is put in as it is and never expanded again. An unknown name is CTPIPE_ERROR_USAGE. */
char *ct_template_expand(ct_arena *arena, const char *text, const ct_binding *bindings,
                         ctpipe_error *error);
/* The path of a file to read: `text` expanded and joined to `folder`, or as it stands if a file
 * has that very name. */
char *ct_template_input_path(ct_arena *arena, const char *folder, const char *text,
                             const ct_binding *bindings, ctpipe_error *error);
/* Refuses, with CTPIPE_ERROR_USAGE, a path that leaves the output folder, enters records/ or
 * .ctpipe/, or is one of the reports. Tidies "./" and "//" away in place. */
ctpipe_status ct_output_path_check(char *path, ctpipe_error *error);

#endif
