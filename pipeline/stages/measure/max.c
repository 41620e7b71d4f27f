#include <ctpipe/stage.h>

/* The reduction has already run: in the reader, or after the stage that made this image. */
static ctpipe_status run(ctpipe_call *call) {
    double range[2];
    ctpipe_call_range(call, CTPIPE_IMAGE, range);
    return ctpipe_call_record(call, NULL, "max", range[1]);
}

const ctpipe_stage ct_stage_max = {
    .name = "max",
    .summary = "Record the image's largest value",
    .example = "max",
    .flags = CTPIPE_STAGE_KEEPS_RANGE,
    .reads = CTPIPE_USES_IMAGE,
    .replaces = CTPIPE_USES_NOTHING,
    .run = run,
    .run_cuda = run,
};
