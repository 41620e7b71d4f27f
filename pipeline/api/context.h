/* What the public handles hold. */
#ifndef CT_PIPELINE_API_CONTEXT_H
#define CT_PIPELINE_API_CONTEXT_H

#include "core/exec/buffers.h"
#include "core/exec/exec.h"
#include "core/exec/store.h"
#include "pipeline/config/config.h"
#include "pipeline/config/registry/registry.h"

#include <ctpipe/ctpipe.h>
#include <pthread.h>

typedef enum ct_device_choice { CT_DEVICE_AUTO, CT_DEVICE_CPU, CT_DEVICE_CUDA } ct_device_choice;

typedef struct ct_options {
    ct_overrides overrides;
    ct_device_choice device;
    int device_index;             /* -1: every visible one */
    int threads, jobs;            /* 0: from what the process may use */
    size_t memory;                /* likewise */
    int shard_index, shard_count; /* count 0: not a shard */
    bool force, allow_empty;
} ct_options;

struct ctpipe_context {
    ct_arena arena;
    ct_options options;
    ct_registry registry;
    ct_simd simd; /* the best, unless the environment's CTPIPE_SIMD names a narrower one */
    ct_cancel cancel;
    void (*progress)(void *user, const ctpipe_event *event);
    void *progress_user;
    pthread_mutex_t progress_lock;
    ct_pool *pool;
    ct_store *store;
    ct_stream *stream; /* for volumes in memory, once one has run on a device */
};

struct ctpipe_pipeline {
    ctpipe_context *context;
    ct_config config;
};

/* Begins a public call: a CPU exec for the calling thread, with the context's pool and store. A
 * thread of a batch copies it and puts in its own `host` and `error`. */
ctpipe_status ct_context_exec(ctpipe_context *context, ct_exec *exec, ctpipe_error *error);
/* Moves such an exec to a GPU, which is started if need be and made current. Whether that worked or
 * not, the public call must end with ct_device_leave. */
ctpipe_status ct_context_use_device(ctpipe_context *context, int device, ct_exec *exec);
/* These two are for any thread. */
void ct_context_emit(ctpipe_context *context, const ctpipe_event *event);
void ct_context_emit_warnings(ctpipe_context *context, const char *case_name,
                              const ct_warnings *warnings);

#endif
