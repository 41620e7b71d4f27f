#include "pipeline/stages/common/pointwise.h"

ctpipe_status ct_pointwise_use(ctpipe_call *call, ct_intensity formula) {
    ct_intensity_state *state = ctpipe_call_state(call);
    *state = (ct_intensity_state){formula, ct_call_exec(call)->simd};
    return CTPIPE_OK;
}

ctpipe_status ct_plan_fixed_formula(ctpipe_call *call, ctpipe_layout *layout) {
    ct_call_declare_use(call, CT_USE_NOTHING);
    return ct_plan_float_image(call, layout);
}

ctpipe_status ct_pointwise_cuda(ctpipe_call *call, const ctpipe_tile *tile) {
    return CT_CUDA(ct_intensity_cuda(ct_call_exec(call), tile));
}
