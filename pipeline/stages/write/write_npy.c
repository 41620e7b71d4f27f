#include "io/formats/npy/npy.h"
#include "pipeline/stages/common/volume_writer.h"

static const ctpipe_parameter parameters[] = {
    {.name = "path",
     .kind = CTPIPE_PARAMETER_OUTPUT_PATH,
     .help = "the file, below the output folder; ends in .npy",
     .fallback = "{case}.npy"},
    CT_WRITER_VOLUME_PARAMETER,
    {0},
};

static ctpipe_status check(ctpipe_call *call) {
    if (!ct_writer_path_ends(call, ".npy"))
        return ctpipe_call_fail(call, "path", "path must end in .npy");
    return ct_writer_check(call);
}

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    return ct_writer_plan(call, CTPIPE_ABSENT, CT_COMPRESSION_NONE);
}

static ctpipe_status run(ctpipe_call *call) {
    const ct_writer_contents *contents = ctpipe_call_state(call);
    char header[CT_NPY_HEADER_LIMIT];
    size_t size = ct_npy_stack_header(&ctpipe_call_incoming(call)->grid, contents->type,
                                      contents->stacked, header);
    return ct_writer_save(call, header, size, CT_COMPRESSION_NONE);
}

const ctpipe_stage ct_stage_write_npy = {
    .name = "write_npy",
    .summary = "Write a volume as a NumPy array",
    .details = "The array is in C order with shape (z, y, x), as SimpleITK gives it; colour adds "
               "a last axis of 3 or 4. The file holds no position: the case's record has its "
               "affine. Several channels give (c, z, y, x), `image` first, in a type that holds "
               "them all, or a file each if the path has `{channel}`.",
    .example = "write_npy: {path: \"{case}.npy\"}",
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
