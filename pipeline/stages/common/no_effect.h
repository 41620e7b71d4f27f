/* Parameters that a config gives, but that the stage's other parameters leave no use for. */
#ifndef CT_PIPELINE_STAGES_COMMON_NO_EFFECT_H
#define CT_PIPELINE_STAGES_COMMON_NO_EFFECT_H

#include "pipeline/engine/call.h"

/* For `plan`. A default draws no warning, nor does a switch that is off. `why` ends the sentence
 * "'fill' has no effect ...". */
static inline ctpipe_status ct_warn_if_given(ctpipe_call *call, const char *name, const char *why) {
    const ctpipe_value *value = ctpipe_call_parameter(call, name);
    if (!value || value->line == 0 || (value->text && strcmp(value->text, "false") == 0) ||
        ct_call_follows(call))
        return CTPIPE_OK;
    return ctpipe_call_warn(call, "no_effect", "'%s' has no effect %s", name, why);
}

#endif
