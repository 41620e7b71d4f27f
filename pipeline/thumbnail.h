/* The small three-plane picture that a record carries for the report. */
#ifndef CT_PIPELINE_THUMBNAIL_H
#define CT_PIPELINE_THUMBNAIL_H

#include "pipeline/case.h"

/* A PNG of the case as it is now, labels overlaid, in base64 in the case's arena. */
ctpipe_status ct_case_thumbnail(ct_case *item, ct_exec *exec, const char **base64);

#endif
