#include "cli.h"

#include <string.h>

static int run(const cli_arguments *arguments) {
    static const char *const ROLES[CTPIPE_ROLE_COUNT] = {"image", "labels", "mask"};
    const char *volume = cli_value(arguments, "volume");
    ctpipe_role role = CTPIPE_IMAGE;
    while (volume && role < CTPIPE_ROLE_COUNT && strcmp(volume, ROLES[role]) != 0)
        role++;
    if (role == CTPIPE_ROLE_COUNT)
        return cli_usage_error(arguments->command, "--volume takes image, labels or mask, not '%s'",
                               volume);
    const char *const *operands = (const char *const *)arguments->operands;
    ctpipe_error error;
    if (ctpipe_convert(arguments->context, operands[0], operands[1], operands + 2,
                       (size_t)arguments->operand_count - 2, role, &error) != CTPIPE_OK)
        return cli_fail(&error);
    return CLI_OK;
}

static const cli_flag flags[] = {
    {"volume", 0, "WHICH", "write the image (default), the labels or the mask", false},
    {"labels", 0, "FILE", "the labels of IN, for stages and for --volume labels", true},
    {"force", 0, NULL, "replace OUT if it exists", true},
    {"device", 0, "DEVICE", "where the stages run: cpu (default), cuda or cuda:N", true},
    CLI_FLAG_THREADS,
    CLI_FLAG_PLUGIN,
    {0},
};

const cli_command cli_command_convert = {
    .name = "convert",
    .operands = "IN OUT [STAGE...]",
    .summary = "turn one scan into one file, with no config and no records",
    .details =
        "IN is a file, or a folder with one DICOM series. OUT ends in .nii.gz, .nii, .nrrd or\n"
        ".npy. Each STAGE is written as in a config, and in quotes if it has parameters:\n"
        "\n"
        "  ctpipe convert series/ ct.nii.gz \"resample: {spacing: 1}\"\n"
        "\n"
        "With --volume labels and no --labels, IN is itself read and resampled as a label map.\n"
        "Where a message advises a key of a config's input, such as align, use `ctpipe run`.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = -1,
    .run = run,
};
