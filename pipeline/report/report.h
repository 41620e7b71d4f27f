/* summary.csv and report.html, from an output folder's records. */
#ifndef CT_PIPELINE_REPORT_REPORT_H
#define CT_PIPELINE_REPORT_REPORT_H

#include "pipeline/batch/folder.h"

#include <ctpipe/ctpipe.h>

/* No case has this name. */
#define CT_REPORT_LOCK "/report"

/* For the end of a run, which may have had no case. Its only events are warnings. */
ctpipe_status ct_write_report(ctpipe_context *context, const ct_folder *folder,
                              ctpipe_error *error);

#endif
