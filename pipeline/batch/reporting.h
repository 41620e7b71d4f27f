/* Writing the reports of an output folder that other runs may share. */
#ifndef CT_PIPELINE_BATCH_REPORTING_H
#define CT_PIPELINE_BATCH_REPORTING_H

#include "pipeline/batch/stamps.h"
#include "pipeline/results/folder/folder.h"

#include <ctpipe/ctpipe.h>

/* No case has this name. */
#define CT_REPORT_LOCK "/report"

/* Notes the untouched reports of release 0.1.0 as ctpipe's own. It has to come before any record
 * changes. A failure only costs a needless copy of them. */
void ct_adopt_old_reports(const ct_exec *exec, const ct_folder *folder);
/* For the end of a run, which may have had no case. It saves the run's stamps as well. */
ctpipe_status ct_write_report(ctpipe_context *context, const ct_folder *folder,
                              const ct_stamps *stamps, ctpipe_error *error);

#endif
