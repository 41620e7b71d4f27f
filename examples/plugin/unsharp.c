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
    size_t voxels = (size_t)(n[0] * n[1] * n[2]);
    layout->types[CTPIPE_IMAGE] = CTPIPE_FLOAT32;
    ctpipe_call_expect(call, voxels * sizeof(float), 2e-8 * (double)voxels);
    return CTPIPE_OK;
}

static void sharpen_slice(void *user, int64_t z) {
    const unsharp_job *job = user;
    for (int64_t y = 0; y < job->size[1]; y++)
        for (int64_t x = 0; x < job->size[0]; x++)
            sharpen_voxel(job, x, y, z);
}

static ctpipe_status run(ctpipe_call *call) {
    const float *in = ctpipe_call_floats(call);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    if (!out)
        return ctpipe_call_status(call);
    const int64_t *n = out->grid.size;
    unsharp_job job = {
        in, out->voxels, {n[0], n[1], n[2]}, (float)ctpipe_call_number(call, "amount")};
#ifdef UNSHARP_CUDA
    if (ctpipe_call_stream(call)) {
        const char *fault = unsharp_launch(job, ctpipe_call_stream(call));
        if (fault)
            ctpipe_call_fail(call, NULL, "CUDA: %s", fault);
        return fault ? CTPIPE_ERROR_DEVICE : CTPIPE_OK;
    }
#endif
    return ctpipe_call_parallel(call, n[2], sharpen_slice, &job);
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
