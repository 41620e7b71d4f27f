/* Results of earlier runs that a search for scans has come upon. */
#ifndef CT_PIPELINE_INPUTS_OLD_OUTPUTS_H
#define CT_PIPELINE_INPUTS_OLD_OUTPUTS_H

#include "pipeline/inputs/finding.h"

/* Of the `count` scans that the path or pattern `written` has found, removes those that the records
 * of an output folder list, with a warning. They stay if `written` names that folder or something
 * in it, and also if nothing else was found, neither among them nor as `has_other_scans`. */
ctpipe_status ct_drop_old_outputs(ct_search *search, const char *written, bool has_other_scans,
                                  ct_found_scan *scans, size_t *count);

#endif
