/* What the built-in voxel-wise stages share. Each one's `measure` picks a ct_intensity. */
#ifndef CT_PIPELINE_STAGES_COMMON_POINTWISE_H
#define CT_PIPELINE_STAGES_COMMON_POINTWISE_H

#include "kernels/intensity/intensity.h"
#include "pipeline/stages/common/image_type.h"

/* The rest of such a stage's descriptor. */
#define CT_POINTWISE                                                                               \
    .state_size = sizeof(ct_intensity_state), .map = ct_intensity_map, .map_cuda = ct_pointwise_cuda

ctpipe_status ct_pointwise_use(ctpipe_call *call, ct_intensity formula);
/* The `plan` of a stage whose monotonic formula gives float32, and depends on no voxel. */
ctpipe_status ct_plan_fixed_formula(ctpipe_call *call, ctpipe_layout *layout);
ctpipe_status ct_pointwise_cuda(ctpipe_call *call, const ctpipe_tile *tile);

#endif
