/* One case of a run, in the hands of a job. */
#ifndef CT_PIPELINE_BATCH_JOB_H
#define CT_PIPELINE_BATCH_JOB_H

#include "pipeline/batch/batch.h"
#include "pipeline/batch/publishing/publish.h"

typedef struct ct_job {
    ct_batch *batch;
    ct_share *share; /* these four are the turn's */
    ct_exec *exec;
    ctpipe_error *error;
    char *device; /* empty until the stages begin */

    const ct_case_input *input;
    ct_case item;
    ct_staging staging;
    bool wants_device;
    ct_lease lease; /* held from the load on where a device inflated the image */
    const char *thumbnail;
    double mask_ml; /* NaN without a mask */
    double clock;   /* when the step that is being timed began */
} ct_job;

/* The run's ct_case_function, for a ct_batch. It takes a case to its end: done, skipped, failed, or
 * left as it was because the run is stopping or another run holds it. */
ctpipe_status ct_job_take(void *batch, ct_turn *turn);

/* Its steps, in compute.c. They report in the job's `error`. */

/* Reads the headers and plans. */
ctpipe_status ct_job_open(ct_job *job);
/* Waits for memory and a core or a device, and reads the voxels. */
ctpipe_status ct_job_load(ct_job *job);
/* Runs the stages of a loaded case into a new staging folder, and draws its thumbnail. */
ctpipe_status ct_job_compute(ct_job *job);
/* Removes what is staged and frees the case. */
void ct_job_close(ct_job *job);

#endif
