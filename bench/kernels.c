/* Times each stage's kernels on a 512^3 phantom that is already on the GPU, for three block shapes.
 * Prints a tab-separated table, which kernel_peers.py reads. An argument picks rows by prefix. */
#include "kernels/phantom/phantom.h"
#include "kernels/statistics/range.h"
#include "pipeline/api/context.h"
#include "pipeline/engine/call.h"
#include "pipeline/engine/case.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, REPEATS = 9, FLUSH_BYTES = 512 << 20 };

#define FLOATS "{cast: {type: float32}}, "
#define MASKED "{threshold: {min: -400}}, "

/* The last stage of each list is timed. `bytes` is the least that it must read and write for each
 * input voxel. The phantom is given 1 mm voxels here. */
static const struct job {
    const char *name, *stages;
    double bytes;
} jobs[] = {
    {"max int16", "max", 2},
    {"max float32", FLOATS "max", 4},
    {"normalize int16", "{normalize: {method: max}}", 6},
    {"normalize float32", FLOATS "{normalize: {method: max}}", 8},
    {"window int16", "{window: {preset: lung}}", 6},
    {"rescale int16", "{rescale: {scale: 2, offset: 1}}", 6},
    {"clip int16", "{clip: {min: -1000, max: 400}}", 4},
    {"cast float32", FLOATS "{cast: {type: int16}}", 6},
    {"threshold int16", "{threshold: {min: -400}}", 3},
    {"apply_mask int16", MASKED "apply_mask", 5},
    {"stats int16", "stats", 2},
    {"flip int16", "{reorient: {to: LAS}}", 4},
    {"flip float32", FLOATS "{reorient: {to: LAS}}", 8},
    {"transpose int16", "{reorient: {to: SAR}}", 4},
    {"transpose float32", FLOATS "{reorient: {to: SAR}}", 8},
    {"linear int16", "{resample: {size: 358}}", 2 + 4 * 0.342},
    {"linear float32", FLOATS "{resample: {size: 358}}", 4 + 4 * 0.342},
    {"cubic float32", FLOATS "{resample: {size: 358, interpolation: cubic}}", 4 + 4 * 0.342},
    {"gaussian float32", FLOATS "{gaussian: {sigma: 1.5}}", 8},
    {"median int16", "median", 4},
    {"median float32", FLOATS "median", 8},
    {"components", MASKED "{components: {keep: 1}}", 2},
    {"morphology", MASKED "{morphology: {op: dilate, radius: 5}}", 2},
    {"body_mask", "body_mask", 3},
    {"lung_mask", "lung_mask", 3},
    {"label_stats", MASKED "{label_stats: {volume: mask}}", 3},
};

static const unsigned shapes[][3] = {{8, 8, 4}, {16, 16, 1}, {32, 8, 1}};

static ctpipe_error error;
static struct {
    ct_exec *exec;
    cudaEvent_t start, stop;
    void *flush;
    const ctpipe_stage *stage;
} timer;

static void must(ctpipe_status status) {
    if (status == CTPIPE_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static void must_cuda(cudaError_t result) {
    if (result != cudaSuccess)
        must(ct_fail(&error, CTPIPE_ERROR_DEVICE, "%s", cudaGetErrorString(result)));
}

/* The fill empties the cache, and keeps the GPU busy while the launch is prepared. */
static void start_timer(void) {
    must(ct_fill(timer.exec, timer.flush, 1, FLUSH_BYTES));
    must_cuda(cudaEventRecord(timer.start, ct_stream_handle(timer.exec->stream)));
}

static ctpipe_status stop_timer(ctpipe_status status) {
    must_cuda(cudaEventRecord(timer.stop, ct_stream_handle(timer.exec->stream)));
    return status;
}

static double elapsed_ms(void) {
    float ms;
    must_cuda(cudaEventSynchronize(timer.stop));
    must_cuda(cudaEventElapsedTime(&ms, timer.start, timer.stop));
    return ms;
}

static ctpipe_status timed_run(ctpipe_call *call) {
    start_timer();
    return stop_timer(timer.stage->run_cuda(call));
}

static ctpipe_status timed_map(ctpipe_call *call, const ctpipe_tile *tile) {
    start_timer();
    return stop_timer(timer.stage->map_cuda(call, tile));
}

/* The stage `max` only records what the engine found with this kernel. */
static ctpipe_status timed_range(ctpipe_call *call) {
    const ctpipe_volume *image = ctpipe_call_input(call, CTPIPE_IMAGE);
    uint32_t *distances = ct_scratch(ct_call_exec(call), 2 * sizeof *distances);
    if (!image || !distances)
        return ctpipe_call_status(call);
    CT_TRY(ct_fill(ct_call_exec(call), distances, 0, 2 * sizeof *distances));
    start_timer();
    return stop_timer(ct_range_cuda(ct_call_exec(call), image, distances));
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
    qsort(times, REPEATS, sizeof *times, compare_times);
    return times[REPEATS / 2];
}

static double copy_bytes_per_ms(ct_exec *exec) {
    void *to = ct_scratch(exec, FLUSH_BYTES);
    must(to ? CTPIPE_OK : error.status);
    double times[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        start_timer();
        must(stop_timer(ct_copy(exec, to, timer.flush, FLUSH_BYTES)));
        times[i] = elapsed_ms();
    }
    return 2.0 * FLUSH_BYTES / median(times);
}

static double time_config(ct_exec *exec, const ct_config *config, const ctpipe_volume *image,
                          void *on_device) {
    double times[REPEATS];
    ct_case item;
    must(ct_case_borrow(&item, config, image, NULL, exec));
    ct_held_volume resident = item.volumes[CTPIPE_IMAGE];
    resident.view.stored.voxels = on_device;
    resident.stream = exec->stream;
    for (int i = 0; i < REPEATS; i++) {
        item.volumes[CTPIPE_IMAGE] = resident;
        must(ct_case_run(&item, exec, NULL));
        times[i] = elapsed_ms();
        ct_case_release(&item);
    }
    ct_case_close(&item);
    return median(times);
}

static void time_job(ctpipe_context *context, const struct job *job, const ctpipe_volume *image,
                     void *on_device, double copy_rate) {
    char text[256];
    snprintf(text, sizeof text, "stages: [%s]", job->stages);
    ctpipe_pipeline *pipeline;
    must(ctpipe_pipeline_parse(context, text, &pipeline, &error));
    ct_step *last = (ct_step *)&pipeline->config.steps[pipeline->config.step_count - 1];
    ctpipe_stage timed = *(timer.stage = last->stage);
    timed.run_cuda = strcmp(timed.name, "max") == 0 ? timed_range : timed_run;
    timed.map_cuda = timed_map;
    last->stage = &timed;
    double ms[CT_COUNT(shapes)];
    for (size_t shape = 0; shape < CT_COUNT(shapes); shape++) {
        memcpy(timer.exec->block, shapes[shape], sizeof shapes[shape]);
        ms[shape] = time_config(timer.exec, &pipeline->config, image, on_device);
    }
    double share = job->bytes * (double)ct_voxel_count(&image->grid) / ms[0] / copy_rate;
    printf("%s\t%.3f\t%.0f%%\t%.3f\t%.3f\n", job->name, ms[0], 100 * share, ms[1], ms[2]);
    fflush(stdout);
    ctpipe_pipeline_free(pipeline);
}

int main(int argc, char **argv) {
    static ctpipe_context *context;
    static ct_exec exec;
    must(ctpipe_context_new(&context, &error));
    must(ct_context_exec(context, &exec, &error));
    const int64_t size[3] = {SIDE, SIDE, SIDE};
    ctpipe_volume image = {ct_grid_make(size, (double[]){1, 1, 1}), CTPIPE_INT16, NULL};
    size_t bytes = ct_volume_bytes(&image.grid, image.type);
    must((image.voxels = ct_scratch(&exec, bytes)) ? CTPIPE_OK : error.status);
    must(ct_phantom(&exec, size, image.voxels, NULL));

    must(ct_stream_new(0, &exec.stream, &error));
    exec.device = ct_stream_allocator(exec.stream);
    void *on_device = (void *)ct_table(&exec, image.voxels, bytes);
    timer.exec = &exec;
    timer.flush = ct_scratch(&exec, FLUSH_BYTES);
    must(on_device && timer.flush ? CTPIPE_OK : error.status);
    must_cuda(cudaEventCreate(&timer.start));
    must_cuda(cudaEventCreate(&timer.stop));

    struct cudaDeviceProp card;
    must_cuda(cudaGetDeviceProperties(&card, 0));
    double copy_rate = copy_bytes_per_ms(&exec);
    printf("# %s, copying at %.2f TB/s (read plus written)\n", card.name, copy_rate / 1e9);
    puts("kernel\tms, 8x8x4\tof copy rate\tms, 16x16x1\tms, 32x8x1");
    for (size_t i = 0; i < CT_COUNT(jobs); i++)
        if (argc < 2 || strncmp(jobs[i].name, argv[1], strlen(argv[1])) == 0)
            time_job(context, &jobs[i], &image, on_device, copy_rate);
    return 0;
}
