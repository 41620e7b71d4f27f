#include "io/formats/nifti/write_header.h"
#include "pipeline/stages/common/no_effect.h"
#include "pipeline/stages/common/volume_writer.h"

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .help = "the file, below the output folder; ends in .nii.gz or .nii",
     .fallback = "{case}.nii.gz"},
    CT_WRITER_VOLUME_PARAMETER,
    CT_WRITER_TYPE_PARAMETER,
    {.name = "compression",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "for .nii.gz: fast gives about the size of gzip -1; small gives that of gzip -6, but "
             "takes many times as long",
     .fallback = "fast",
     .choices = "fast|small"},
    {.name = "keep_metadata",
     .kind = CTPIPE_PARAMETER_BOOLEAN,
     .help = "copy the input's free text and extensions, which can hold patient details",
     .fallback = "false"},
    {0},
};

static ct_compression compression_of(const ctpipe_call *call) {
    return ct_writer_path_ends(call, ".gz") ? (ct_compression)ct_call_choice(call, "compression")
                                            : CT_COMPRESSION_NONE;
}

static ctpipe_status check(ctpipe_call *call) {
    if (!ct_writer_path_ends(call, ".nii.gz") && !ct_writer_path_ends(call, ".nii"))
        return ctpipe_call_fail(call, "path", "path must end in .nii.gz or .nii");
    return ct_writer_check(call);
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    if (compression_of(call) == CT_COMPRESSION_NONE)
        CT_TRY(ct_warn_if_given(call, "compression", "unless the path ends in .nii.gz"));
    CT_TRY(ct_writer_plan(call, ct_writer_type(call), compression_of(call)));
    ct_writer_plan_one_pass(call);
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    const ct_metadata *metadata =
        ct_call_flag(call, "keep_metadata") ? ct_call_metadata(call) : NULL;
    const void *header;
    size_t size;
    CT_TRY(ct_nifti_write_stack_header(&ctpipe_call_incoming(call)->grid, contents->type,
                                       contents->stacked, metadata, ct_call_warnings(call), &header,
                                       &size, ct_call_error(call)));
    return ct_writer_save(call, header, size, compression_of(call));
}

const ctpipe_stage ct_stage_write_nifti = {
    .name = "write_nifti",
    .summary = "Write a volume as NIfTI",
    .details = "The file holds real values, unscaled, and the grid in both the sform and the "
               "qform. It is NIfTI-1, or NIfTI-2 where that cannot hold the grid. `type` changes "
               "only the file: later stages see the volume as it was. Several channels make one 4D "
               "file, `image` first, or a file each if the path has `{channel}`.\n\n"
               "Dropping free text and extensions is not de-identification: paths, case names "
               "and pictures remain.",
    .example = "write_nifti: {path: \"{case}.nii.gz\", type: int16}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_ONLY_WRITES |
             CTPIPE_STAGE_JOINS_CHANNELS,
    .reads = CTPIPE_USES_ALL,
    .replaces = CTPIPE_USES_NOTHING,
    .state_size = sizeof(ct_writer_contents),
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
