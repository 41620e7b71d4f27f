/* The checks on what a case has read. */
#ifndef CT_PIPELINE_ENGINE_INSPECTION_H
#define CT_PIPELINE_ENGINE_INSPECTION_H

#include "pipeline/engine/case.h"

/* Notes each channel's values as they came in, and warns of what looks wrong. */
ctpipe_status ct_case_inspect(ct_case *item, const ct_exec *exec);
/* For each monotonic map that the image has been through. It withdraws the warning `not_hu` once
 * the missing intercept has been applied. */
void ct_case_follow_units(ct_case *item, const ct_map *map, ctpipe_type in_type);

#endif
