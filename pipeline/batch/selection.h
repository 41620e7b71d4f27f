/* The cases of a run or a dry run: found, checked, and cut down to this shard's. */
#ifndef CT_PIPELINE_BATCH_SELECTION_H
#define CT_PIPELINE_BATCH_SELECTION_H

#include "pipeline/api/context.h"
#include "pipeline/inputs/inputs.h"

/* Writes nothing, and emits the warnings of config and inputs. `list` needs ct_case_list_free even
 * after a failure. */
ctpipe_status ct_select_cases(ctpipe_pipeline *pipeline, ct_exec *exec, ct_case_list *list);

#endif
