/* What the commands share: arguments and printing. The program uses only the public API. */
#ifndef CT_CLI_CLI_H
#define CT_CLI_CLI_H

#include <ctpipe/ctpipe.h>
#include <stdio.h>

enum { CLI_OK = 0, CLI_FAILED = 1, CLI_USAGE = 2 };
enum { CLI_MAX_FLAGS = 24 };

/* A command's table of these ends with a row of zeros. */
typedef struct cli_flag {
    const char *name;  /* without the dashes */
    char letter;       /* or 0 */
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
    bool sets_context; /* passed to ctpipe_context_set under its name */
} cli_flag;

typedef struct cli_arguments {
    const struct cli_command *command;
    ctpipe_context *context; /* with options, plugins, signals and cli_show_event in place */
    char **operands;
    int operand_count;
    const char *values[CLI_MAX_FLAGS]; /* for each flag of the table; use cli_value */
} cli_arguments;

typedef struct cli_command {
    const char *name;
    const char *operands; /* for the usage line; a newline separates several forms */
    const char *summary;
    const char *details; /* or NULL */
    const cli_flag *flags;
    int min_operands, max_operands; /* max_operands -1: no limit */
    int (*run)(const cli_arguments *arguments);
} cli_command;

/* Flags that several commands have. One with --plugin also loads CTPIPE_PLUGIN_PATH. */
#define CLI_FLAG_ALLOW_EMPTY                                                                       \
    { "allow-empty", 0, NULL, "accept an input that matches nothing", true }
#define CLI_FLAG_PLUGIN                                                                            \
    { "plugin", 0, "FILE", "load stages from a plugin; may be repeated", false }
#define CLI_FLAG_THREADS                                                                           \
    { "threads", 0, "N", "threads to compute with (default: the usable cores)", true }

/* Fills `arguments` from the words, the first of which is the command's name. Returns false, with
 * the exit status, after --help or a mistake. */
bool cli_parse(cli_arguments *arguments, int count, char **words, int *status);
/* The flag's last value, "true" if it takes none, or NULL if it was not given. */
const char *cli_value(const cli_arguments *arguments, const char *name);
/* Leaves `number` alone if the flag was not given; says so and returns false if it is no number. */
bool cli_number(const cli_arguments *arguments, const char *name, double *number);
/* From a file, a recipe's name, or "-" for standard input. */
ctpipe_status cli_load_config(ctpipe_context *context, const char *config,
                              ctpipe_pipeline **pipeline, ctpipe_error *error);
/* From the operands CONFIG [INPUT...]. */
ctpipe_status cli_load_pipeline(const cli_arguments *arguments, ctpipe_pipeline **pipeline,
                                ctpipe_error *error);

/* printf that shows control characters, other than the format's last newline, as \xNN. */
void cli_print(FILE *stream, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the library's text to stdout and frees it. */
void cli_print_result(char *text);
/* Warnings and failed cases on stderr. */
void cli_show_event(void *user, const ctpipe_event *event);
/* These print to stderr and return the exit status. */
int cli_fail(const ctpipe_error *error);
int cli_usage_error(const cli_command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
