/* summary.csv and report.html, from an output folder's records. */
#ifndef CT_PIPELINE_RESULTS_REPORT_REPORT_H
#define CT_PIPELINE_RESULTS_REPORT_REPORT_H

#include <ctpipe/ctpipe.h>

/* The caller keeps other writers away. `totals` may be NULL. Its only events are warnings. */
ctpipe_status ct_report_write(ctpipe_context *context, const char *folder, bool thumbnails,
                              ctpipe_totals *totals, ctpipe_error *error);

#endif
