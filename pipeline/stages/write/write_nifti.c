#include "io/formats/nifti/write_header.h"
#include "pipeline/stages/common/convert.h"
#include "pipeline/stages/common/volume_writer.h"

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .help = "the file, below the output folder; ends in .nii.gz or .nii",
     .fallback = "{case}.nii.gz"},
    CT_WRITER_VOLUME_PARAMETER,
    {.name = "type",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "the type in the file, converted as by cast; the volume's own if unset",
     .choices = CT_TYPE_CHOICES},
    {.name = "compression",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "for .nii.gz: about the size of gzip -1, or that of gzip -6 in many times the time",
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

static ctpipe_type type_in_file(const ctpipe_call *call) {
    int choice = ct_call_choice(call, "type");
    return choice < 0 ? call->before.types[ct_writer_role(call)]
                      : (ctpipe_type)(CTPIPE_UINT8 + choice);
}

static ctpipe_status check(ctpipe_call *call) {
    if (!ct_writer_path_ends(call, ".nii.gz") && !ct_writer_path_ends(call, ".nii"))
        return ctpipe_call_fail(call, "path", "path must end in .nii.gz or .nii");
    return CTPIPE_OK;
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    ctpipe_type held = layout->types[ct_writer_role(call)], type = type_in_file(call);
    if (ct_type_is_colour(held) && type != held)
        return ctpipe_call_fail(call, "type",
                                "a colour image cannot be written as %s: put grayscale first",
                                ct_type_name(type));
    ct_writer_expect(call, type, compression_of(call));
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_view *held = ct_call_view(call, ct_writer_role(call));
    if (!held)
        return ctpipe_call_status(call);
    ct_view view;
    CT_TRY(ct_convert_view(call, held, type_in_file(call), &view));

    ct_case *item = call->item;
    bool keeps = ct_call_flag(call, "keep_metadata") && item->scan_count > 0;
    const void *header;
    size_t size;
    CT_TRY(ct_nifti_write_header(&view.stored.grid, view.type,
                                 keeps ? &item->scans[0].scan.metadata : NULL, &item->warnings,
                                 &header, &size, call->error));
    return ct_writer_save(call, header, size, &view, compression_of(call));
}

const ctpipe_stage ct_stage_write_nifti = {
    .name = "write_nifti",
    .summary = "Write a volume as NIfTI",
    .details = "The file holds real values, unscaled, and the grid in both the sform and the "
               "qform. It is NIfTI-1, or NIfTI-2 where that cannot hold the grid. `type` changes "
               "only the file: later stages see the volume as it was.\n\n"
               "Dropping free text and extensions is not de-identification: paths, case names "
               "and pictures remain.",
    .example = "write_nifti: {path: \"{case}.nii.gz\", type: int16}",
    .parameters = parameters,
    .flags = CTPIPE_STAGE_TAKES_RGB | CTPIPE_STAGE_KEEPS_RANGE | CTPIPE_STAGE_ONLY_WRITES,
    .check = check,
    .plan = plan,
    .run = run,
    .run_cuda = run,
};
