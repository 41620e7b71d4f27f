/* summary.csv and report.html, from an output folder's records. */
#ifndef CT_PIPELINE_RESULTS_REPORT_REPORT_H
#define CT_PIPELINE_RESULTS_REPORT_REPORT_H

#include "io/file/file.h"
#include "pipeline/results/folder/folder.h"

#include <ctpipe/ctpipe.h>

#define CT_REPORT_PAGE "report.html"
#define CT_REPORT_TABLE "summary.csv"

/* The caller keeps other writers away. `totals` may be NULL. Its only events are warnings. */
ctpipe_status ct_report_write(ctpipe_context *context, const ct_folder *folder, bool thumbnails,
                              ctpipe_totals *totals, ctpipe_error *error);

/* Whether the folder's report of that name is as release 0.1.0 wrote it, and if so its checksum.
 * The records must be as they were then. False after any failure. */
bool ct_report_is_from_first_release(const char *folder, const char *name, ct_checksum *checksum);

#endif
