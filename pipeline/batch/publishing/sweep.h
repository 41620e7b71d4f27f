/* Clearing away what a killed run left. What cannot be removed now waits for the next sweep. */
#ifndef CT_PIPELINE_BATCH_PUBLISHING_SWEEP_H
#define CT_PIPELINE_BATCH_PUBLISHING_SWEEP_H

#include "pipeline/inputs/inputs.h"
#include "pipeline/results/folder/folder.h"

/* Passes over the cases that other runs hold. This run may have none in flight. A shard gives its
 * cases as `only`, since locks may not reach the machines of the other shards; others give NULL. */
void ct_sweep_staging(const ct_folder *folder, const ct_case_list *only);
/* Reports that release 0.1.0 left half-written. The caller holds the report's lock. */
void ct_sweep_reports(const ct_folder *folder);

#endif
