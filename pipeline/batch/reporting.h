/* Writing the reports of an output folder that other runs may share. */
#ifndef CT_PIPELINE_BATCH_REPORTING_H
#define CT_PIPELINE_BATCH_REPORTING_H

#include "pipeline/batch/folder.h"

#include <ctpipe/ctpipe.h>

/* No case has this name. */
#define CT_REPORT_LOCK "/report"

/* For the end of a run, which may have had no case. */
ctpipe_status ct_write_report(ctpipe_context *context, const ct_folder *folder,
                              ctpipe_error *error);

#endif
