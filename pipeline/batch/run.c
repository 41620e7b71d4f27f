/* A run from file to file: its set-up, its jobs and its report. */
#include "core/base/system.h"
#include "pipeline/batch/estimate.h"
#include "pipeline/batch/job.h"
#include "pipeline/batch/reporting.h"
#include "pipeline/batch/resume.h"
#include "pipeline/batch/selection.h"
#include "pipeline/batch/sweep.h"

enum { SAMPLED_CASES = 16 };

static bool should_stop(void *user) {
    ct_batch *batch = user;
    const ct_cancel *cancel = &batch->context->cancel;
    return atomic_load_explicit(&batch->is_stopping, memory_order_relaxed) ||
           (cancel->requested && cancel->requested(cancel->user));
}

/* ---- Set-up ---- */

static ct_workload sample_workload(const ct_batch *batch) {
    const ct_options *options = &batch->context->options;
    ct_workload work = {.cores = ct_threads(&batch->exec), .jobs = options->jobs};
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

/* Settles devices and memory, and returns the number of jobs. */
static int plan_resources(ct_batch *batch) {
    const ct_options *options = &batch->context->options;
    int cores = ct_threads(&batch->exec);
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
    ct_admission_init(&batch->admission, batch->exec.pool,
                      shared > batch->overhead ? shared - batch->overhead : 1);
    ct_devices_init(&batch->devices, options->device_index, jobs, ct_stream_limit(cores));
    return jobs;
}

/* ---- Jobs ---- */

static bool take_case(ct_batch *batch, size_t *index, bool *was_busy) {
    pthread_mutex_lock(&batch->lock);
    bool found = batch->taken < batch->queued;
    if (found) {
        *was_busy = batch->taken >= batch->list.count;
        *index = *was_busy ? batch->queue[batch->taken % batch->list.count] : batch->taken;
        batch->taken++;
    }
    pthread_mutex_unlock(&batch->lock);
    return found;
}

static void put_back(ct_batch *batch, size_t index) {
    pthread_mutex_lock(&batch->lock);
    batch->queue[batch->queued++ % batch->list.count] = index;
    pthread_mutex_unlock(&batch->lock);
}

static void *work(void *argument) {
    ct_batch *batch = argument;
    ct_job job = {.batch = batch,
                  .share = {.admission = &batch->admission, .buffers = ct_buffers_make()}};
    size_t index;
    bool was_busy;
    while (!should_stop(batch) && take_case(batch, &index, &was_busy)) {
        if (ct_job_take(&job, &batch->list.cases[index]))
            continue;
        ct_share_release(&job.share);
        if (was_busy)
            ct_folder_pause();
        put_back(batch, index);
    }
    ct_share_release(&job.share);
    return NULL;
}

/* The caller is one of the jobs, so the run goes on with however many threads it can get. */
static ctpipe_status run_jobs(ct_batch *batch, int jobs, ctpipe_error *error) {
    ct_arena *arena = &batch->list.arena;
    pthread_t *threads = ct_arena_alloc(arena, (size_t)jobs, sizeof *threads, error);
    batch->queue = ct_arena_alloc(arena, batch->list.count + 1, sizeof *batch->queue, error);
    if (!threads || !batch->queue)
        return CTPIPE_ERROR_MEMORY;
    batch->queued = batch->list.count;
    int started = 0;
    while (started < jobs - 1 && pthread_create(&threads[started], NULL, work, batch) == 0)
        started++;
    work(batch);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    if (atomic_load(&batch->is_stopping)) {
        *error = batch->stop_reason;
        return error->status;
    }
    CT_TRY(ct_poll(&batch->exec));
    return ct_batch_prepare(batch, error); /* a run without cases has not yet */
}

/* ---- The end ---- */

static ctpipe_status run_batch(ct_batch *batch, double clock, ctpipe_error *error) {
    int jobs = plan_resources(batch);
    if (batch->needs_devices)
        ct_devices_begin(&batch->devices);
    ct_context_emit(batch->context, &(ctpipe_event){.kind = CTPIPE_EVENT_STARTED,
                                                    .total = (int64_t)batch->list.count});
    ct_batch_time(batch, NULL, "start-up", &clock);
    ctpipe_status status = run_jobs(batch, jobs, error);
    clock = ct_seconds();
    ct_devices_destroy(&batch->devices);
    ct_admission_destroy(&batch->admission);
    if (batch->devices.count > 0) {
        double began = ct_seconds() - batch->devices.start_seconds;
        ct_batch_time(batch, NULL, "device start, beside the reads", &began);
        ct_batch_time(batch, NULL, "device tear-down", &clock);
    }
    if (!batch->has_folder)
        return status;
    ct_sweep_staging(&batch->folder);
    if (status == CTPIPE_OK && batch->context->options.shard_count == 0) {
        status = ct_write_report(batch->context, &batch->folder, error);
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
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    CT_TRY(ct_context_exec(batch.context, &batch.exec, error));
    batch.exec.cancel = (ct_cancel){should_stop, &batch};
    ctpipe_status status = ct_select_cases(pipeline, &batch.exec, &batch.list);
    if (status == CTPIPE_OK)
        status = run_batch(&batch, began, error);
    *totals = batch.totals;
    ct_case_list_free(&batch.list);
    pthread_mutex_destroy(&batch.lock);
    return status;
}
