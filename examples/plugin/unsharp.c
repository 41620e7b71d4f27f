/* A ctpipe plugin with one stage: an unsharp mask. */
#include "unsharp.h"

static const ctpipe_parameter parameters[] = {
    {.name = "amount",
     .kind = CTPIPE_PARAMETER_NUMBER,
     .help = "how much of the detail to add",
     .fallback = "1",
     .max = 10},
    {0},
};

static ctpipe_status plan(ctpipe_call *call, ctpipe_layout *layout) {
    const int64_t *n = layout->grid.size;
    layout->types[CTPIPE_IMAGE] = CTPIPE_FLOAT32;
    ctpipe_call_expect(call, 0, 5e-8 * (double)(n[0] * n[1] * n[2]));
    return CTPIPE_OK;
}

typedef struct job {
    const ctpipe_volume *image;
    float *out;
    float amount;
} job;

static void sharpen_slice(void *user, int64_t z) {
    const job *work = user;
    const int64_t *n = work->image->grid.size;
    for (int64_t y = 0; y < n[1]; y++)
        for (int64_t x = 0; x < n[0]; x++)
            work->out[(z * n[1] + y) * n[0] + x] = sharpened(work->image, x, y, z, work->amount);
}

static ctpipe_status run(ctpipe_call *call) {
    const ctpipe_volume *image = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = image ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    job work = {image, out->voxels, (float)ctpipe_call_number(call, "amount")};
#ifdef UNSHARP_CUDA
    if (ctpipe_call_stream(call)) {
        const char *fault = unsharp_launch(image, work.out, work.amount, ctpipe_call_stream(call));
        return fault ? ctpipe_call_fail(call, NULL, "CUDA: %s", fault) : CTPIPE_OK;
    }
#endif
    return ctpipe_call_parallel(call, image->grid.size[2], sharpen_slice, &work);
}

static const ctpipe_stage unsharp = {
    .name = "unsharp",
    .summary = "Sharpen the image with an unsharp mask",
    .details = "v + amount * (v - b), where b is the image blurred by [1 2 1] / 4 along each axis.",
    .example = "unsharp: {amount: 1.5}",
    .parameters = parameters,
    .plan = plan,
    .run = run,
#ifdef UNSHARP_CUDA
    .run_cuda = run,
#endif
};

CTPIPE_PLUGIN(&unsharp);
