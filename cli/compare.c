#include "cli.h"

static int run(const cli_arguments *arguments) {
    double atol = 0, rtol = 0;
    if (!cli_number(arguments, "atol", &atol) || !cli_number(arguments, "rtol", &rtol))
        return CLI_USAGE;
    bool same;
    char *text;
    ctpipe_error error;
    if (ctpipe_compare(arguments->context, arguments->operands[0], arguments->operands[1], atol,
                       rtol, &same, &text, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(text);
    return same ? CLI_OK : CLI_FAILED;
}

static const cli_flag flags[] = {
    {"atol", 0, "X", "absolute tolerance (default: 0)", false},
    {"rtol", 0, "X", "tolerance relative to B (default: 0)", false},
    {0},
};

const cli_command cli_command_compare = {
    .name = "compare",
    .operands = "A B",
    .summary = "compare two scans' grids and values, and show where they differ most",
    .details =
        "The scans count as the same if the corners of their grids are within 0.01 voxel of each\n"
        "other, and every voxel has |a - b| <= atol + rtol * |b|. NaN equals NaN, and types and\n"
        "formats may differ. The exit status is 0 if they are the same, and 1 if not.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
