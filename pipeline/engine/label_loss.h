/* Warns when a stage that moves the labels to another grid leaves no voxel of one of them. A stage
 * that replaces them on their own grid, such as `relabel`, exists to change them. */
#ifndef CT_PIPELINE_ENGINE_LABEL_LOSS_H
#define CT_PIPELINE_ENGINE_LABEL_LOSS_H

#include "kernels/statistics/distinct.h"
#include "pipeline/engine/call.h"

/* After the stage has run, while the case still holds the old labels. Lists none where there is
 * nothing to check. */
ctpipe_status ct_list_labels_at_risk(ctpipe_call *call, ct_distinct *labels);
/* Once the case holds the new ones. */
ctpipe_status ct_warn_of_lost_labels(ctpipe_call *call, const ct_distinct *before);

#endif
