/* Measuring the image, inside the volume that the parameter `within` names if it is set, and
 * without its zeros if the parameter `nonzero` is. */
#ifndef CT_PIPELINE_STAGES_COMMON_MEASURING_H
#define CT_PIPELINE_STAGES_COMMON_MEASURING_H

#include "kernels/statistics/statistics.h"
#include "pipeline/engine/call.h"

/* For `plan`. */
size_t ct_measure_scratch_bytes(const ctpipe_call *call);
/* The image's count, mean and std. Over the whole image, padding draws its warning. */
ctpipe_status ct_measure_moments(ctpipe_call *call, ct_moments *moments);
/* Its percentiles, and how many voxels they are of. */
ctpipe_status ct_measure_percentiles(ctpipe_call *call, const double *percents, size_t count,
                                     double *values, int64_t *voxel_count);
/* Both of these at once. */
ctpipe_status ct_measure_all(ctpipe_call *call, const double *percents, size_t count,
                             double *values, ct_moments *moments);

#endif
