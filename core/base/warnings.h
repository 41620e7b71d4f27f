/* Warnings collected for a record. Each code is listed in docs/warnings.md. */
#ifndef CT_CORE_BASE_WARNINGS_H
#define CT_CORE_BASE_WARNINGS_H

#include "core/base/memory.h"

typedef struct ct_warning {
    const char *code, *message;
} ct_warning;

/* Starts as {.arena = ...}; not thread-safe. */
typedef struct ct_warnings {
    ct_arena *arena;
    ct_warning *items;
    size_t count;
} ct_warnings;

/* A warning that is already there is not added again. */
ctpipe_status ct_warn(ct_warnings *warnings, ctpipe_error *error, const char *code,
                      const char *format, ...) CT_PRINTF(4);
/* Removes those with this code, from the index `from` on. */
void ct_withdraw_warnings(ct_warnings *warnings, size_t from, const char *code);

#endif
