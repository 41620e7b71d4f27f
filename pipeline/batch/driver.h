/* Takes the cases of a command through a function, several at a time. `run`, `fingerprint` and
 * `restore` share it, and so their progress events, counting, memory limit and cancelling.
 *
 * A job is a thread that takes one case after another, and a turn is its work on one of them. */
#ifndef CT_PIPELINE_BATCH_DRIVER_H
#define CT_PIPELINE_BATCH_DRIVER_H

#include "pipeline/api/context.h"
#include "pipeline/batch/admission.h"

#include <stdatomic.h>

#define CT_DEVICE_NAME_SIZE 16

typedef struct ct_turn {
    size_t index; /* of the case */
    /* Reserve the case's memory here and take a core before computing. Both are given back for
     * you. */
    ct_share *share;
    ct_exec exec; /* on the CPU, with the share's buffers and this `error` */
    ctpipe_error error;
    ct_arena arena; /* freed after the case's event, as is the exec's scratch */

    /* The function sets these. */
    const char *name;
    char device[CT_DEVICE_NAME_SIZE]; /* where it ran, such as "cpu"; may stay empty */
    const char *skip_reason;          /* counts the case as skipped, not done */
    ct_warnings warnings;             /* emitted before the case's event */
    bool is_busy; /* another process has the case, which comes again after the rest */
} ct_turn;

/* Is called from several threads at once. A failure counts against this case alone; after a cancel
 * or a stop it is not counted at all. */
typedef ctpipe_status ct_case_function(void *user, ct_turn *turn);

typedef struct ct_work {
    size_t count;
    int jobs;      /* 0: one for each core */
    size_t memory; /* for the cases in flight; 0: the option, or else half of what is free */
    ct_case_function *take;
    void *user;
} ct_work;

typedef struct ct_driver {
    ctpipe_context *context;
    ct_exec exec; /* for the calling thread. It counts a stop as a cancel. */
    ctpipe_totals totals;

    /* Its own. */
    ct_work work;
    ct_admission admission;
    atomic_bool is_stopping;
    pthread_mutex_t lock; /* guards `totals` and what follows */
    size_t *queue;        /* a ring of the cases that were put back */
    size_t taken, queued;
    ctpipe_error stop_reason;
} ct_driver;

/* The driver may not move afterwards. It holds nothing that needs freeing. */
ctpipe_status ct_driver_init(ct_driver *driver, ctpipe_context *context, ctpipe_error *error);
/* Emits CTPIPE_EVENT_STARTED and an event for each case. Fails on a cancel or a stop, and never
 * because a case did. */
ctpipe_status ct_driver_run(ct_driver *driver, ct_work work);
/* For any thread: ends the work early, with the first such reason. */
void ct_driver_stop(ct_driver *driver, const ctpipe_error *reason);

#endif
