#include "cli.h"

static int run(const cli_arguments *arguments) {
    bool markdown = cli_value(arguments, "markdown"), schema = cli_value(arguments, "schema");
    if (markdown && schema)
        return cli_usage_error(arguments->command, "give either --markdown or --schema");
    ctpipe_format format = schema     ? CTPIPE_FORMAT_JSON
                           : markdown ? CTPIPE_FORMAT_MARKDOWN
                                      : CTPIPE_FORMAT_TEXT;
    const char *name = arguments->operand_count ? arguments->operands[0] : NULL;
    char *text;
    ctpipe_error error;
    if (ctpipe_describe_stages(arguments->context, name, format, &text, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(text);
    return CLI_OK;
}

static const cli_flag flags[] = {
    {"markdown", 0, NULL, "print the manual's page on stages, as Markdown", false},
    {"schema", 0, NULL, "print a JSON Schema, for editors to complete and check configs", false},
    CLI_FLAG_PLUGIN,
    {0},
};

const cli_command cli_command_stages = {
    .name = "stages",
    .operands = "[NAME]",
    .summary = "list the stages, or show one's parameters and an example",
    .flags = flags,
    .max_operands = 1,
    .run = run,
};
