/* Errors as values. */
#ifndef CT_CORE_BASE_ERROR_H
#define CT_CORE_BASE_ERROR_H

#include "core/base/causes.h"

#include <ctpipe/types.h>
#include <stdarg.h>

#define CT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define CT_TRY(expression)                                                                         \
    do {                                                                                           \
        ctpipe_status tried_status = (expression);                                                 \
        if (tried_status != CTPIPE_OK)                                                             \
            return tried_status;                                                                   \
    } while (0)

void ct_set_error(ctpipe_error *error, ctpipe_status status, const char *format, ...) CT_PRINTF(3);
void ct_set_error_list(ctpipe_error *error, ctpipe_status status, const char *format,
                       va_list arguments);
/* "<path>: cannot <action>: <strerror(errno)>" */
void ct_set_errno(ctpipe_error *error, ctpipe_status status, const char *action, const char *path);

/* Names the cause of the failure that `error` has just been given, and returns its status. The
 * cause stays through ct_blame and in copies of the error. */
ctpipe_status ct_set_cause(ctpipe_error *error, ct_cause cause);
/* The one that was named, or else the general one for the error's status. */
ct_cause ct_cause_of(const ctpipe_error *error);

/* Macros, so that the analyser sees which status comes back. */
#define ct_fail(error, status, ...) (ct_set_error(error, status, __VA_ARGS__), (status))
/* For whatever is wrong with a case's files. */
#define ct_fail_input(error, cause, ...)                                                           \
    (ct_set_error(error, CTPIPE_ERROR_INPUT, __VA_ARGS__), ct_set_cause(error, cause),             \
     CTPIPE_ERROR_INPUT)
#define ct_fail_errno(error, status, action, path)                                                 \
    (ct_set_errno(error, status, action, path), (status))
#define ct_fail_memory(error) ct_fail(error, CTPIPE_ERROR_MEMORY, "out of memory")

/* Puts "<context>: " before the message and returns the error's status. */
ctpipe_status ct_blame(ctpipe_error *error, const char *format, ...) CT_PRINTF(2);

#endif
