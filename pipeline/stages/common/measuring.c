#include "pipeline/stages/common/measuring.h"

ctpipe_status ct_measure_moments(ctpipe_call *call, ct_moments *moments) {
    const ctpipe_volume *within;
    CT_TRY(ct_call_within(call, &within));
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    if (!image)
        return ct_call_failure(call);
    if (!within)
        CT_TRY(ct_call_before_blending(call));
    return ct_find_moments(ct_call_exec(call), image, within, moments);
}

ctpipe_status ct_measure_percentiles(ctpipe_call *call, const double *percents, size_t count,
                                     double *values, int64_t *voxel_count) {
    const ctpipe_volume *within;
    CT_TRY(ct_call_within(call, &within));
    const ct_view *image = ct_call_view(call, CTPIPE_IMAGE);
    if (!image)
        return ct_call_failure(call);
    return ct_percentiles(ct_call_exec(call), image, within, percents, count, values, voxel_count);
}
