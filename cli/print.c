/* Printing in which a file's name can never drive the terminal. */
#include "cli.h"

#include <stdarg.h>
#include <string.h>

enum { LINE_BYTES = 8192 };

/* The C0 controls, and the C1 ones both as UTF-8 and as stray bytes. */
static bool is_control(const unsigned char *at, int *continuations_due) {
    bool continues = *continuations_due > 0 && (*at & 0xc0) == 0x80;
    if (continues) {
        --*continuations_due;
        return false;
    }
    bool control =
        *at < 0x20 || (*at >= 0x7f && *at < 0xa0) || (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0);
    *continuations_due = control ? 0 : (*at >= 0xc2) + (*at >= 0xe0) + (*at >= 0xf0);
    return control;
}

void cli_print(FILE *stream, const char *format, ...) {
    char line[LINE_BYTES], safe[4 * LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    /* The last byte gives way to the newline even in a line that was cut short. */
    bool ends_line = format[0] != '\0' && format[strlen(format) - 1] == '\n';
    size_t length = strlen(line) - ends_line, used = 0;
    int continuations_due = 0;
    for (size_t i = 0; i < length; i++) {
        const unsigned char *at = (const unsigned char *)line + i;
        if (is_control(at, &continuations_due))
            used += (size_t)snprintf(safe + used, sizeof safe - used, "\\x%02x", *at);
        else
            safe[used++] = line[i];
    }
    if (ends_line)
        safe[used++] = '\n';
    fwrite(safe, 1, used, stream);
}

void cli_print_result(char *text) {
    fputs(text, stdout);
    if (text[0] != '\0' && text[strlen(text) - 1] != '\n')
        putchar('\n');
    ctpipe_text_free(text);
}

void cli_show_event(void *user, const ctpipe_event *event) {
    const char *name = event->name ? event->name : "ctpipe";
    if (event->kind == CTPIPE_EVENT_WARNING)
        cli_print(stderr, "%s: warning: %s [%s]\n", name, event->message, event->code);
    else if (event->kind == CTPIPE_EVENT_FAILED)
        cli_print(stderr, "%s: failed: %s\n", name, event->message);
}

int cli_fail(const ctpipe_error *error) {
    cli_print(stderr, "ctpipe: %s\n", error->message);
    return error->status == CTPIPE_ERROR_USAGE ? CLI_USAGE : CLI_FAILED;
}

int cli_usage_error(const cli_command *command, const char *format, ...) {
    char reason[LINE_BYTES / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    cli_print(stderr, "ctpipe %s: %s (see ctpipe %s --help)\n", command->name, reason,
              command->name);
    return CLI_USAGE;
}
