/* A run from file to file: its set-up, its jobs and its report. */
#include "core/base/system.h"
#include "pipeline/batch/estimate.h"
#include "pipeline/batch/job.h"
#include "pipeline/batch/publishing/sweep.h"
#include "pipeline/batch/reporting.h"
#include "pipeline/batch/resume.h"
#include "pipeline/batch/selection.h"

enum { SAMPLED_CASES = 16 };

/* ---- Set-up ---- */

static ct_workload sample_workload(const ct_batch *batch) {
    const ct_options *options = &batch->context->options;
    ct_workload work = {.cores = ct_threads(&batch->driver.exec), .jobs = options->jobs};
    size_t samples = CT_MIN(batch->list.count, SAMPLED_CASES), to_do = 0;
    for (size_t i = 0; i < samples; i++) {
        const ct_case_input *input =
            &batch->list.cases[(2 * i + 1) * batch->list.count / (2 * samples)];
        if (input->skip_reason)
            continue;
        ct_case item;
        ctpipe_error ignored; /* its job will report it */
        if (ct_case_open(&item, batch->config, input, work.cores, &ignored) == CTPIPE_OK &&
            (options->force || !ct_looks_current(&item, batch->config->output))) {
            to_do++;
            work.read_seconds += item.cost.read_seconds;
            work.device_read_seconds += item.cost.device_read_seconds;
            work.sparable_seconds += item.cost.sparable_seconds;
            work.core_seconds += item.cost.core_seconds;
        }
        ct_case_close(&item);
    }
    if (to_do > 0) {
        work.cases = (double)batch->list.count * (double)to_do / (double)samples;
        work.read_seconds /= (double)to_do;
        work.device_read_seconds /= (double)to_do;
        work.sparable_seconds /= (double)to_do;
        work.core_seconds /= (double)to_do;
    }
    return work;
}

static bool devices_pay(const ct_batch *batch) {
    if (batch->memory < 2 * ct_host_overhead(1, true) || !ct_device_likely())
        return false;
    ct_workload work = sample_workload(batch);
    return ct_cuda_pays(&work);
}

/* Settles devices and memory, and returns what the driver is to do. */
static ct_work plan_resources(ct_batch *batch) {
    const ct_options *options = &batch->context->options;
    int cores = ct_threads(&batch->driver.exec);
    batch->memory = options->memory ? options->memory : ct_usable_memory();
    batch->needs_devices = options->device == CT_DEVICE_CUDA;
    batch->uses_devices =
        batch->needs_devices || (options->device == CT_DEVICE_AUTO && devices_pay(batch));
    int jobs = options->jobs ? options->jobs : ct_default_jobs(cores, batch->uses_devices);
    jobs = (int)CT_MAX(1, CT_MIN((size_t)jobs, batch->list.count));
    batch->has_one_job = jobs == 1;
    batch->overhead = ct_host_overhead(jobs, batch->uses_devices);

    /* Of memory that is merely free now, cases side by side leave some to the page cache. */
    size_t shared = options->memory ? batch->memory : batch->memory - batch->memory / 5;
    ct_devices_init(&batch->devices, options->device_index, jobs, ct_stream_limit(cores));
    return (ct_work){.count = batch->list.count,
                     .jobs = jobs,
                     .memory = shared > batch->overhead ? shared - batch->overhead : 1,
                     .take = ct_job_take,
                     .user = batch};
}

/* ---- The run ---- */

static ctpipe_status run_batch(ct_batch *batch, double clock, ctpipe_error *error) {
    ct_work work = plan_resources(batch);
    if (batch->needs_devices)
        ct_devices_begin(&batch->devices);
    ct_batch_time(batch, NULL, "start-up", &clock);
    ctpipe_status status = ct_driver_run(&batch->driver, work);
    if (status == CTPIPE_OK)
        status = ct_batch_prepare(batch, error); /* a run without cases has not yet */
    clock = ct_seconds();
    ct_devices_destroy(&batch->devices);
    if (batch->devices.count > 0) {
        double began = ct_seconds() - batch->devices.start_seconds;
        ct_batch_time(batch, NULL, "device start, beside the reads", &began);
        ct_batch_time(batch, NULL, "device tear-down", &clock);
    }
    if (!batch->has_folder)
        return status;
    bool is_shard = batch->context->options.shard_count > 0;
    ct_sweep_staging(&batch->folder, is_shard ? &batch->list : NULL);
    if (status == CTPIPE_OK && !is_shard) {
        status = ct_write_report(batch->context, &batch->folder, &batch->stamps, error);
        ct_batch_time(batch, NULL, "report", &clock);
    }
    ct_folder_close(&batch->folder);
    return status;
}

ctpipe_status ctpipe_pipeline_run(ctpipe_pipeline *pipeline, ctpipe_totals *totals,
                                  ctpipe_error *error) {
    double began = ct_seconds();
    *totals = (ctpipe_totals){0};
    ct_batch batch = {.context = pipeline->context,
                      .config = &pipeline->config,
                      .owners = {.lock = PTHREAD_MUTEX_INITIALIZER},
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    CT_TRY(ct_driver_init(&batch.driver, batch.context, error));
    ctpipe_status status = ct_select_cases(pipeline, &batch.driver.exec, &batch.list);
    if (status == CTPIPE_OK)
        status = ct_stamps_load(&batch.stamps, batch.config, &batch.list, error);
    if (status == CTPIPE_OK)
        status = run_batch(&batch, began, error);
    *totals = batch.driver.totals;
    ct_stamps_free(&batch.stamps);
    ct_owners_free(&batch.owners);
    ct_case_list_free(&batch.list);
    pthread_mutex_destroy(&batch.lock);
    return status;
}
