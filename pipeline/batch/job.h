/* One job of a batch and the case it is working on. */
#ifndef CT_PIPELINE_BATCH_JOB_H
#define CT_PIPELINE_BATCH_JOB_H

#include "pipeline/batch/batch.h"
#include "pipeline/batch/publish.h"

/* Starts with `batch` and `share` set. */
typedef struct ct_job {
    ct_batch *batch;
    ct_share share;

    /* For each case anew. */
    const ct_case_input *input;
    ct_case item;
    ct_exec exec;
    ctpipe_error error;
    ct_staging staging;
    bool wants_device;
    ct_lease lease;  /* held from the load on where a device inflated the image */
    char device[16]; /* empty until the stages begin */
    const char *thumbnail;
    double clock; /* when the step that is being timed began */
} ct_job;

/* Takes a case to its end: done, skipped, failed, or left as it was because the run is stopping.
 * Returns false if another run holds it. */
bool ct_job_take(ct_job *job, const ct_case_input *input);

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
