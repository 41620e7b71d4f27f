/* What stands in a record, under `private`, in place of paths and messages. */
#ifndef CT_PIPELINE_RESULTS_RECORD_PRIVATE_H
#define CT_PIPELINE_RESULTS_RECORD_PRIVATE_H

#include "pipeline/results/record/record.h"

/* A token that stays the same while the file does. NULL on failure. */
const char *ct_private_path(ct_arena *arena, const char *absolute_path, ctpipe_error *error);
/* Leaves in `record` only what may be written. What it pointed to is not changed. */
ctpipe_status ct_record_withhold(ct_arena *arena, ct_record *record, ctpipe_error *error);

#endif
