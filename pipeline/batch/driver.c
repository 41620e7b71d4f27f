#include "pipeline/batch/driver.h"

#include "core/base/system.h"
#include "pipeline/results/folder/folder.h"

static bool should_stop(void *user) {
    ct_driver *driver = user;
    return atomic_load_explicit(&driver->is_stopping, memory_order_relaxed) ||
           ct_cancel_requested(&driver->context->cancel);
}

ctpipe_status ct_driver_init(ct_driver *driver, ctpipe_context *context, ctpipe_error *error) {
    *driver = (ct_driver){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    CT_TRY(ct_context_exec(context, &driver->exec, error));
    driver->exec.cancel = (ct_cancel){should_stop, driver};
    return CTPIPE_OK;
}

void ct_driver_stop(ct_driver *driver, const ctpipe_error *reason) {
    pthread_mutex_lock(&driver->lock);
    if (!atomic_exchange(&driver->is_stopping, true))
        driver->stop_reason = *reason;
    pthread_mutex_unlock(&driver->lock);
}

/* Every case comes once in order, and then those that were put back. */
static bool next_case(ct_driver *driver, size_t *index, bool *was_busy) {
    pthread_mutex_lock(&driver->lock);
    bool found = driver->taken < driver->queued;
    if (found) {
        *was_busy = driver->taken >= driver->work.count;
        *index = *was_busy ? driver->queue[driver->taken % driver->work.count] : driver->taken;
        driver->taken++;
    }
    pthread_mutex_unlock(&driver->lock);
    return found;
}

static void put_back(ct_driver *driver, size_t index) {
    pthread_mutex_lock(&driver->lock);
    driver->queue[driver->queued++ % driver->work.count] = index;
    pthread_mutex_unlock(&driver->lock);
}

static void count_case(ct_driver *driver, const ct_turn *turn, bool has_failed, double seconds) {
    ctpipe_totals *totals = &driver->totals;
    ctpipe_event event = {.kind = CTPIPE_EVENT_DONE,
                          .name = turn->name,
                          .code = has_failed ? ct_cause_code(ct_cause_of(&turn->error)) : NULL,
                          .message = has_failed ? turn->error.message : turn->skip_reason,
                          .device = turn->device[0] ? turn->device : NULL,
                          .total = (int64_t)driver->work.count,
                          .seconds = seconds};
    if (event.message)
        event.kind = has_failed ? CTPIPE_EVENT_FAILED : CTPIPE_EVENT_SKIPPED;
    pthread_mutex_lock(&driver->lock);
    totals->done += event.kind == CTPIPE_EVENT_DONE;
    totals->skipped += event.kind == CTPIPE_EVENT_SKIPPED;
    totals->failed += event.kind == CTPIPE_EVENT_FAILED;
    event.finished = totals->done + totals->skipped + totals->failed;
    ct_context_emit_warnings(driver->context, turn->name, &turn->warnings);
    ct_context_emit(driver->context, &event);
    pthread_mutex_unlock(&driver->lock);
}

/* False if the case is busy. */
static bool take_turn(ct_driver *driver, ct_share *share, size_t index) {
    double began = ct_seconds();
    ct_turn turn = {.index = index, .share = share, .exec = driver->exec};
    turn.exec.host = &share->buffers.allocator;
    turn.exec.error = &turn.error;
    turn.exec.scratch = NULL;
    turn.warnings.arena = &turn.arena;
    ctpipe_status status = driver->work.take(driver->work.user, &turn);
    ct_scratch_release(&turn.exec, NULL);
    ct_share_give_core(share);
    if (!turn.is_busy && (status == CTPIPE_OK || !should_stop(driver)))
        count_case(driver, &turn, status != CTPIPE_OK, ct_seconds() - began);
    ct_arena_free(&turn.arena);
    return !turn.is_busy;
}

static void *job(void *argument) {
    ct_driver *driver = argument;
    ct_share share = {.admission = &driver->admission, .buffers = ct_buffers_make()};
    size_t index;
    bool was_busy;
    while (!should_stop(driver) && next_case(driver, &index, &was_busy)) {
        if (take_turn(driver, &share, index))
            continue;
        ct_share_release(&share);
        if (was_busy)
            ct_folder_pause();
        put_back(driver, index);
    }
    ct_share_release(&share);
    return NULL;
}

/* The caller is one of the jobs, so the work goes on with however many threads it can get. */
static void run_jobs(ct_driver *driver, pthread_t *threads, size_t jobs) {
    size_t started = 0;
    while (started + 1 < jobs && pthread_create(&threads[started], NULL, job, driver) == 0)
        started++;
    job(driver);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

ctpipe_status ct_driver_run(ct_driver *driver, ct_work work) {
    ctpipe_error *error = driver->exec.error;
    size_t jobs = CT_MIN((size_t)(work.jobs ? work.jobs : ct_threads(&driver->exec)), work.count);
    size_t memory = work.memory ? work.memory : driver->context->options.memory;
    ct_arena arena = {0};
    pthread_t *threads = ct_arena_alloc(&arena, jobs + 1, sizeof *threads, error);
    driver->queue = ct_arena_alloc(&arena, work.count + 1, sizeof *driver->queue, error);
    bool can_start = threads && driver->queue;
    if (can_start) {
        driver->work = work;
        driver->queued = work.count;
        ct_context_emit(driver->context,
                        &(ctpipe_event){CTPIPE_EVENT_STARTED, .total = (int64_t)work.count});
        ct_admission_init(&driver->admission, driver->exec.pool,
                          memory ? memory : ct_usable_memory() / 2);
        run_jobs(driver, threads, jobs);
        ct_admission_destroy(&driver->admission);
    }
    ct_arena_free(&arena);
    if (!can_start)
        return CTPIPE_ERROR_MEMORY;
    if (!atomic_load(&driver->is_stopping))
        return ct_poll(&driver->exec);
    *error = driver->stop_reason;
    return error->status;
}
