/* Clearing away what a killed run left. What cannot be removed now waits for the next sweep. */
#ifndef CT_PIPELINE_BATCH_SWEEP_H
#define CT_PIPELINE_BATCH_SWEEP_H

#include "pipeline/batch/folder.h"

/* Passes over the cases that other runs hold. This run may have none in flight. */
void ct_sweep_staging(const ct_folder *folder);
/* Half-written reports. The caller holds the report's lock. */
void ct_sweep_reports(const ct_folder *folder);

#endif
