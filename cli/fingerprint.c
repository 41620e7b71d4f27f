#include "progress.h"

static void show_event(void *user, const ctpipe_event *event) {
    cli_progress_show(user, event);
}

static int run(const cli_arguments *arguments) {
    ctpipe_error error;
    ctpipe_pipeline *pipeline;
    if (cli_load_pipeline(arguments, &pipeline, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_progress progress;
    cli_progress_begin(&progress, cli_value(arguments, "quiet") != NULL);
    ctpipe_context_on_progress(arguments->context, show_event, &progress);
    ctpipe_totals totals;
    char *json;
    ctpipe_status status = ctpipe_pipeline_fingerprint(
        pipeline, cli_value(arguments, "write-config"), &totals, &json, &error);
    ctpipe_context_on_progress(arguments->context, cli_show_event, NULL);
    ctpipe_pipeline_free(pipeline);
    cli_progress_end(&progress, status == CTPIPE_OK ? &totals : NULL);
    if (status != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(json);
    return totals.failed > 0 ? CLI_FAILED : CLI_OK;
}

static const cli_flag flags[] = {
    {"write-config", 0, "FILE", "write an nnU-Net-style config with these numbers", false},
    {"force", 0, NULL, "let --write-config replace an existing file", true},
    {"labels", 0, "PATTERN", "use these labels instead of the config's, or `none`", true},
    CLI_FLAG_ALLOW_EMPTY,
    CLI_FLAG_THREADS,
    {"memory", 0, "SIZE", "the most memory for scans (default: half of what is free)", true},
    CLI_FLAG_PLUGIN,
    {"quiet", 'q', NULL, "print only the result, warnings and errors", false},
    {0},
};

const cli_command cli_command_fingerprint = {
    .name = "fingerprint",
    .operands = "CONFIG [INPUT...]",
    .summary = "print a data set's sizes, spacings and foreground statistics as JSON",
    .details = "Only the config's input is used. The foreground is where the labels are above 0,\n"
               "or the patient's body if there are no labels. Every case has the same weight.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = -1,
    .run = run,
};
