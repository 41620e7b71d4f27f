/* What the jobs of one run share. */
#ifndef CT_PIPELINE_BATCH_BATCH_H
#define CT_PIPELINE_BATCH_BATCH_H

#include "pipeline/batch/devices.h"
#include "pipeline/batch/driver.h"
#include "pipeline/batch/publishing/owners.h"
#include "pipeline/batch/stamps.h"
#include "pipeline/inputs/inputs.h"

#include <stdatomic.h>

typedef struct ct_batch {
    /* Fixed while the jobs run. */
    ctpipe_context *context;
    const ct_config *config;
    ct_case_list list;
    bool uses_devices, needs_devices; /* needs: --device cuda, which never falls back */
    bool has_one_job;
    size_t memory, overhead; /* the process's limit, and the part that is not for cases */

    ct_driver driver;
    ct_devices devices;
    ct_owners owners;
    ct_stamps stamps;
    atomic_bool has_warned_of_stages, has_warned_of_devices;
    atomic_int early_reads;             /* asked for while the devices were starting */
    atomic_bool devices_inflate_slowly; /* the latest file took one longer than a core would */

    pthread_mutex_t lock; /* guards the rest */
    bool has_folder;
    ct_folder folder;
} ct_batch;

/* Comes before anything is written: waits for a device if one is needed, and opens the output
 * folder, once. A failure stops the run. */
ctpipe_status ct_batch_prepare(ct_batch *batch, ctpipe_error *error);
void ct_batch_warn(ct_batch *batch, const char *code, const char *message);
/* Emits the time from `*since` until now, and sets it to now. `name` may be NULL. */
void ct_batch_time(ct_batch *batch, const char *name, const char *step, double *since);

#endif
