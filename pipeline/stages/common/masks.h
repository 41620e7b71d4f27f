/* What the stages that make or change the mask share. */
#ifndef CT_PIPELINE_STAGES_COMMON_MASKS_H
#define CT_PIPELINE_STAGES_COMMON_MASKS_H

#include "pipeline/engine/call.h"

typedef struct ct_mask_change {
    const ctpipe_grid *grid;
    const uint8_t *in;
    uint8_t *out;
} ct_mask_change;

static inline ctpipe_status ct_call_change_mask(ctpipe_call *call, ct_mask_change *change) {
    const ctpipe_volume *in = ctpipe_call_input(call, CTPIPE_MASK);
    const ctpipe_volume *out = in ? ctpipe_call_output(call, CTPIPE_MASK) : NULL;
    if (!out)
        return ct_call_failure(call);
    *change = (ct_mask_change){&out->grid, in->voxels, out->voxels};
    return CTPIPE_OK;
}

#endif
