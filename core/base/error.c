#include "core/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The layout of ctpipe_error is frozen and has no member for a cause. So the cause is kept in the
 * last byte of `message`, and the text always ends before it. */
#define CAUSE_BYTE (sizeof((ctpipe_error *)0)->message - 1)

void ct_set_error_list(ctpipe_error *error, ctpipe_status status, const char *format,
                       va_list arguments) {
    /* An argument may be the old message. */
    char message[CAUSE_BYTE];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->message[CAUSE_BYTE] = CT_CAUSE_UNNAMED;
    error->status = status;
}

ctpipe_status ct_set_cause(ctpipe_error *error, ct_cause cause) {
    error->message[CAUSE_BYTE] = (char)cause;
    return error->status;
}

ct_cause ct_cause_of(const ctpipe_error *error) {
    static const ct_cause general[] = {[CTPIPE_ERROR_USAGE] = CT_CAUSE_BAD_SETTING,
                                       [CTPIPE_ERROR_INPUT] = CT_CAUSE_BAD_INPUT,
                                       [CTPIPE_ERROR_OUTPUT] = CT_CAUSE_CANNOT_WRITE,
                                       [CTPIPE_ERROR_STAGE] = CT_CAUSE_STAGE_FAILED,
                                       [CTPIPE_ERROR_MEMORY] = CT_CAUSE_OUT_OF_MEMORY,
                                       [CTPIPE_ERROR_DEVICE] = CT_CAUSE_GPU_FAILED,
                                       [CTPIPE_ERROR_CANCELLED] = CT_CAUSE_INTERRUPTED};
    ct_cause named = (ct_cause)error->message[CAUSE_BYTE];
    return named != CT_CAUSE_UNNAMED ? named : general[error->status];
}

void ct_set_error(ctpipe_error *error, ctpipe_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ct_set_error_list(error, status, format, arguments);
    va_end(arguments);
}

void ct_set_errno(ctpipe_error *error, ctpipe_status status, const char *action, const char *path) {
    char buffer[128];
    ct_cause cause = errno == ENOENT ? CT_CAUSE_MISSING_FILE : CT_CAUSE_CANNOT_READ;
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    ct_set_error(error, status, "%s: cannot %s: %s", path, action, reason);
    if (status == CTPIPE_ERROR_INPUT)
        ct_set_cause(error, cause);
}

ctpipe_status ct_blame(ctpipe_error *error, const char *format, ...) {
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    ct_cause named = (ct_cause)error->message[CAUSE_BYTE];
    ct_set_error(error, error->status, "%s: %s", context, error->message);
    return ct_set_cause(error, named);
}
