#include "core/base/warnings.h"

#include <string.h>

ctpipe_status ct_warn(ct_warnings *warnings, ctpipe_error *error, const char *code,
                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *message = ct_arena_vprintf(warnings->arena, error, format, arguments);
    va_end(arguments);
    if (!message)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->items[i].code, code) == 0 &&
            strcmp(warnings->items[i].message, message) == 0)
            return CTPIPE_OK;

    const char *kept_code = ct_arena_copy(warnings->arena, code, strlen(code), error);
    ct_warning *items =
        ct_arena_grow(warnings->arena, warnings->items, warnings->count, sizeof *items, error);
    if (!kept_code || !items)
        return CTPIPE_ERROR_MEMORY;
    items[warnings->count++] = (ct_warning){kept_code, message};
    warnings->items = items;
    return CTPIPE_OK;
}

void ct_withdraw_warnings(ct_warnings *warnings, size_t from, const char *code) {
    size_t kept = from;
    for (size_t i = from; i < warnings->count; i++)
        if (strcmp(warnings->items[i].code, code) != 0)
            warnings->items[kept++] = warnings->items[i];
    warnings->count = kept;
}
