/* Stages that declare what they do, and use views, threads, numbered files and the resampler. */
#include <ctpipe/stage.h>
#include <stdio.h>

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

static ctpipe_status write_sums(ctpipe_call *call) {
    const int64_t *size = ctpipe_call_incoming(call)->grid.size, rows = size[1] * size[2];
    int channels = ctpipe_call_channel_count(call);
    float *buffers = ctpipe_call_scratch(call, ctpipe_call_threads(call) * size[0] * sizeof(float));
    double *sums = ctpipe_call_scratch(call, channels * rows * sizeof(double));
    for (int c = 0; buffers && sums && c < channels; c++) {
        ctpipe_call_select_channel(call, c);
        summing job = {ctpipe_call_view(call, CTPIPE_IMAGE), size[0], buffers, sums + c * rows};
        if (job.view)
            ctpipe_call_parallel_ranges(call, rows, 2, sum_rows, &job);
    }
    for (int64_t z = 0; sums && z < size[2] && ctpipe_call_status(call) == CTPIPE_OK; z++) {
        ctpipe_outfile *file = ctpipe_call_open(call, "path", z);
        for (int64_t i = 0; file && i < channels * size[1]; i++) {
            char line[32];
            double sum = sums[i / size[1] * rows + z * size[1] + i % size[1]];
            ctpipe_call_append(call, file, line, snprintf(line, sizeof line, "%.0f\n", sum));
        }
        if (file && z % 2 == 0) /* the others are left to the engine */
            ctpipe_call_close(call, file);
    }
    return ctpipe_call_status(call);
}

/* ---- nudge: moves the grid by half a voxel along x ---- */

static ctpipe_status plan_nudge(ctpipe_call *call, ctpipe_layout *layout) {
    layout->grid.affine[0][3] += layout->grid.affine[0][0] / 2;
    layout->types[CTPIPE_IMAGE] = CTPIPE_FLOAT32;
    return CTPIPE_OK;
}

static ctpipe_status nudge(ctpipe_call *call) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_IMAGE);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_IMAGE) : NULL;
    return out ? ctpipe_call_resample(call, in, out, CTPIPE_LINEAR, 0) : ctpipe_call_status(call);
}

/* ---- peek: asks for the image on either back end, as a view or whole ---- */

static ctpipe_status peek_at_view(ctpipe_call *call) {
    ctpipe_call_view(call, CTPIPE_IMAGE);
    return ctpipe_call_status(call);
}

static ctpipe_status peek_at_input(ctpipe_call *call) {
    ctpipe_call_input(call, CTPIPE_IMAGE);
    return ctpipe_call_status(call);
}

static const ctpipe_parameter sums_parameters[] = {
    {"path", CTPIPE_PARAMETER_OUTPUT_PATH, CTPIPE_FLAG_NUMBERED, .fallback = "{case}/{number}.txt"},
    {0}};

static const ctpipe_stage stages[] = {
    {"row_sums", "Sum each row", .parameters = sums_parameters,
     .flags = CTPIPE_STAGE_JOINS_CHANNELS, .reads = CTPIPE_USES_IMAGE,
     .replaces = CTPIPE_USES_NOTHING, .run = write_sums},
    {"nudge", "Move the grid", .plan = plan_nudge, .run = nudge,
     .flags = CTPIPE_STAGE_MOVES_VOLUMES | CTPIPE_STAGE_BLENDS | CTPIPE_STAGE_REMOVES_SHEAR |
              CTPIPE_STAGE_IRREVERSIBLE},
    {"liar", "Replace what it does not declare", .replaces = CTPIPE_USES_NOTHING, .run = nudge},
    {"peek_at_view", "Ask for a view", .run = peek_at_view, .run_cuda = peek_at_view},
    {"peek_at_input", "Ask for the volume", .run = peek_at_input, .run_cuda = peek_at_input},
};

CTPIPE_PLUGIN(&stages[0], &stages[1], &stages[2], &stages[3], &stages[4]);
