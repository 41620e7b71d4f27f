#include "pipeline/batch/batch.h"

#include "core/base/system.h"
#include "pipeline/batch/privacy.h"
#include "pipeline/batch/reporting.h"

static ctpipe_status wait_for_device(ct_batch *batch, ctpipe_error *error) {
    if (!batch->needs_devices || ct_devices_wait(&batch->devices, error) == CTPIPE_OK)
        return CTPIPE_OK;
    error->status = CTPIPE_ERROR_USAGE;
    return ct_blame(error, "cannot use --device cuda");
}

static ctpipe_status open_folder(ct_batch *batch, ctpipe_error *error) {
    if (batch->has_folder)
        return CTPIPE_OK;
    CT_TRY(ct_folder_open(&batch->folder, batch->config->output, error));
    if (batch->config->is_private && ct_mark_private(&batch->folder, error) != CTPIPE_OK) {
        ct_folder_close(&batch->folder);
        return ct_failure(error);
    }
    batch->has_folder = true;
    /* They only spare the next run some reading, so a failure does no harm. */
    (void)ct_dicom_cache_save(&batch->list.headers, batch->list.headers_path, &(ctpipe_error){0});
    ct_dicom_cache_free(&batch->list.headers);
    ct_adopt_old_reports(&batch->driver.exec, &batch->folder);
    if (!batch->folder.has_locks)
        ct_batch_warn(batch, "no_locks",
                      "the output folder's file system has no locks, so nothing keeps two runs "
                      "from working on one case");
    return CTPIPE_OK;
}

ctpipe_status ct_batch_prepare(ct_batch *batch, ctpipe_error *error) {
    ctpipe_status status = wait_for_device(batch, error);
    if (status == CTPIPE_OK) {
        pthread_mutex_lock(&batch->lock);
        status = open_folder(batch, error);
        pthread_mutex_unlock(&batch->lock);
    }
    if (status != CTPIPE_OK)
        ct_driver_stop(&batch->driver, error);
    return status;
}

void ct_batch_warn(ct_batch *batch, const char *code, const char *message) {
    ct_context_emit(
        batch->context,
        &(ctpipe_event){.kind = CTPIPE_EVENT_WARNING, .code = code, .message = message});
}

void ct_batch_time(ct_batch *batch, const char *name, const char *step, double *since) {
    double now = ct_seconds();
    ct_context_emit(batch->context, &(ctpipe_event){.kind = CTPIPE_EVENT_TIMING,
                                                    .name = name,
                                                    .message = step,
                                                    .seconds = now - *since});
    *since = now;
}
