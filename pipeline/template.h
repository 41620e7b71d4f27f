/* Paths with {placeholders}. */
#ifndef CT_PIPELINE_TEMPLATE_H
#define CT_PIPELINE_TEMPLATE_H

#include "core/memory.h"

/* A list that a stage can extend on its stack. */
typedef struct ct_binding {
    const char *name, *value;
    const struct ct_binding *next;
} ct_binding;

/* A value is put in as it is and never expanded again. An unknown name is CTPIPE_ERROR_USAGE. */
char *ct_template_expand(ct_arena *arena, const char *text, const ct_binding *bindings,
                         ctpipe_error *error);
/* Refuses, with CTPIPE_ERROR_USAGE, a path that leaves the output folder, enters records/ or
 * .ctpipe/, or is one of the reports. Tidies "./" and "//" away in place. */
ctpipe_status ct_output_path_check(char *path, ctpipe_error *error);

#endif
