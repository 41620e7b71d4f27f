/* The GPUs of a batch: started in the background, lent to cases by their planned peak, and retired
 * after an error that lasts. All but init and destroy are for any thread. */
#ifndef CT_PIPELINE_BATCH_DEVICES_H
#define CT_PIPELINE_BATCH_DEVICES_H

#include "core/exec/device.h"

#include <pthread.h>

enum { CT_MAX_DEVICES = 32, CT_MAX_STREAMS = 32 };

typedef struct ct_gpu {
    int index;
    bool is_retired;
    size_t budget, reserved;
    int lent, idle_count;
    ct_stream *idle[CT_MAX_STREAMS];
} ct_gpu;

typedef struct ct_devices {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t starter;
    bool has_begun, has_starter, has_ended, is_closing;
    int chosen_index, wanted, stream_limit;
    ct_gpu gpus[CT_MAX_DEVICES];
    int count;
    uint64_t next_ticket, serving;
    double start_seconds; /* until the first was ready */
    ctpipe_error loss;    /* why the latest one could not be started, or was retired */
} ct_devices;

/* One case's hold on a device. */
typedef struct ct_lease {
    ct_gpu *gpu;
    ct_stream *stream;
    size_t bytes;
} ct_lease;

/* Makes no CUDA call. `chosen_index` -1 takes the visible devices, up to `wanted` of them. */
void ct_devices_init(ct_devices *devices, int chosen_index, int wanted, int stream_limit);
/* Ends the thread that starts them and frees the streams. Every lease must be back. */
void ct_devices_destroy(ct_devices *devices);

/* Begins to start them, once, and does not wait. */
void ct_devices_begin(ct_devices *devices);
/* Whether ct_devices_wait would have to. */
bool ct_devices_pending(ct_devices *devices);
/* Waits for the first device. Fails with the reason if none could be started. */
ctpipe_status ct_devices_wait(ct_devices *devices, ctpipe_error *error);

/* Waits for room on the least busy device and makes it current in this thread.
 * CTPIPE_ERROR_MEMORY without a `gpu` in the lease: no device is large enough. Whatever it
 * returns, the lease has to be given back. */
ctpipe_status ct_devices_lend(ct_devices *devices, size_t bytes, ct_lease *lease,
                              ctpipe_error *error);
/* The same for work that the host can do as well, once the devices have begun: false, with nothing
 * to give back, in place of any error. Unless it `waits`, it takes only room that is idle now. */
bool ct_devices_try_lend(ct_devices *devices, size_t bytes, bool waits, ct_lease *lease);
/* `failure` is NULL if the case went well. Returns whether the device is now retired. */
bool ct_devices_take_back(ct_devices *devices, ct_lease *lease, const ctpipe_error *failure);

#endif
