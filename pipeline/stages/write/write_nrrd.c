#include "io/formats/nrrd/write_header.h"
#include "pipeline/stages/common/volume_writer.h"

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .help = "the file, below the output folder; ends in .nrrd",
     .fallback = "{case}.nrrd"},
    CT_WRITER_VOLUME_PARAMETER,
    CT_WRITER_TYPE_PARAMETER,
    {.name = "compression",
     .kind = CTPIPE_PARAMETER_CHOICE,
     .help = "fast and small are gzip, as in write_nifti; none leaves the voxels raw",
     .fallback = "fast",
     .choices = "fast|small|none"},
    {0},
};

static ct_compression compression_of(const ctpipe_call *call) {
    return (ct_compression)ct_call_choice(call, "compression");
}

static ctpipe_status check(ctpipe_call *call) {
    if (!ct_writer_path_ends(call, ".nrrd"))
        return ctpipe_call_fail(call, "path", "path must end in .nrrd");
    return ct_writer_check(call);
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    CT_TRY(ct_writer_plan(call, ct_writer_type(call), compression_of(call)));
    ct_writer_plan_one_pass(call);
    return CTPIPE_OK;
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    ct_compression compression = compression_of(call);
    char header[CT_NRRD_HEADER_LIMIT];
    size_t size =
        ct_nrrd_write_header(&ctpipe_call_incoming(call)->grid, contents->type, contents->stacked,
                             compression != CT_COMPRESSION_NONE, header);
    return ct_writer_save_with(call, ct_save_stack_after_text, header, size, compression);
}

const ctpipe_stage ct_stage_write_nrrd = {
    .name = "write_nrrd",
    .summary = "Write a volume as NRRD",
    .details = "The file holds real values and the exact grid, in LPS coordinates, as 3D Slicer "
               "and ITK expect. Nothing else of the input's header is copied. Several channels "
               "make one file with a last axis of the kind `list`, `image` first, or a file each "
               "if the path has `{channel}`.",
    .example = "write_nrrd: {path: \"{case}.nrrd\", type: int16}",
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
