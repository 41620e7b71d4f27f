#include "cli.h"

static int run(const cli_arguments *arguments) {
    const char *folder = arguments->operands[0];
    bool thumbnails = cli_value(arguments, "no-thumbnails") == NULL;
    ctpipe_totals totals;
    ctpipe_error error;
    if (ctpipe_report(arguments->context, folder, thumbnails, &totals, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_print(stdout, "%lld ok, %lld skipped, %lld failed: see report.html and summary.csv in %s\n",
              (long long)totals.done, (long long)totals.skipped, (long long)totals.failed, folder);
    return CLI_OK;
}

static const cli_flag flags[] = {
    {"no-thumbnails", 0, NULL, "leave the pictures out of report.html", false},
    CLI_FLAG_THREADS,
    {0},
};

const cli_command cli_command_report = {
    .name = "report",
    .operands = "DIR",
    .summary = "rebuild summary.csv and report.html from an output folder's records",
    .details = "A run does this itself, unless it is a shard. Only the records are read. The exit\n"
               "status is 0 once both files are written, even if cases failed.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
