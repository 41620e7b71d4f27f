/* A case from its lock to its record. */
#include "pipeline/batch/job.h"

#include "core/base/system.h"
#include "pipeline/batch/publishing/make_room.h"
#include "pipeline/batch/publishing/renames.h"
#include "pipeline/batch/resume.h"

#include <math.h>
#include <string.h>

#define UP_TO_DATE "up to date"

typedef struct attempt {
    ct_job *job;
    ct_turn *turn; /* its arena holds `earlier`, since a case that is redone gets a new one */
    ct_record earlier;
    ct_glance glance;
    bool is_up_to_date;
} attempt;

static ctpipe_status read_earlier(attempt *state, ctpipe_error *error) {
    ct_job *job = state->job;
    return ct_earlier_record(&state->turn->arena, job->batch->folder.path, job->input->name,
                             &state->earlier, error);
}

static ctpipe_status make_record(attempt *state, ct_record *record, ctpipe_error *error) {
    ct_job *job = state->job;
    CT_TRY(ct_record_of_case(&job->item, record, error));
    record->device = job->device[0] ? job->device : NULL;
    bool is_same = true;
    if (state->earlier.name)
        CT_TRY(ct_same_stages(&job->item, record, &state->earlier, &is_same, error));
    if (!is_same && !atomic_exchange(&job->batch->has_warned_of_stages, true))
        ct_batch_warn(job->batch, "stages_changed",
                      "the stages differ from those of an earlier run into this output folder, "
                      "whose results are being replaced");
    return CTPIPE_OK;
}

/* ---- Cases without a result ---- */

static ctpipe_status withdraw(attempt *state, ct_record_status status, const char *reason,
                              ct_cause cause, ctpipe_error *error) {
    ct_job *job = state->job;
    CT_TRY(read_earlier(state, error)); /* publishing may have got half way */
    const ct_record tagged = {.acquisition = job->input->tags,
                              .acquisition_count = job->input->tag_count};
    if (status == CT_RECORD_SKIPPED && state->earlier.status == status && state->earlier.error &&
        (state->earlier.is_private || strcmp(state->earlier.error, reason) == 0) &&
        ct_record_same_acquisition(&tagged, &state->earlier))
        return CTPIPE_OK;
    ct_record record;
    CT_TRY(make_record(state, &record, error));
    record.status = status;
    record.error = reason;
    if (status == CT_RECORD_FAILED)
        record.cause = ct_cause_code(cause);
    record.output_count = 0;
    CT_TRY(ct_staging_begin(&job->staging, &job->batch->folder, &job->item, error));
    CT_TRY(ct_make_room_for_record(&job->staging, &job->batch->list, &state->earlier, &record));
    return ct_withdraw(&job->staging, &job->batch->list, &state->earlier, &record);
}

static void fail(attempt *state) {
    ct_job *job = state->job;
    ct_case_release(&job->item);
    ct_share_release(job->share);
    ctpipe_error unrecorded;
    if (withdraw(state, CT_RECORD_FAILED, job->error->message, ct_cause_of(job->error),
                 &unrecorded) != CTPIPE_OK)
        ct_context_emit(job->batch->context, &(ctpipe_event){.kind = CTPIPE_EVENT_WARNING,
                                                             .name = job->input->name,
                                                             .code = "not_recorded",
                                                             .message = unrecorded.message});
}

static ctpipe_status pass_over(attempt *state) {
    const char *reason = state->job->input->skip_reason;
    ct_share_release(state->job->share);
    CT_TRY(withdraw(state, CT_RECORD_SKIPPED, reason, CT_CAUSE_UNNAMED, state->job->error));
    state->turn->skip_reason = reason;
    return CTPIPE_OK;
}

/* ---- Cases with one ---- */

static void grant_stamp(attempt *state, const ct_record *record) {
    ct_stamps_grant(&state->job->batch->stamps, state->turn->index, &state->turn->arena,
                    &state->glance, record);
}

static void skip(attempt *state, ct_verdict verdict) {
    ct_job *job = state->job;
    ct_case_release(&job->item);
    ct_share_release(job->share);
    /* The new times only spare the next run its checksums, so a failure does no harm. */
    if (verdict == CT_VERDICT_TOUCHED &&
        ct_staging_begin(&job->staging, &job->batch->folder, &job->item, job->error) == CTPIPE_OK)
        (void)ct_replace_record(&job->staging, &state->earlier);
    if (verdict == CT_VERDICT_CURRENT)
        grant_stamp(state, &state->earlier);
    state->is_up_to_date = true;
    state->turn->skip_reason = UP_TO_DATE;
}

/* A file of which only the header was read has none yet. */
static ctpipe_status add_checksums(ct_record *record, ctpipe_error *error) {
    for (size_t i = 0; i < record->input_count; i++) {
        ct_file_facts *facts = &record->inputs[i].facts, present;
        if (facts->checksum.text[0])
            continue;
        CT_TRY(ct_file_checksum(facts->path, &present, error));
        if (present.bytes != facts->bytes || present.mtime_ns != facts->mtime_ns)
            return ct_fail_input(error, CT_CAUSE_FILE_CHANGING, "%s: changed while it was in use",
                                 facts->path);
        facts->checksum = present.checksum;
    }
    return CTPIPE_OK;
}

static ctpipe_status publish(attempt *state) {
    ct_job *job = state->job;
    ct_share_give_core(job->share);
    ct_record record;
    CT_TRY(make_record(state, &record, job->error));
    CT_TRY(add_checksums(&record, job->error));
    record.thumbnail = job->thumbnail;
    record.has_mask = !isnan(job->mask_ml);
    record.mask_ml = job->mask_ml;
    const ct_case_list *cases = &job->batch->list;
    CT_TRY(ct_make_room_for_record(&job->staging, cases, &state->earlier, &record));
    CT_TRY(ct_make_room_for_outputs(&job->staging, &job->batch->owners, cases, &state->earlier,
                                    &record));
    CT_TRY(ct_publish(&job->staging, job->exec, cases, &state->earlier, &record));
    grant_stamp(state, &record);
    ct_batch_time(job->batch, job->input->name, "sync and publish", &job->clock);
    return CTPIPE_OK;
}

static ctpipe_status bring_up_to_date(attempt *state) {
    ct_job *job = state->job;
    if (job->input->skip_reason)
        return pass_over(state);
    CT_TRY(read_earlier(state, job->error));
    ct_verdict verdict = CT_VERDICT_REDO;
    if (!job->batch->context->options.force)
        CT_TRY(ct_judge_record(&job->item, job->exec, job->batch->folder.path, &state->earlier,
                               &verdict, job->error));
    if (verdict != CT_VERDICT_REDO) {
        skip(state, verdict);
        return CTPIPE_OK;
    }
    if (!job->item.is_loaded)
        CT_TRY(ct_job_load(job));
    CT_TRY(ct_job_compute(job));
    return publish(state);
}

/* Under --device cuda not even a lock may be taken until a device is known to work. The first
 * cases are read meanwhile, at the risk that another run does them. */
static ctpipe_status read_ahead(ct_job *job) {
    ct_batch *batch = job->batch;
    if (!batch->needs_devices || job->input->skip_reason || !ct_devices_pending(&batch->devices) ||
        (!batch->context->options.force && ct_looks_current(&job->item, batch->config->output)))
        return CTPIPE_OK;
    ctpipe_status status = ct_job_load(job);
    ct_share_give_core(job->share);
    return status;
}

static ctpipe_status claim(ct_job *job, bool *granted) {
    ct_batch *batch = job->batch;
    ctpipe_error error;
    CT_TRY(ct_batch_prepare(batch, &error));
    ctpipe_status status = ct_folder_lock(&batch->folder, job->input->name, granted, &error);
    if (status != CTPIPE_OK)
        ct_driver_stop(&batch->driver, &error);
    return status;
}

static void withdraw_former_names(ct_job *job) {
    ct_batch *batch = job->batch;
    ctpipe_error error;
    if (ct_withdraw_former_names(batch->context, &batch->folder, &batch->list, job->input,
                                 &error) != CTPIPE_OK)
        ct_batch_warn(batch, "not_recorded", error.message);
}

/* The lock is taken all the same, so that a case which another run is redoing is waited for. */
static ctpipe_status skip_unopened(attempt *state) {
    ct_job *job = state->job;
    bool granted = false;
    state->turn->is_busy = claim(job, &granted) == CTPIPE_OK && !granted;
    if (!granted)
        return CTPIPE_ERROR_CANCELLED;
    ct_folder_unlock(&job->batch->folder, job->input->name);
    ct_share_release(job->share);
    state->turn->skip_reason = UP_TO_DATE;
    return CTPIPE_OK;
}

ctpipe_status ct_job_take(void *batch, ct_turn *turn) {
    ct_job job = {.batch = batch,
                  .share = turn->share,
                  .exec = &turn->exec,
                  .error = &turn->error,
                  .device = turn->device,
                  .clock = ct_seconds()};
    attempt state = {.job = &job, .turn = turn};
    job.input = &job.batch->list.cases[turn->index];
    job.wants_device = job.batch->uses_devices;
    turn->name = job.input->name;
    if (ct_stamps_check(&job.batch->stamps, turn->index, &turn->arena, &state.glance) &&
        !job.batch->context->options.force)
        return skip_unopened(&state);
    ctpipe_status status = ct_job_open(&job);
    if (status == CTPIPE_OK)
        status = read_ahead(&job);
    bool granted = false;
    turn->is_busy = claim(&job, &granted) == CTPIPE_OK && !granted;
    if (granted)
        withdraw_former_names(&job);
    if (granted && status == CTPIPE_OK)
        status = bring_up_to_date(&state);
    if (granted && status != CTPIPE_OK && !ct_cancelled(job.exec))
        fail(&state);
    /* After a cancel, too, they may say where a file has gone. */
    if (granted && !state.is_up_to_date)
        ct_context_emit_warnings(job.batch->context, job.input->name, &job.item.warnings);
    ct_job_close(&job);
    if (!granted)
        return CTPIPE_ERROR_CANCELLED;
    ct_folder_unlock(&job.batch->folder, job.input->name);
    return status;
}
