#include "cli.h"

#include <ctype.h>
#include <stdlib.h>

/* A number too large for the type saturates, and the library then names the limit. */
static bool parse_size(const char *text, int64_t size[3]) {
    for (int axis = 0; axis < 3; axis++) {
        if (!isdigit((unsigned char)*text))
            return false;
        char *end;
        size[axis] = strtoll(text, &end, 10);
        if (*end != (axis < 2 ? ',' : '\0'))
            return false;
        text = end + 1;
    }
    return true;
}

static int run(const cli_arguments *arguments) {
    int64_t size[3] = {256, 256, 128};
    const char *text = cli_value(arguments, "size");
    if (text && !parse_size(text, size))
        return cli_usage_error(arguments->command,
                               "--size takes three whole numbers such as 256,256,128, not '%s'",
                               text);
    ctpipe_error error;
    if (ctpipe_write_phantom(arguments->context, size, arguments->operands[0],
                             cli_value(arguments, "labels"), &error) != CTPIPE_OK)
        return cli_fail(&error);
    return CLI_OK;
}

static const cli_flag flags[] = {
    {"size", 0, "X,Y,Z", "voxels along each axis (default: 256,256,128)", false},
    {"labels", 0, "FILE", "write the label volume too", false},
    CLI_FLAG_THREADS,
    {0},
};

const cli_command cli_command_phantom = {
    .name = "phantom",
    .operands = "FILE",
    .summary = "write a synthetic CT, with the same voxels on every machine",
    .details = "A chest and upper abdomen on a table, as int16 Hounsfield units with noise, in a\n"
               ".nii or .nii.gz file. It spans 400 x 400 x 320 mm at any size.\n"
               "\n"
               "Labels: 1 right lung, 2 left lung, 3 heart, 4 liver, 5 spleen, 6 kidneys, 7 bone,\n"
               "8 aorta, 9 a nodule in the right lung.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
