#include "pipeline/stages/common/measuring.h"

ctpipe_status ct_measure_moments(ctpipe_call *call, ct_moments *moments) {
    const ctpipe_volume *within;
    CT_TRY(ct_call_within(call, &within));
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    if (!image)
        return ct_failure(call->error);
    if (!within)
        CT_TRY(ct_call_before_blending(call));
    return ct_find_moments(call->exec, image, within, moments);
}

ctpipe_status ct_measure_percentiles(ctpipe_call *call, const double *percents, size_t count,
                                     double *values, int64_t *voxel_count) {
    const ctpipe_volume *within;
    CT_TRY(ct_call_within(call, &within));
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    if (!image)
        return ct_failure(call->error);
    return ct_percentiles(call->exec, image, within, percents, count, values, voxel_count);
}
