#include "pipeline/batch/reporting.h"

#include "pipeline/api/context.h"
#include "pipeline/batch/publishing/sweep.h"
#include "pipeline/results/folder/place.h"
#include "pipeline/results/record/record.h"
#include "pipeline/results/report/report.h"

void ct_adopt_old_reports(const ct_exec *exec, const ct_folder *folder) {
    static const char *const names[] = {CT_REPORT_PAGE, CT_REPORT_TABLE};
    ctpipe_error ignored;
    ct_exec own = {.cancel = exec->cancel, .error = &ignored};
    for (size_t i = 0; i < CT_COUNT(names); i++) {
        ct_checksum checksum;
        if (ct_place_is_unlisted(folder, names[i]) &&
            ct_report_is_from_first_release(folder->path, names[i], &checksum))
            (void)ct_place_adopt(&own, folder->path, names[i], &checksum);
    }
}

/* One writer at a time, so that the report that stays has seen the records of all. */
static ctpipe_status write_in_turn(ctpipe_context *context, const ct_folder *folder,
                                   const ct_stamps *stamps, bool thumbnails, ctpipe_totals *totals,
                                   ctpipe_error *error) {
    ct_exec exec;
    CT_TRY(ct_context_exec(context, &exec, error));
    CT_TRY(ct_folder_await_lock(folder, CT_REPORT_LOCK, &exec));
    ct_sweep_reports(folder);
    ct_adopt_old_reports(&exec, folder);
    if (stamps)
        ct_stamps_save(stamps, folder);
    ctpipe_status status = ct_report_write(context, folder, thumbnails, totals, error);
    ct_folder_unlock(folder, CT_REPORT_LOCK);
    return status;
}

ctpipe_status ct_write_report(ctpipe_context *context, const ct_folder *folder,
                              const ct_stamps *stamps, ctpipe_error *error) {
    return write_in_turn(context, folder, stamps, true, NULL, error);
}

ctpipe_status ctpipe_report(ctpipe_context *context, const char *folder, bool thumbnails,
                            ctpipe_totals *totals, ctpipe_error *error) {
    if (totals)
        *totals = (ctpipe_totals){0};
    CT_TRY(ct_record_check_folder(folder, CTPIPE_ERROR_USAGE, error));
    ct_folder opened;
    CT_TRY(ct_folder_open(&opened, folder, error));
    ctpipe_status status = write_in_turn(context, &opened, NULL, thumbnails, totals, error);
    ct_folder_close(&opened);
    return status;
}
