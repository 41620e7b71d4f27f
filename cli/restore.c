#include "cli.h"

#include <inttypes.h>
#include <strings.h>

static int run(const cli_arguments *arguments) {
    const char *destination = cli_value(arguments, "output"), *kind = cli_value(arguments, "as");
    if (!destination)
        return cli_usage_error(arguments->command, "say where to write with -o");
    ctpipe_restore_as as = CTPIPE_RESTORE_AUTO;
    if (kind && strcasecmp(kind, "labels") == 0)
        as = CTPIPE_RESTORE_LABELS;
    else if (kind && strcasecmp(kind, "image") == 0)
        as = CTPIPE_RESTORE_IMAGE;
    else if (kind)
        return cli_usage_error(arguments->command, "--as takes labels or image, not '%s'", kind);
    double fill = 0;
    if (!cli_number(arguments, "fill", &fill))
        return CLI_USAGE;

    ctpipe_totals totals;
    ctpipe_error error;
    if (ctpipe_restore(arguments->context, arguments->operands[0], arguments->operands[1],
                       destination, as, fill, &totals, &error) != CTPIPE_OK)
        return cli_fail(&error);
    if (totals.done != 1 || totals.skipped + totals.failed > 0)
        cli_print(stderr, "%" PRId64 " restored, %" PRId64 " skipped, %" PRId64 " failed\n",
                  totals.done, totals.skipped, totals.failed);
    return totals.failed > 0 ? CLI_FAILED : CLI_OK;
}

static const cli_flag flags[] = {
    {"output", 'o', "PATH", "the NIfTI file to write, or for a batch the folder", false},
    {"as", 0, "KIND", "labels (nearest) or image (linear); default: labels if all are whole",
     false},
    {"fill", 0, "VALUE", "the value where a crop cut (default: 0)", false},
    CLI_FLAG_THREADS,
    {0},
};

const cli_command cli_command_restore = {
    .name = "restore",
    .operands = "RECORD VOLUME -o FILE\nDIR PATTERN -o DIR",
    .summary = "put a result back on the scan's original grid",
    .details =
        "VOLUME is a NIfTI or .npy file on the grid of one of the case's outputs, such as a\n"
        "network's prediction. RECORD is records/<case>.json in the run's output folder.\n"
        "\n"
        "For a batch, give that folder and a pattern such as \"pred/{case}.nii.gz\", which may\n"
        "also use the run's captures. Each case is written as <case>.nii.gz. One whose volume\n"
        "is missing fails; the rest go on.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
