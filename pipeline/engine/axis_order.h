/* A triple in a config goes to the axes in storage order, though its writer mostly thinks of x, y
 * and z as left-right, front-back and head-foot. */
#ifndef CT_PIPELINE_ENGINE_AXIS_ORDER_H
#define CT_PIPELINE_ENGINE_AXIS_ORDER_H

#include "pipeline/engine/call.h"

/* Whether an earlier stage has put the axes in an order that the config chose. */
bool ct_call_axes_are_ordered(const ctpipe_call *call);
/* Warns of each unequal triple among the stage's parameters, if the two orders differ. */
ctpipe_status ct_warn_of_permuted_axes(ctpipe_call *call);

#endif
