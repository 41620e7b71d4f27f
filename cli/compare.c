#include "cli.h"

static int run(const cli_arguments *arguments) {
    ctpipe_compare_options options = {.struct_size = sizeof options,
                                      .format = cli_value(arguments, "json") ? CTPIPE_FORMAT_JSON
                                                                             : CTPIPE_FORMAT_TEXT,
                                      .as_labels = cli_value(arguments, "labels") != NULL,
                                      .has_min_dice = cli_value(arguments, "min-dice") != NULL};
    if (!cli_number(arguments, "atol", &options.atol) ||
        !cli_number(arguments, "rtol", &options.rtol) ||
        !cli_number(arguments, "min-dice", &options.min_dice))
        return CLI_USAGE;
    bool same;
    char *text;
    ctpipe_error error;
    if (ctpipe_compare_with(arguments->context, arguments->operands[0], arguments->operands[1],
                            &options, &same, &text, &error) != CTPIPE_OK)
        return cli_fail(&error);
    cli_print_result(text);
    return same ? CLI_OK : CLI_FAILED;
}

static const cli_flag flags[] = {
    {"atol", 0, "X", "absolute tolerance (default: 0)", false},
    {"rtol", 0, "X", "tolerance relative to B (default: 0)", false},
    {"labels", 0, NULL, "give each label's Dice and 95th percentile Hausdorff distance", false},
    {"min-dice", 0, "X", "as --labels, and accept a Dice of X or more (default: 1)", false},
    {"json", 0, NULL, "print JSON", false},
    CLI_FLAG_THREADS,
    {0},
};

const cli_command cli_command_compare = {
    .name = "compare",
    .operands = "A B",
    .summary = "compare two scans or two folders of results, and show where they differ",
    .details =
        "The scans count as the same if the corners of their grids are within 0.01 voxel of each\n"
        "other, and every voxel has |a - b| <= atol + rtol * |b|. NaN equals NaN, and types and\n"
        "formats may differ. The exit status is 0 if they are the same, and 1 if not.\n"
        "\n"
        "In two folders, volumes and pictures are paired by their paths. One that is missing,\n"
        "extra or unreadable is a difference. Two DICOM series are compared as scans.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
