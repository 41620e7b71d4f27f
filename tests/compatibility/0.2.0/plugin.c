/* A plugin as someone wrote it for 0.2.0. It fills in every member of a descriptor that needs no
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

/* ---- row_sums: a text file for each slice, with a line for each row of each channel ---- */

typedef struct summing {
    const ctpipe_view *view;
    int64_t width;
    float *buffers; /* a row for each thread */
    double *sums;
} summing;

static void sum_rows(void *user, int64_t begin, int64_t end, int thread) {
    const summing *job = user;
    for (int64_t row = begin; row < end; row++) {
        const float *voxels = ctpipe_view_floats(job->view, row * job->width, job->width,
                                                 job->buffers + thread * job->width);
        job->sums[row] = 0;
        for (int64_t x = 0; x < job->width; x++)
            job->sums[row] += voxels[x];
    }
}

static const char *path_of_sums(const ctpipe_value *parameters, const char *name) {
    return "{case}/sums_{number}.txt";
}

static ctpipe_status write_sums(ctpipe_call *call) {
    const int64_t *size = ctpipe_call_incoming(call)->grid.size, rows = size[1] * size[2];
    int channels = ctpipe_call_channel_count(call), threads = ctpipe_call_threads(call);
    float *buffers = ctpipe_call_scratch(call, (size_t)(threads * size[0]) * sizeof(float));
    double *sums = ctpipe_call_scratch(call, (size_t)(channels * rows) * sizeof(double));
    if (!buffers || !sums)
        return ctpipe_call_status(call);
    for (int c = 0; c < channels; c++) {
        ctpipe_call_select_channel(call, c);
        summing job = {ctpipe_call_view(call, CTPIPE_IMAGE), size[0], buffers, sums + c * rows};
        if (!job.view || ctpipe_call_parallel_ranges(call, rows, 2, sum_rows, &job) != CTPIPE_OK)
            return ctpipe_call_status(call);
        ctpipe_call_record(call, "first_row", ctpipe_call_channel(call), job.sums[0]);
    }
    for (int64_t z = 0; z < size[2] && ctpipe_call_status(call) == CTPIPE_OK; z++) {
        ctpipe_outfile *file = ctpipe_call_open(call, "path", z);
        for (int64_t i = 0; file && i < channels * size[1]; i++) {
            char line[32];
            double sum = sums[i / size[1] * rows + z * size[1] + i % size[1]];
            ctpipe_call_append(call, file, line, (size_t)snprintf(line, sizeof line, "%g\n", sum));
        }
        if (file)
            ctpipe_call_close(call, file);
    }
    return ctpipe_call_status(call);
}

/* ---- second_label: reads one voxel of labels that are uint8 ---- */

static ctpipe_status record_label(ctpipe_call *call) {
    const ctpipe_view *view = ctpipe_call_view(call, CTPIPE_LABELS);
    if (!view)
        return ctpipe_call_status(call);
    uint8_t buffer;
    const uint8_t *label = ctpipe_view_read(view, 1, 1, &buffer);
    return ctpipe_call_record(call, NULL, "label", *label);
}

/* ---- nudge: moves the grid of a case without labels by half a voxel along x ---- */

static ctpipe_status plan_nudge(ctpipe_call *call, ctpipe_layout *layout) {
    layout->grid.affine[0][3] += layout->grid.affine[0][0] / 2;
    return plan_floats(call, layout);
}

static ctpipe_status nudge(ctpipe_call *call) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    return out ? ctpipe_call_resample(call, in, out, CTPIPE_LINEAR, 0) : ctpipe_call_status(call);
}

static const ctpipe_parameter sums_parameters[] = {
    {"path", CTPIPE_PARAMETER_OUTPUT_PATH, CTPIPE_FLAG_NUMBERED, "the files"}, {0}};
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
    {"row_sums", "Sum each row", .parameters = sums_parameters,
     .flags = CTPIPE_STAGE_JOINS_CHANNELS, .run = write_sums, .reads = CTPIPE_USES_IMAGE,
     .replaces = CTPIPE_USES_NOTHING, .default_path = path_of_sums},
    {"second_label", "Record the second voxel's label", .flags = CTPIPE_STAGE_NEEDS_LABELS,
     .run = record_label, .reads = CTPIPE_USES_LABELS, .replaces = CTPIPE_USES_NOTHING},
    {"nudge", "Move the grid", .plan = plan_nudge, .run = nudge,
     .flags = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_BLENDS | CTPIPE_STAGE_IRREVERSIBLE},
};

CTPIPE_PLUGIN(&stages[0], &stages[1], &stages[2], &stages[3], &stages[4], &stages[5], &stages[6]);
