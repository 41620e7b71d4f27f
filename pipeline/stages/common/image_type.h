/* Planning the image's type, for a stage whose result has it whatever came in. A dry run then
 * stops calling the type provisional. */
#ifndef CT_PIPELINE_STAGES_COMMON_IMAGE_TYPE_H
#define CT_PIPELINE_STAGES_COMMON_IMAGE_TYPE_H

#include "pipeline/engine/call.h"

static inline ctpipe_status ct_plan_image_type(ctpipe_call *call, ctpipe_layout *layout,
                                               ctpipe_type type) {
    layout->types[CTPIPE_IMAGE] = type;
    ct_call_set_type_provisional(call, false);
    return CTPIPE_OK;
}

static inline ctpipe_status ct_plan_float_image(ctpipe_call *call, ctpipe_layout *layout) {
    return ct_plan_image_type(call, layout, CTPIPE_FLOAT32);
}

#endif
