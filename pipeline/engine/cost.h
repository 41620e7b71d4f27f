/* The memory and time that a case will take. */
#ifndef CT_PIPELINE_ENGINE_COST_H
#define CT_PIPELINE_ENGINE_COST_H

#include "pipeline/engine/case.h"

/* The bytes of each of a case's volumes at some point of a plan. */
typedef struct ct_footprint {
    struct ct_volume_footprint {
        size_t stored; /* on the CPU, below the pending maps */
        size_t whole;  /* with the maps applied, as on a device */
        bool has_pending_maps;
    } volumes[CTPIPE_ROLE_COUNT - 1 + CT_MAX_CHANNELS];
} ct_footprint;

/* Adds the reading of the case to item->cost, and gives the footprint that it leaves. */
void ct_count_reading(ct_case *item, ct_footprint *footprint);
/* Adds a planned call to `cost`, and moves the footprint past it. */
void ct_count_call(const ctpipe_call *call, ct_footprint *footprint, ct_case_cost *cost);
/* Fails a call that is about to run on the CPU if it would pass the case's `host_limit`. */
ctpipe_status ct_check_call_memory(const ctpipe_call *call);

#endif
