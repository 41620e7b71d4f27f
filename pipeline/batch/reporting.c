#include "pipeline/batch/reporting.h"

#include "pipeline/batch/driver.h"
#include "pipeline/batch/sweep.h"
#include "pipeline/results/record/record.h"
#include "pipeline/results/report/report.h"

/* One writer at a time, so that the report that stays has seen the records of all. */
static ctpipe_status write_in_turn(ctpipe_context *context, const ct_folder *folder,
                                   bool thumbnails, ctpipe_totals *totals, ctpipe_error *error) {
    ct_exec exec;
    CT_TRY(ct_context_exec(context, &exec, error));
    for (bool granted = false; !granted;) {
        CT_TRY(ct_poll(&exec));
        CT_TRY(ct_folder_lock(folder, CT_REPORT_LOCK, &granted, error));
        if (!granted)
            ct_pause_for_others();
    }
    ct_sweep_reports(folder);
    ctpipe_status status = ct_report_write(context, folder->path, thumbnails, totals, error);
    ct_folder_unlock(folder, CT_REPORT_LOCK);
    return status;
}

ctpipe_status ct_write_report(ctpipe_context *context, const ct_folder *folder,
                              ctpipe_error *error) {
    return write_in_turn(context, folder, true, NULL, error);
}

ctpipe_status ctpipe_report(ctpipe_context *context, const char *folder, bool thumbnails,
                            ctpipe_totals *totals, ctpipe_error *error) {
    if (totals)
        *totals = (ctpipe_totals){0};
    CT_TRY(ct_record_check_folder(folder, CTPIPE_ERROR_USAGE, error));
    ct_folder opened;
    CT_TRY(ct_folder_open(&opened, folder, error));
    ctpipe_status status = write_in_turn(context, &opened, thumbnails, totals, error);
    ct_folder_close(&opened);
    return status;
}
