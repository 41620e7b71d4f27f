/* summary.csv and report.html, from an output folder's records. */
#ifndef CT_PIPELINE_REPORT_H
#define CT_PIPELINE_REPORT_H

#include <ctpipe/ctpipe.h>

/* For the end of a run, which may have had no case. Its only events are warnings. */
ctpipe_status ct_write_report(ctpipe_context *context, const char *folder, ctpipe_error *error);

#endif
