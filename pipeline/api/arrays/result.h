/* What is kept of a case that ran in memory. */
#ifndef CT_PIPELINE_API_ARRAYS_RESULT_H
#define CT_PIPELINE_API_ARRAYS_RESULT_H

#include "pipeline/engine/case.h"

#include <ctpipe/arrays.h>

/* Takes the case's volumes out of it, to where `exec` runs, and copies those that it borrowed. The
 * result refers neither to the case nor to its config, and needs freeing even after a failure. */
ctpipe_status ct_result_of_case(ct_case *item, ct_exec *exec, ctpipe_result **result);

#endif
