#include "cli.h"

#include <inttypes.h>
#include <strings.h>

/* Sets `choice` to the place of the flag's value among `words`, which end with NULL. Leaves it
 * alone if the flag was not given; says so and returns false if the value is none of them. */
static bool read_choice(const cli_arguments *arguments, const char *name, const char *const *words,
                        const char *advice, int *choice) {
    const char *value = cli_value(arguments, name);
    for (int i = 0; value && words[i]; i++)
        if (strcasecmp(value, words[i]) == 0) {
            *choice = i;
            return true;
        }
    if (value)
        cli_usage_error(arguments->command, "--%s takes %s, not '%s'", name, advice, value);
    return !value;
}

/* The words stand in the order of the enums' values. */
static bool read_options(const cli_arguments *arguments, ctpipe_restore_options *options) {
    static const char *const kinds[] = {"auto", "labels", "image", "argmax", NULL};
    static const char *const axes[] = {"never", "auto", "always", "x", "y", "z", NULL};
    static const char *const methods[] = {"nearest", "argmax", NULL};
    static const char *const formats[] = {"auto", "nifti", "seg", "nrrd", NULL};
    int as = 0, separate_z = 0, vote = 0, format = 0;
    if (!read_choice(arguments, "as", kinds, "argmax, labels or image", &as) ||
        !read_choice(arguments, "separate-z", axes, "never, auto, always, x, y or z",
                     &separate_z) ||
        !read_choice(arguments, "label-interpolation", methods, "nearest or argmax", &vote) ||
        !read_choice(arguments, "format", formats, "nifti, nrrd or seg", &format) ||
        !cli_number(arguments, "fill", &options->fill) ||
        !cli_number(arguments, "above", &options->above))
        return false;
    bool is_regions = cli_value(arguments, "above");
    if (is_regions && as != CTPIPE_RESTORE_AUTO) {
        cli_usage_error(arguments->command, "--above chooses the labels, so leave --as out");
        return false;
    }
    options->as = is_regions ? CTPIPE_RESTORE_REGIONS : (ctpipe_restore_as)as;
    options->separate_z = (ctpipe_separate_z)separate_z;
    options->vote = vote;
    options->format = (ctpipe_restore_format)format;
    options->names_path = cli_value(arguments, "names");
    options->source_path = cli_value(arguments, "source");
    return true;
}

static int run(const cli_arguments *arguments) {
    const char *destination = cli_value(arguments, "output");
    if (!destination)
        return cli_usage_error(arguments->command, "say where to write with -o");
    ctpipe_restore_options options = {.struct_size = sizeof options};
    if (!read_options(arguments, &options))
        return CLI_USAGE;

    ctpipe_totals totals;
    ctpipe_error error;
    if (ctpipe_restore_with(arguments->context, arguments->operands[0], arguments->operands[1],
                            destination, &options, &totals, &error) != CTPIPE_OK)
        return cli_fail(&error);
    if (totals.done != 1 || totals.skipped + totals.failed > 0)
        cli_print(stderr, "%" PRId64 " restored, %" PRId64 " skipped, %" PRId64 " failed\n",
                  totals.done, totals.skipped, totals.failed);
    return totals.failed > 0 ? CLI_FAILED : CLI_OK;
}

static const cli_flag flags[] = {
    {"output", 'o', "PATH", "the file to write, or for a batch the folder", false},
    {"as", 0, "KIND", "argmax, labels or image (default: by what the prediction holds)", false},
    {"above", 0, "X", "write 1 + the last class whose score is above X, else 0", false},
    {"separate-z", 0, "WHEN", "nearest slice across a thick axis: auto, always, x, y or z", false},
    {"label-interpolation", 0, "HOW", "for a label map: nearest (default) or argmax", false},
    {"fill", 0, "VALUE", "the value where a crop cut (default: 0)", false},
    {"format", 0, "FORMAT", "nifti, nrrd or seg (default: by the file's name, or nifti)", false},
    {"names", 0, "FILE", "for a SEG: a YAML or JSON map from label value to name", false},
    {"source", 0, "PATH", "for a SEG: where the series is, if not where the run read it", false},
    CLI_FLAG_THREADS,
    {"jobs", 0, "N", "cases of a batch to work on at once (default: one for each core)", true},
    {"memory", 0, "SIZE", "the most memory for a batch (default: half of what is free)", true},
    {0},
};

const cli_command cli_command_restore = {
    .name = "restore",
    .operands = "RECORD PREDICTION -o FILE\nDIR PATTERN -o DIR",
    .summary = "put a result back on the scan's original grid",
    .details =
        "PREDICTION is NIfTI, NRRD or .npy, on the grid of one of the case's outputs. RECORD is\n"
        "records/<case>.json in the run's output folder.\n"
        "\n"
        "Scores, as a (c, z, y, x) array or a 4D NIfTI, are interpolated linearly, and the class\n"
        "with the highest is written (--as argmax). One volume is taken for labels if all its\n"
        "values are whole, and otherwise for an image, which is interpolated linearly.\n"
        "\n"
        "A name that ends in .dcm gives a DICOM SEG on the case's series.\n"
        "\n"
        "For a batch, give that folder and a pattern such as \"pred/{case}.nii.gz\", which may\n"
        "also use the run's captures. Each case is written as <case>.nii.gz, or with\n"
        "--format as .nrrd or .dcm. One whose prediction is missing fails; the rest go on.",
    .flags = flags,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
