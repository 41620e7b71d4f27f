/* The checks on a whole batch that come before any work. */
#ifndef CT_PIPELINE_BATCH_PREFLIGHT_H
#define CT_PIPELINE_BATCH_PREFLIGHT_H

#include "pipeline/inputs/inputs.h"

#include <sys/stat.h>

/* Refuses a missing volume or output folder, a placeholder that nothing fills, a bad output path,
 * two writers or cases with one path, and an output that is an input. */
ctpipe_status ct_preflight(const ct_config *config, ct_case_list *list, ctpipe_error *error);
/* Whether a file in the output folder is among the list's `inputs`. */
bool ct_case_list_reads(const ct_case_list *list, const struct stat *file);

#endif
