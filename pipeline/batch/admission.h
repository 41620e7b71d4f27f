/* Sharing the host's memory and cores between the cases in flight. */
#ifndef CT_PIPELINE_BATCH_ADMISSION_H
#define CT_PIPELINE_BATCH_ADMISSION_H

#include "core/exec/buffers.h"
#include "core/exec/pool.h"

#include <pthread.h>

typedef struct ct_admission {
    pthread_mutex_t lock;
    pthread_cond_t memory_freed, core_freed;
    ct_pool *pool;
    int free_cores;
    size_t budget, reserved;
    uint64_t next_ticket, serving; /* memory goes in turn, so that a large case is not starved */
} ct_admission;

/* What one job holds. It keeps its memory from case to case, for the sake of its buffers, until
 * another job has to wait. */
typedef struct ct_share {
    ct_admission *admission;
    ct_buffers buffers;
    size_t bytes;
    bool has_core;
} ct_share;

/* The cores are as many as the pool is wide. */
void ct_admission_init(ct_admission *admission, ct_pool *pool, size_t budget);
void ct_admission_destroy(ct_admission *admission);

/* Waits until the share is `bytes`. More than the budget is granted when no other job holds any.
 * The share's buffers may not be in use. */
void ct_share_reserve(ct_share *share, size_t bytes);
/* Gives back memory and core. */
void ct_share_release(ct_share *share);
/* A job holds a core only while it computes, and never while it waits. */
void ct_share_take_core(ct_share *share);
void ct_share_give_core(ct_share *share);

#endif
