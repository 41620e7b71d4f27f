/* A command's flags and operands, and its help, both from its table. */
#include "cli.h"

#include <ctpipe/arrays.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* getopt's code for a flag is its letter, or else this plus its row. */
enum { FIRST_ROW_CODE = 256 };

static int count_flags(const cli_command *command) {
    int count = 0;
    while (command->flags && command->flags[count].name && count < CLI_MAX_FLAGS)
        count++;
    return count;
}

static int find_flag(const cli_command *command, const char *name) {
    for (int row = 0; row < count_flags(command); row++)
        if (strcmp(command->flags[row].name, name) == 0)
            return row;
    return -1;
}

static int code_of(const cli_command *command, int row) {
    return command->flags[row].letter ? command->flags[row].letter : FIRST_ROW_CODE + row;
}

static void print_flag(const cli_flag *flag) {
    enum { COLUMN = 28 };
    int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
    width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
    if (width >= COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", COLUMN - width, "", flag->help);
}

static void print_help(const cli_command *command) {
    const char *label = "Usage:";
    for (const char *form = command->operands; form; label = "   or:") {
        const char *end = strchrnul(form, '\n');
        printf("%s ctpipe %s %.*s\n", label, command->name, (int)(end - form), form);
        form = *end ? end + 1 : NULL;
    }
    printf("\n%s\n", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    puts("\nOptions:");
    for (int row = 0; row < count_flags(command); row++)
        print_flag(&command->flags[row]);
    print_flag(&(cli_flag){.name = "help", .letter = 'h', .help = "show this help"});
}

static int take_flag(cli_arguments *arguments, int row) {
    const cli_flag *flag = &arguments->command->flags[row];
    const char *value = arguments->values[row] = flag->value ? optarg : "true";
    ctpipe_error error;
    ctpipe_status status = CTPIPE_OK;
    if (strcmp(flag->name, "plugin") == 0)
        status = ctpipe_context_load_plugin(arguments->context, value, &error);
    else if (flag->sets_context)
        status = ctpipe_context_set(arguments->context, flag->name, value, &error);
    return status == CTPIPE_OK ? CLI_OK : cli_fail(&error);
}

/* As in PATH, a folder that is not there is passed over. */
static int load_plugin_path(ctpipe_context *context) {
    const char *folders = getenv("CTPIPE_PLUGIN_PATH");
    while (folders && *folders) {
        int length = (int)strcspn(folders, ":");
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", length, folders);
        ctpipe_error error;
        if (access(folder, F_OK) == 0 &&
            ctpipe_context_load_plugin(context, folder, &error) != CTPIPE_OK)
            return cli_fail(&error);
        folders += length + (folders[length] == ':');
    }
    return CLI_OK;
}

/* -1 if no flag has it. */
static int find_code(const cli_command *command, int code) {
    for (int row = 0; row < count_flags(command); row++)
        if (code_of(command, row) == code)
            return row;
    return -1;
}

/* Inside a run of letters, such as -j4, `word` is still the one before. */
static int refuse_flag(const cli_command *command, int code, const char *word) {
    if (code == ':')
        return cli_usage_error(command, "%s needs a value", word);
    if (optopt == 'h' || find_code(command, optopt) >= 0)
        return cli_usage_error(command, "%.*s takes no value", (int)strcspn(word, "="), word);
    if (optopt != 0)
        return cli_usage_error(command, "there is no option -%c", optopt);
    return cli_usage_error(command, "there is no option %s", word);
}

static int read_flags(cli_arguments *arguments, int count, char **words, bool *wants_help) {
    const cli_command *command = arguments->command;
    struct option options[CLI_MAX_FLAGS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * CLI_MAX_FLAGS + 3] = ":h", *end = letters + 2;
    for (int row = 0; row < count_flags(command); row++) {
        const cli_flag *flag = &command->flags[row];
        options[row + 1] = (struct option){
            flag->name, flag->value ? required_argument : no_argument, NULL, code_of(command, row)};
        if (flag->letter)
            *end++ = flag->letter;
        if (flag->letter && flag->value)
            *end++ = ':';
    }
    for (int code; (code = getopt_long(count, words, letters, options, NULL)) != -1;) {
        if (code == 'h') {
            *wants_help = true;
            return CLI_OK;
        }
        int row = find_code(command, code);
        int status =
            row >= 0 ? take_flag(arguments, row) : refuse_flag(command, code, words[optind - 1]);
        if (status != CLI_OK)
            return status;
    }
    return CLI_OK;
}

bool cli_parse(cli_arguments *arguments, int count, char **words, int *status) {
    const cli_command *command = arguments->command;
    bool wants_help = false;
    *status = read_flags(arguments, count, words, &wants_help);
    if (wants_help)
        print_help(command);
    if (wants_help || *status != CLI_OK)
        return false;
    arguments->operands = words + optind;
    arguments->operand_count = count - optind;
    if (arguments->operand_count < command->min_operands)
        *status = cli_usage_error(command, "expected %.*s", (int)strcspn(command->operands, "\n"),
                                  command->operands);
    else if (command->max_operands >= 0 && arguments->operand_count > command->max_operands)
        *status = cli_usage_error(command, "'%s' is one argument too many",
                                  arguments->operands[command->max_operands]);
    else if (find_flag(command, "plugin") >= 0)
        *status = load_plugin_path(arguments->context);
    return *status == CLI_OK;
}

const char *cli_value(const cli_arguments *arguments, const char *name) {
    int row = find_flag(arguments->command, name);
    return row < 0 ? NULL : arguments->values[row];
}

bool cli_number(const cli_arguments *arguments, const char *name, double *number) {
    const char *value = cli_value(arguments, name);
    if (!value)
        return true;
    char *end;
    *number = strtod(value, &end);
    if (end != value && *end == '\0' && isfinite(*number))
        return true;
    cli_usage_error(arguments->command, "--%s takes a number, not '%s'", name, value);
    return false;
}

static ctpipe_status load_standard_input(ctpipe_context *context, ctpipe_pipeline **pipeline,
                                         ctpipe_error *error) {
    /* More than a config may have, so that the library refuses one that is too long. */
    static char text[(4 << 20) + 1];
    if (isatty(STDIN_FILENO))
        cli_print(stderr, "ctpipe: type the config, and end it with Ctrl-D\n");
    size_t size = fread(text, 1, sizeof text, stdin);
    if (!ferror(stdin))
        return ctpipe_pipeline_parse_in(context, text, size, "standard input", ".", pipeline,
                                        error);
    snprintf(error->message, sizeof error->message, "cannot read standard input: %s",
             strerror(errno));
    return error->status = CTPIPE_ERROR_USAGE;
}

ctpipe_status cli_load_config(ctpipe_context *context, const char *config,
                              ctpipe_pipeline **pipeline, ctpipe_error *error) {
    if (strcmp(config, "-") == 0 && access(config, F_OK) != 0)
        return load_standard_input(context, pipeline, error);
    return ctpipe_pipeline_load(context, config, pipeline, error);
}

ctpipe_status cli_load_pipeline(const cli_arguments *arguments, ctpipe_pipeline **pipeline,
                                ctpipe_error *error) {
    for (int i = 1; i < arguments->operand_count; i++)
        if (ctpipe_context_set(arguments->context, "input", arguments->operands[i], error))
            return error->status;
    return cli_load_config(arguments->context, arguments->operands[0], pipeline, error);
}
