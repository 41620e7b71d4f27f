/* A plugin as someone wrote it for 0.1.0. It fills in every member of a descriptor that needs no
 * GPU and calls every ctpipe_call_ function, so a change to any of them shows in its results. */
#include <ctpipe/stage.h>
#include <stdio.h>
#include <string.h>

static int64_t voxel_count(const ctpipe_grid *grid) {
    return grid->size[0] * grid->size[1] * grid->size[2];
}

static ctpipe_status plan_floats(ctpipe_call *call, ctpipe_layout *layout) {
    layout->types[CTPIPE_IMAGE] = CTPIPE_FLOAT32;
    ctpipe_call_expect(call, (size_t)voxel_count(&layout->grid) * 2 * sizeof(float), 0.001);
    return CTPIPE_OK;
}

/* ---- from_lowest: a voxel-wise stage that measures first ---- */

static ctpipe_status measure_lowest(ctpipe_call *call, ctpipe_layout *layout) {
    double range[2];
    ctpipe_call_range(call, CTPIPE_IMAGE, range);
    *(float *)ctpipe_call_state(call) = (float)range[0];
    return ctpipe_call_record(call, "found", "lowest", range[0]);
}

static void subtract_lowest(const ctpipe_tile *tile) {
    for (int64_t i = 0; i < tile->count; i++) {
        float value = tile->in_type == CTPIPE_INT16 ? (float)((const int16_t *)tile->in)[i]
                                                    : ((const float *)tile->in)[i];
        ((float *)tile->out)[i] = value - *(const float *)tile->state;
    }
}

/* ---- add: changes the image, and writes a note if it is given a path ---- */

typedef struct addition {
    const float *in;
    float *out, amount;
} addition;

static void add_one_voxel(void *user, int64_t index) {
    const addition *job = user;
    job->out[index] = job->in[index] + job->amount;
}

static ctpipe_status check_add(ctpipe_call *call) {
    if (ctpipe_call_number(call, "amount") == 0)
        return ctpipe_call_fail(call, "amount", "adding 0 does nothing");
    return CTPIPE_OK;
}

static ctpipe_status add(ctpipe_call *call) {
    const float *in = ctpipe_call_floats(call);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    char *note = out ? ctpipe_call_scratch(call, 64) : NULL;
    if (!note)
        return ctpipe_call_status(call);
    if (ctpipe_call_cancelled(call) || ctpipe_call_stream(call))
        return ctpipe_call_fail(call, NULL, "should be running on the host");
    addition job = {in, out->voxels, (float)ctpipe_call_number(call, "amount")};
    ctpipe_status status = ctpipe_call_parallel(call, voxel_count(&out->grid), add_one_voxel, &job);
    if (status != CTPIPE_OK || !ctpipe_call_parameter(call, "note"))
        return status;
    int length = snprintf(note, 64, "added %s\n", ctpipe_call_parameter(call, "amount")->text);
    return ctpipe_call_write(call, "note", note, (size_t)length);
}

/* ---- first_slices: changes the grid, and so fills every volume ---- */

static ctpipe_status plan_slices(ctpipe_call *call, ctpipe_layout *layout) {
    double size[3];
    ctpipe_call_triple(call, "size", size);
    layout->grid.size[2] = (int64_t)size[2];
    return CTPIPE_OK;
}

static ctpipe_status keep_slices(ctpipe_call *call) {
    static const size_t bytes[] = {0, 1, 2, 2, 4, 4};
    for (ctpipe_role role = CTPIPE_IMAGE; role <= CTPIPE_LABELS; role++) {
        const ctpipe_volume *in = ctpipe_call_input(call, role);
        const ctpipe_volume *out = in ? ctpipe_call_output(call, role) : NULL;
        if (!out)
            return ctpipe_call_status(call);
        memcpy(out->voxels, in->voxels, (size_t)voxel_count(&out->grid) * bytes[out->type]);
    }
    return ctpipe_call_warn(call, "cut", "slices were dropped");
}

/* ---- size_of: reads the header of a file ---- */

static ctpipe_status record_size(ctpipe_call *call) {
    const ctpipe_volume *file = ctpipe_call_file(call, "file");
    if (!file)
        return ctpipe_call_status(call);
    return ctpipe_call_record(call, NULL, "voxels", (double)voxel_count(&file->grid));
}

static const ctpipe_parameter add_parameters[] = {
    {"amount", CTPIPE_PARAMETER_NUMBER, .help = "what to add", .fallback = "100", .min = -1000,
     .max = 1000},
    {"note", CTPIPE_PARAMETER_OUTPUT_PATH, .help = "where to say so"},
    {0}};
static const ctpipe_parameter slices_parameters[] = {
    {"size", CTPIPE_PARAMETER_INTEGER, CTPIPE_FLAG_REQUIRED | CTPIPE_FLAG_TRIPLE, "voxels"}, {0}};
static const ctpipe_parameter size_parameters[] = {
    {"file", CTPIPE_PARAMETER_VOLUME_FILE, CTPIPE_FLAG_REQUIRED | CTPIPE_FLAG_GRID_ONLY, "a scan"},
    {0}};

static const ctpipe_stage stages[] = {
    {"from_lowest", "Count from the lowest value", "It has no parameters.", "from_lowest",
     .flags = CTPIPE_STAGE_MONOTONIC, .state_size = sizeof(float), .plan = plan_floats,
     .measure = measure_lowest, .map = subtract_lowest},
    {"add", "Add a number", .parameters = add_parameters, .check = check_add, .plan = plan_floats,
     .run = add},
    {"first_slices", "Keep the first slices", .parameters = slices_parameters,
     .flags = CTPIPE_STAGE_NEEDS_LABELS, .plan = plan_slices, .run = keep_slices},
    {"size_of", "Count a file's voxels", .parameters = size_parameters,
     .flags = CTPIPE_STAGE_KEEPS_RANGE, .run = record_size},
};

CTPIPE_PLUGIN(&stages[0], &stages[1], &stages[2], &stages[3]);
