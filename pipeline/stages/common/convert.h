/* Changing a view's type as `cast` does, for that stage and for writers with a `type`. */
#ifndef CT_PIPELINE_STAGES_COMMON_CONVERT_H
#define CT_PIPELINE_STAGES_COMMON_CONVERT_H

#include "kernels/intensity/intensity_math.h"
#include "pipeline/engine/call.h"

ct_intensity ct_cast_formula(ctpipe_type type);
/* Warns of values that `type` cannot hold, and of a narrow range that it would flatten. */
ctpipe_status ct_warn_of_conversion(ctpipe_call *call, const ct_view *view, ctpipe_type type);
/* Warns likewise and gives the view in that type, valid while the call's scratch is. */
ctpipe_status ct_convert_view(ctpipe_call *call, const ct_view *view, ctpipe_type type,
                              ct_view *converted);

#endif
