#include "cli.h"

#include <string.h>

/* Several JSON descriptions make one list, where a comma comes before the last newline. */
static void print_description(char *text, bool in_list, bool first) {
    fputs(in_list && !first ? ",\n" : in_list || !first ? "\n" : "", stdout);
    fwrite(text, 1, strlen(text) - (in_list ? 1 : 0), stdout);
    ctpipe_text_free(text);
}

static int run(const cli_arguments *arguments) {
    ctpipe_format format = cli_value(arguments, "json") ? CTPIPE_FORMAT_JSON : CTPIPE_FORMAT_TEXT;
    bool in_list = format == CTPIPE_FORMAT_JSON && arguments->operand_count > 1, first = true;
    int exit_status = CLI_OK;
    if (in_list)
        fputs("[", stdout);
    for (int i = 0; i < arguments->operand_count; i++) {
        char *text;
        ctpipe_error error;
        ctpipe_status status =
            ctpipe_describe_file(arguments->context, arguments->operands[i], format, &text, &error);
        if (status == CTPIPE_OK) {
            print_description(text, in_list, first);
            first = false;
        } else {
            exit_status = cli_fail(&error);
        }
        if (status == CTPIPE_ERROR_CANCELLED)
            break;
    }
    if (in_list)
        fputs("\n]\n", stdout);
    return exit_status;
}

static const cli_flag flags[] = {
    {"json", 0, NULL, "print a JSON object, or a list of them for several files", false},
    {0},
};

const cli_command cli_command_info = {
    .name = "info",
    .operands = "FILE...",
    .summary = "show a scan's header, orientation, value range and warnings",
    .details =
        "FILE is NIfTI, MetaImage, NRRD, .npy or a folder of DICOM files. Every voxel is read, so\n"
        "damage is found. A damaged file is reported on stderr, and the exit status is 1. In a\n"
        "folder of several series, one that cannot be read is listed with its error instead.\n"
        "For an RT structure set, a SEG or a .seg.nrrd, it lists the names of the structures.",
    .flags = flags,
    .min_operands = 1,
    .max_operands = -1,
    .run = run,
};
