#include "core/base/fork.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned generation = 1; /* changes only while the process has one thread */

unsigned ct_process_generation(void) {
    return generation;
}

void ct_fork_lock(void) {
    pthread_mutex_lock(&lock);
}

void ct_fork_unlock(void) {
    pthread_mutex_unlock(&lock);
}

static void begin_child(void) {
    generation++;
    ct_fork_unlock();
}

/* The C library drops these handlers again if ours is unloaded. */
__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(ct_fork_lock, ct_fork_unlock, begin_child);
}
