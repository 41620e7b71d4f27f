/* Syncs a file while it is still being written. Starting the writeback is not enough: a disk, and
 * above all a virtual one, keeps what it is sent in a cache of its own until it is flushed. */
#ifndef CT_IO_FILE_FLUSHER_H
#define CT_IO_FILE_FLUSHER_H

#include <pthread.h>
#include <stdbool.h>

/* Begins as zeros, and must not move between the two calls. */
typedef struct ct_flusher {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int descriptor, failure;
    bool is_running, has_work, is_stopping;
} ct_flusher;

/* Has what is written so far synced soon, without waiting. False if no thread can be had. */
bool ct_flusher_ask(ct_flusher *flusher, int descriptor);
/* Waits for a sync that is under way. Returns 0, or the errno of one that failed: the kernel tells
 * that only once, so no later sync would. */
int ct_flusher_stop(ct_flusher *flusher);

#endif
