/* Planning a case from its headers. */
#ifndef CT_PIPELINE_ENGINE_CASE_PLAN_H
#define CT_PIPELINE_ENGINE_CASE_PLAN_H

#include "pipeline/engine/case.h"

/* Fills item->steps with each step's layout and files, and item->cost with what it all takes. */
ctpipe_status ct_case_plan(ct_case *item, int threads, ctpipe_error *error);

#endif
