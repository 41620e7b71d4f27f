/* Where a case runs: admission, the choice of device, and what follows when a device fails. */
#include "pipeline/batch/job.h"

#include "core/base/system.h"
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "kernels/statistics/statistics.h"
#include "pipeline/batch/estimate.h"
#include "pipeline/results/files/thumbnail.h"

#include <stdio.h>

static void time_step(ct_job *job, const char *step) {
    ct_batch_time(job->batch, job->input->name, step, &job->clock);
}

ctpipe_status ct_job_open(ct_job *job) {
    ct_batch *batch = job->batch;
    job->error->status = CTPIPE_OK;
    job->device[0] = 0;
    job->thumbnail = NULL;
    if (!job->input->skip_reason)
        return ct_case_open(&job->item, batch->config, job->input, ct_threads(job->exec),
                            job->error);
    job->item = (ct_case){.config = batch->config, .input = job->input};
    job->item.warnings.arena = &job->item.arena;
    return CTPIPE_OK;
}

void ct_job_close(ct_job *job) {
    ct_staging_end(&job->staging);
    ct_case_close(&job->item);
    ct_devices_take_back(&job->batch->devices, &job->lease, NULL);
}

/* ---- Loading ---- */

static bool fits(const ct_batch *batch, size_t bytes) {
    return bytes + batch->overhead <= batch->memory;
}

static ctpipe_status check_fit(ct_job *job, size_t bytes) {
    const ct_batch *batch = job->batch;
    if (fits(batch, bytes))
        return CTPIPE_OK;
    return ct_fail(job->error, CTPIPE_ERROR_MEMORY, "%s: needs %s of memory, and %s %s; %s",
                   job->input->image.path, ct_byte_size(bytes + batch->overhead).text,
                   batch->context->options.memory ? "--memory is" : "this process can have",
                   ct_byte_size(batch->memory).text,
                   batch->context->options.memory ? "raise that" : "run it where more is free");
}

/* What follows a crop is planned as if nothing were cut. Where only that does not fit, the case
 * gets all the memory there is, and fails only if it really needs more. */
static size_t cpu_bytes(const ct_job *job) {
    const ct_batch *batch = job->batch;
    const ct_case_cost *cost = &job->item.cost;
    if (!fits(batch, cost->cpu_certain_bytes))
        return cost->cpu_certain_bytes;
    return CT_MIN(cost->cpu_host_bytes, batch->memory - batch->overhead);
}

/* The device is picked after loading, so there has to be room for either back end. */
static ctpipe_status admit(ct_job *job) {
    const ct_batch *batch = job->batch;
    const ct_case_cost *cost = &job->item.cost;
    if (!batch->needs_devices && !fits(batch, cost->cuda_host_bytes))
        job->wants_device = false;
    size_t bytes = job->wants_device ? cost->cuda_host_bytes : cpu_bytes(job);
    CT_TRY(check_fit(job, bytes));
    if (!batch->needs_devices && fits(batch, cpu_bytes(job)))
        bytes = CT_MAX(bytes, cpu_bytes(job));
    ct_share_reserve(job->share, bytes);
    return CTPIPE_OK;
}

static ct_exec leased_exec(const ct_job *job) {
    ct_exec exec = *job->exec;
    exec.stream = job->lease.stream;
    exec.device = exec.stream ? ct_stream_allocator(exec.stream) : NULL;
    return exec;
}

static bool reads_early(ct_job *job) {
    ct_batch *batch = job->batch;
    return ct_devices_pending(&batch->devices) &&
           atomic_fetch_add(&batch->early_reads, 1) < ct_early_readers(ct_threads(job->exec));
}

/* While CUDA starts, the cores inflate a few files. After those a case waits for a device to do it,
 * but only for as long as devices are the faster: a slow one gets what it has idle room for. */
static bool lease_for_loading(ct_job *job) {
    ct_batch *batch = job->batch;
    const ct_case_cost *cost = &job->item.cost;
    if (!job->wants_device || cost->device_load_bytes == 0 || reads_early(job))
        return false;
    ct_share_give_core(job->share);
    return ct_devices_try_lend(&batch->devices,
                               CT_MAX(cost->device_load_bytes, cost->cuda_device_bytes),
                               !atomic_load(&batch->devices_inflate_slowly), &job->lease);
}

/* A device that fails here only costs time: the host reads, and the stages meet the failure. */
static void load_on_device(ct_job *job) {
    ct_exec exec = leased_exec(job);
    double began = ct_seconds();
    if (ct_case_load_on_device(&job->item, &exec))
        atomic_store(&job->batch->devices_inflate_slowly,
                     ct_seconds() - began > job->item.cost.device_read_seconds);
    else
        ct_devices_take_back(&job->batch->devices, &job->lease, NULL);
}

/* The same for one that fails later, while the values that it inflated are looked at. */
static ctpipe_status load_again_on_host(ct_job *job) {
    ct_case_close(&job->item);
    ct_devices_take_back(&job->batch->devices, &job->lease, NULL);
    CT_TRY(ct_job_open(job));
    ct_share_take_core(job->share);
    return ct_case_load(&job->item, job->exec);
}

ctpipe_status ct_job_load(ct_job *job) {
    if (job->wants_device)
        ct_devices_begin(&job->batch->devices);
    time_step(job, "headers and record");
    CT_TRY(admit(job));
    if (!lease_for_loading(job))
        ct_share_take_core(job->share);
    time_step(job, "wait to read");
    if (job->lease.gpu)
        load_on_device(job);
    if (!job->lease.gpu || job->input->label_count > 0)
        ct_share_take_core(job->share);
    CT_TRY(ct_poll(job->exec));
    ct_exec exec = leased_exec(job);
    ctpipe_status status = ct_case_load(&job->item, &exec);
    if (job->lease.gpu && (status == CTPIPE_ERROR_DEVICE || status == CTPIPE_ERROR_MEMORY))
        status = load_again_on_host(job);
    time_step(job, job->lease.gpu ? "read, inflating on a device" : "read");
    return status;
}

/* ---- Running ---- */

static void time_stages(ct_job *job) {
    const ct_config *config = job->batch->config;
    double accounted = 0;
    for (size_t i = 0; i < config->step_count && job->item.steps[i].has_run; i++) {
        char label[96];
        (void)snprintf(label, sizeof label, "stage %zu, %s", i + 1, config->steps[i].stage->name);
        ct_context_emit(job->batch->context,
                        &(ctpipe_event){.kind = CTPIPE_EVENT_TIMING,
                                        .name = job->input->name,
                                        .message = label,
                                        .device = job->device,
                                        .seconds = job->item.steps[i].seconds});
        accounted += job->item.steps[i].seconds;
    }
    job->clock += accounted;
    time_step(job, "between stages");
}

/* A mask that has leaked or come out empty shows in its volume, which the report compares. */
static ctpipe_status measure_mask(ct_job *job, ct_exec *exec) {
    job->mask_ml = NAN;
    if (!ct_case_has(&job->item, CTPIPE_MASK))
        return CTPIPE_OK;
    const ct_view *mask = ct_case_view(&job->item, exec, CTPIPE_MASK);
    if (!mask)
        return ct_failure(exec->error);
    uint64_t ones = 0;
    CT_TRY(ct_histogram(exec, mask, NULL, (ct_bins){.first_key = 1, .last_key = 1}, &ones));
    double cofactors[3][3], voxel_mm3 = fabs(ct_grid_cofactors(&mask->stored.grid, cofactors));
    job->mask_ml = round((double)ones * voxel_mm3) / 1000;
    return CTPIPE_OK;
}

/* Gives back all that came from the exec's allocators. */
static ctpipe_status run_stages(ct_job *job, ct_exec *exec) {
    job->item.runs_alone = job->batch->has_one_job;
    ctpipe_status status = ct_case_run(&job->item, exec, job->staging.path);
    time_stages(job);
    if (status == CTPIPE_OK)
        status = ct_case_thumbnail(&job->item, exec, &job->thumbnail);
    ct_scratch_release(exec, NULL);
    if (status == CTPIPE_OK)
        status = measure_mask(job, exec);
    ct_scratch_release(exec, NULL);
    ct_case_release(&job->item);
    time_step(job, "thumbnail");
    return status;
}

static ctpipe_status run_on_cpu(ct_job *job) {
    size_t bytes = cpu_bytes(job);
    CT_TRY(check_fit(job, bytes));
    job->item.host_limit = bytes < job->item.cost.cpu_host_bytes ? bytes : 0;
    ct_share_take_core(job->share);
    (void)snprintf(job->device, CT_DEVICE_NAME_SIZE, "cpu");
    return run_stages(job, job->exec);
}

typedef enum device_outcome {
    DEVICE_SETTLED, /* the case succeeded, or failed as it would have anywhere */
    DEVICE_NONE,    /* no device took it, and it is still loaded */
    DEVICE_FAILED,
    DEVICE_RETIRED
} device_outcome;

static ctpipe_status run_on_device(ct_job *job, device_outcome *outcome) {
    ct_devices *devices = &job->batch->devices;
    ct_share_give_core(job->share);
    ct_lease *lease = &job->lease;
    ctpipe_status status =
        lease->gpu ? CTPIPE_OK
                   : ct_devices_lend(devices, job->item.cost.cuda_device_bytes, lease, job->error);
    time_step(job, "wait for a device");
    *outcome = DEVICE_NONE;
    if (!lease->gpu)
        return status;
    (void)snprintf(job->device, CT_DEVICE_NAME_SIZE, "cuda:%d", lease->gpu->index);
    if (status == CTPIPE_OK) {
        ct_exec exec = leased_exec(job);
        status = run_stages(job, &exec);
    }
    bool is_suspect = status == CTPIPE_ERROR_DEVICE || status == CTPIPE_ERROR_MEMORY;
    bool is_retired = ct_devices_take_back(devices, lease, is_suspect ? job->error : NULL);
    *outcome = !is_suspect ? DEVICE_SETTLED : is_retired ? DEVICE_RETIRED : DEVICE_FAILED;
    return status;
}

static ctpipe_status redo_on_cpu(ct_job *job, bool is_retired) {
    char cause[sizeof job->error->message + 64];
    (void)snprintf(cause, sizeof cause, "%s failed%s: %s", job->device,
                   is_retired ? " and is no longer used" : "", job->error->message);
    if (is_retired)
        atomic_store(&job->batch->has_warned_of_devices, true);
    ct_job_close(job);
    job->wants_device = false;
    CT_TRY(ct_job_open(job));
    CT_TRY(ct_warn(&job->item.warnings, job->error, "device_failed", "redone on the CPU, since %s",
                   cause));
    CT_TRY(ct_job_load(job));
    CT_TRY(ct_staging_begin(&job->staging, &job->batch->folder, &job->item, job->error));
    return run_on_cpu(job);
}

static ctpipe_status stop_run(ct_job *job) {
    job->error->status = CTPIPE_ERROR_DEVICE;
    (void)ct_blame(job->error, "the GPU failed at the case %s (run again to resume)",
                   job->input->name);
    ct_driver_stop(&job->batch->driver, job->error);
    return CTPIPE_ERROR_CANCELLED;
}

ctpipe_status ct_job_compute(ct_job *job) {
    ct_batch *batch = job->batch;
    CT_TRY(ct_staging_begin(&job->staging, &batch->folder, &job->item, job->error));
    if (!job->wants_device)
        return run_on_cpu(job);
    device_outcome outcome;
    ctpipe_status status = run_on_device(job, &outcome);
    bool none_left = outcome == DEVICE_NONE && status == CTPIPE_ERROR_DEVICE;
    if (batch->needs_devices)
        return outcome == DEVICE_RETIRED || none_left ? stop_run(job) : status;
    if (outcome == DEVICE_SETTLED)
        return status;
    if (outcome != DEVICE_NONE)
        return redo_on_cpu(job, outcome == DEVICE_RETIRED);
    if (none_left && !atomic_exchange(&batch->has_warned_of_devices, true)) {
        (void)ct_blame(job->error, "running on the CPU");
        ct_batch_warn(batch, "no_device", job->error->message);
    }
    job->error->status = CTPIPE_OK;
    return run_on_cpu(job);
}
