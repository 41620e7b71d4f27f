#include "pipeline/stages/common/pointwise.h"

ctpipe_status ct_pointwise_use(ctpipe_call *call, ct_intensity formula) {
    ct_intensity_state *state = ctpipe_call_state(call);
    *state = (ct_intensity_state){formula, ct_call_exec(call)->simd};
    return CTPIPE_OK;
}

ctpipe_status ct_pointwise_cuda(ctpipe_call *call, const ctpipe_tile *tile) {
    return CT_CUDA(ct_intensity_cuda(ct_call_exec(call), tile));
}
