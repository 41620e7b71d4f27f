#include "cli.h"

#include <ctpipe/arrays.h>

static ctpipe_status make_pipeline(const cli_arguments *arguments, ctpipe_pipeline **pipeline,
                                   ctpipe_error *error) {
    for (int i = 0; i < arguments->operand_count; i++)
        if (ctpipe_context_set(arguments->context, "input", arguments->operands[i], error))
            return error->status;
    const char *config = cli_value(arguments, "config"), none[] = "stages: []";
    return config ? cli_load_config(arguments->context, config, pipeline, error)
                  : ctpipe_pipeline_parse_in(arguments->context, none, sizeof none - 1, "stages",
                                             ".", pipeline, error);
}

static int run(const cli_arguments *arguments) {
    if (arguments->operand_count == 0 && !cli_value(arguments, "config"))
        return cli_usage_error(arguments->command,
                               "name the scans to list, or a config with --config");
    ctpipe_error error;
    ctpipe_pipeline *pipeline = NULL;
    char *table = NULL;
    ctpipe_status status = make_pipeline(arguments, &pipeline, &error);
    if (status == CTPIPE_OK)
        status = ctpipe_pipeline_list(pipeline, &table, &error);
    ctpipe_pipeline_free(pipeline);
    if (status != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(table);
    return CLI_OK;
}

static const cli_flag flags[] = {
    {"config", 0, "FILE", "choose and name the cases as this config's input does", false},
    CLI_FLAG_ALLOW_EMPTY,
    CLI_FLAG_THREADS,
    CLI_FLAG_PLUGIN,
    {0},
};

const cli_command cli_command_list = {
    .name = "list",
    .operands = "INPUT...\n--config FILE [INPUT...]",
    .summary = "print a CSV with a row for each scan or DICOM series",
    .details =
        "Only headers are read. Each row has the case's name, its main tags, size and spacing,\n"
        "and why it would fail or be skipped, which does not change the exit status. The\n"
        "table is a manifest: remove rows, change the names, and give it to a config.",
    .flags = flags,
    .min_operands = 0,
    .max_operands = -1,
    .run = run,
};
