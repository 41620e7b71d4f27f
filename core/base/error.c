#include "core/base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void ct_set_error_list(ctpipe_error *error, ctpipe_status status, const char *format,
                       va_list arguments) {
    /* An argument may be the old message. */
    char message[sizeof error->message];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->status = status;
}

void ct_set_error(ctpipe_error *error, ctpipe_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    ct_set_error_list(error, status, format, arguments);
    va_end(arguments);
}

void ct_set_errno(ctpipe_error *error, ctpipe_status status, const char *action, const char *path) {
    char buffer[128];
    const char *reason = strerror_r(errno, buffer, sizeof buffer);
    ct_set_error(error, status, "%s: cannot %s: %s", path, action, reason);
}

ctpipe_status ct_blame(ctpipe_error *error, const char *format, ...) {
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    ct_set_error(error, error->status, "%s: %s", context, error->message);
    return error->status;
}
