/* Finds the labels of which no voxel is left after a move to another grid. A stage that replaces
 * them on their own grid, such as `relabel`, exists to change them. */
#ifndef CT_PIPELINE_ENGINE_LABEL_LOSS_H
#define CT_PIPELINE_ENGINE_LABEL_LOSS_H

#include "kernels/statistics/distinct.h"
#include "pipeline/engine/call.h"

/* The list is in host scratch. The view's range must be known. */
ctpipe_status ct_list_labels(ct_exec *exec, const ct_view *view, ct_distinct *labels);
/* Those of `before` that the view lacks, as "labels 2, 3", for ct_free. NULL if it has them all. */
ctpipe_status ct_name_lost_labels(ct_exec *exec, const ct_distinct *before, const ct_view *view,
                                  char **names);

/* After the stage has run, while the case still holds the old labels. Lists none where there is
 * nothing to check. */
ctpipe_status ct_list_labels_at_risk(ctpipe_call *call, ct_distinct *labels);
/* Once the case holds the new ones. */
ctpipe_status ct_warn_of_lost_labels(ctpipe_call *call, const ct_distinct *before);

#endif
