/* Stages without a CUDA side: one that runs, one that maps and one that writes. Built twice, with
 * two values of SHIFT. The first two take float32. */
#include <ctpipe/stage.h>
#include <stdio.h>
#include <string.h>

static int64_t voxel_count(const ctpipe_volume *volume) {
    return volume->grid.size[0] * volume->grid.size[1] * volume->grid.size[2];
}

static ctpipe_status check_shift(ctpipe_call *call) {
    if (ctpipe_call_number(call, "times") == 0)
        return ctpipe_call_fail(call, "times", "times cannot be 0");
    return CTPIPE_OK;
}

static ctpipe_status plan_floats(ctpipe_call *call, ctpipe_layout *layout) {
    if (layout->types[CTPIPE_IMAGE] != CTPIPE_FLOAT32)
        return ctpipe_call_fail(call, NULL, "cast to float32 first");
    return CTPIPE_OK;
}

/* Reverses the voxels too, so that it cannot be mistaken for a map. */
static ctpipe_status shift(ctpipe_call *call) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    float *copy = out ? ctpipe_call_scratch(call, (size_t)voxel_count(in) * sizeof *copy) : NULL;
    if (!copy)
        return ctpipe_call_status(call);
    int64_t count = voxel_count(in);
    memcpy(copy, in->voxels, (size_t)count * sizeof *copy);
    float step = SHIFT * (float)ctpipe_call_number(call, "times");
    for (int64_t i = 0; i < count; i++)
        ((float *)out->voxels)[i] = copy[count - 1 - i] + step;

    double range[2];
    ctpipe_call_range(call, CTPIPE_IMAGE, range);
    ctpipe_status status = ctpipe_call_record(call, "before", "max", range[1]);
    return status ? status : ctpipe_call_warn(call, "shifted", "by %d", (int)step);
}

static void negate(const ctpipe_tile *tile) {
    for (int64_t i = 0; i < tile->count; i++)
        ((float *)tile->out)[i] = -((const float *)tile->in)[i];
}

static ctpipe_status write_first(ctpipe_call *call) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    if (!in)
        return ctpipe_call_status(call);
    char text[32];
    int length = snprintf(text, sizeof text, "%d", (int)*(const float *)in->voxels);
    return ctpipe_call_write(call, "path", text, (size_t)length);
}

static const ctpipe_parameter shift_parameters[] = {
    {"times", CTPIPE_PARAMETER_INTEGER, .help = "how many steps", .fallback = "1", .max = 5}, {0}};
static const ctpipe_parameter write_parameters[] = {
    {"path", CTPIPE_PARAMETER_OUTPUT_PATH, .fallback = "{case}.txt"}, {0}};

static const ctpipe_stage stages[] = {
    {"shift", "Reverse and shift", .parameters = shift_parameters, .check = check_shift,
     .plan = plan_floats, .run = shift},
    {"negate", "Change the sign", .plan = plan_floats, .map = negate},
    {"write_first", "Write the first voxel", .parameters = write_parameters, .plan = plan_floats,
     .run = write_first},
};

CTPIPE_PLUGIN(&stages[0], &stages[1], &stages[2]);
