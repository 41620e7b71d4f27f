#include "pipeline/stages/common/measuring.h"

#include "kernels/mask/masks.h"

/* Leaves those voxels of `within` (all if it is NULL) where the image is not 0, in `spare`. */
static ctpipe_status leave_out_zeros(ct_exec *exec, const ct_view *image,
                                     const ctpipe_volume *within, ctpipe_volume *spare) {
    int64_t count = ct_voxel_count(&image->stored.grid);
    uint8_t *mask = ct_scratch(exec, (size_t)count);
    uint8_t *inside = within ? ct_scratch(exec, (size_t)count) : mask;
    if (!mask || !inside)
        return ct_failure(exec->error);
    *spare = (ctpipe_volume){image->stored.grid, CTPIPE_UINT8, mask};
    CT_TRY(ct_threshold(exec, image, 0, 0, NULL, mask));
    if (!within)
        return ct_combine_masks(exec, CT_NOT_A, mask, mask, count, mask);
    ct_view marks = ct_view_of(within);
    CT_TRY(ct_threshold(exec, &marks, 1, INFINITY, NULL, inside));
    return ct_combine_masks(exec, CT_A_NOT_B, inside, mask, count, mask);
}

typedef struct measured {
    const ct_view *image;
    const ctpipe_volume *within; /* NULL for all voxels */
    ctpipe_volume spare;
} measured;

static ctpipe_status choose_voxels(ctpipe_call *call, measured *voxels) {
    CT_TRY(ct_call_within(call, &voxels->within));
    if (!(voxels->image = ct_call_view(call, CTPIPE_IMAGE)))
        return ct_call_failure(call);
    if (!ct_call_flag(call, "nonzero"))
        return CTPIPE_OK;
    CT_TRY(leave_out_zeros(ct_call_exec(call), voxels->image, voxels->within, &voxels->spare));
    voxels->within = &voxels->spare;
    return CTPIPE_OK;
}

size_t ct_measure_scratch_bytes(const ctpipe_call *call) {
    size_t masks = ct_call_flag(call, "nonzero") ? 1 + !!ctpipe_call_parameter(call, "within") : 0;
    return ct_statistics_scratch(ctpipe_call_threads(call)) +
           masks * ct_volume_bytes(&ctpipe_call_incoming(call)->grid, CTPIPE_UINT8);
}

ctpipe_status ct_measure_moments(ctpipe_call *call, ct_moments *moments) {
    measured voxels;
    CT_TRY(choose_voxels(call, &voxels));
    if (!ctpipe_call_parameter(call, "within"))
        CT_TRY(ct_call_before_blending(call));
    return ct_find_moments(ct_call_exec(call), voxels.image, voxels.within, moments);
}

ctpipe_status ct_measure_percentiles(ctpipe_call *call, const double *percents, size_t count,
                                     double *values, int64_t *voxel_count) {
    measured voxels;
    CT_TRY(choose_voxels(call, &voxels));
    return ct_percentiles(ct_call_exec(call), voxels.image, voxels.within, percents, count, values,
                          voxel_count);
}

ctpipe_status ct_measure_all(ctpipe_call *call, const double *percents, size_t count,
                             double *values, ct_moments *moments) {
    measured voxels;
    CT_TRY(choose_voxels(call, &voxels));
    if (!ctpipe_call_parameter(call, "within"))
        CT_TRY(ct_call_before_blending(call));
    return ct_describe(ct_call_exec(call), voxels.image, voxels.within, percents, count, values,
                       moments);
}
