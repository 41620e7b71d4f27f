#include "progress.h"
#include "timings.h"

#include <inttypes.h>

typedef struct display {
    cli_progress progress;
    cli_timings timings;
    bool has_started;
} display;

static void show_event(void *user, const ctpipe_event *event) {
    display *shown = user;
    shown->has_started |= event->kind == CTPIPE_EVENT_STARTED;
    if (event->kind == CTPIPE_EVENT_TIMING)
        cli_timings_add(&shown->timings, event);
    cli_progress_show(&shown->progress, event);
}

static int run_cases(const cli_arguments *arguments, ctpipe_pipeline *pipeline) {
    display shown = {0};
    cli_progress_begin(&shown.progress, cli_value(arguments, "quiet") != NULL);
    ctpipe_context_on_progress(arguments->context, show_event, &shown);
    ctpipe_totals totals;
    ctpipe_error error;
    ctpipe_status status = ctpipe_pipeline_run(pipeline, &totals, &error);
    ctpipe_context_on_progress(arguments->context, cli_show_event, NULL);
    bool has_run = shown.has_started && status != CTPIPE_ERROR_USAGE;
    cli_progress_end(&shown.progress, has_run ? &totals : NULL);
    if (has_run && cli_value(arguments, "timings"))
        cli_timings_print(&shown.timings, cli_seconds() - shown.progress.began);
    if (status == CTPIPE_ERROR_CANCELLED) {
        cli_print(stderr, "ctpipe: interrupted; the same command goes on from here\n");
        return CLI_FAILED;
    }
    if (status != CTPIPE_OK)
        return cli_fail(&error);
    return totals.failed > 0 ? CLI_FAILED : CLI_OK;
}

static int describe_cases(const cli_arguments *arguments, ctpipe_pipeline *pipeline) {
    ctpipe_totals totals;
    ctpipe_error error;
    char *text;
    if (ctpipe_pipeline_dry_run(pipeline, &totals, &text, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(text);
    fflush(stdout);
    if (!cli_value(arguments, "quiet"))
        cli_print(stderr,
                  "%" PRId64 " to do, %" PRId64 " to skip, %" PRId64
                  " would fail; nothing was written\n",
                  totals.done, totals.skipped, totals.failed);
    return totals.failed > 0 ? CLI_FAILED : CLI_OK;
}

static int run(const cli_arguments *arguments) {
    ctpipe_error error;
    ctpipe_pipeline *pipeline;
    if (cli_load_pipeline(arguments, &pipeline, &error) != CTPIPE_OK)
        return cli_fail(&error);
    int status = cli_value(arguments, "dry-run") ? describe_cases(arguments, pipeline)
                                                 : run_cases(arguments, pipeline);
    ctpipe_pipeline_free(pipeline);
    return status;
}

static const cli_flag flags[] = {
    {"labels", 0, "PATTERN", "use these labels instead of the config's, or `none`", true},
    {"output", 'o', "DIR", "write here instead of the config's output folder", true},
    {"device", 0, "DEVICE", "auto (default), cpu, cuda or cuda:N", true},
    CLI_FLAG_THREADS,
    {"jobs", 0, "N", "cases to work on at once (default: a few more than threads)", true},
    {"memory", 0, "SIZE", "the most memory to use, such as 8G (default: what is free)", true},
    {"shard", 0, "I/N", "do every Nth case, starting with case I (counted from 0)", true},
    CLI_FLAG_PLUGIN,
    {"force", 0, NULL, "redo cases that are up to date", true},
    CLI_FLAG_ALLOW_EMPTY,
    {"dry-run", 0, NULL, "read only headers, and show what would be written", false},
    {"timings", 0, NULL, "print where the time went", false},
    {"quiet", 'q', NULL, "print only warnings and errors", false},
    {0},
};

const cli_command cli_command_run = {
    .name = "run",
    .operands = "CONFIG [INPUT...]",
    .summary = "take scans through the stages of a config",
    .details =
        "CONFIG is a YAML file, the name of a recipe such as isotropic, or - for standard input.\n"
        "INPUT (files, folders, globs or patterns with {case}) replaces the config's images.\n"
        "A case that fails never stops the rest. Run the same command again to go on after\n"
        "an interruption: cases that are up to date are skipped.\n"
        "\n"
        "The exit status is 0 if every case is done or skipped, and 1 if a case failed. It is 2\n"
        "if the command or the config has a mistake; nothing is written then. It is 130 after\n"
        "SIGINT, and 143 after SIGTERM.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = -1,
    .run = run,
};
