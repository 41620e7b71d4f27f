#include "io/file/flusher.h"

#include <errno.h>
#include <unistd.h>

static bool await_work(ct_flusher *flusher) {
    pthread_mutex_lock(&flusher->lock);
    while (!flusher->has_work && !flusher->is_stopping)
        pthread_cond_wait(&flusher->changed, &flusher->lock);
    bool goes_on = !flusher->is_stopping;
    flusher->has_work = false;
    pthread_mutex_unlock(&flusher->lock);
    return goes_on;
}

static void *flush(void *argument) {
    ct_flusher *flusher = argument;
    /* EINVAL: the file system cannot sync. */
    while (!flusher->failure && await_work(flusher))
        if (fdatasync(flusher->descriptor) != 0 && errno != EINVAL && errno != EINTR)
            flusher->failure = errno;
    return NULL;
}

static void set_flag(ct_flusher *flusher, bool *flag) {
    pthread_mutex_lock(&flusher->lock);
    *flag = true;
    pthread_mutex_unlock(&flusher->lock);
    pthread_cond_signal(&flusher->changed);
}

bool ct_flusher_ask(ct_flusher *flusher, int descriptor) {
    if (flusher->is_running) {
        set_flag(flusher, &flusher->has_work);
        return true;
    }
    *flusher = (ct_flusher){.lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER,
                            .descriptor = descriptor,
                            .has_work = true};
    flusher->is_running = pthread_create(&flusher->thread, NULL, flush, flusher) == 0;
    return flusher->is_running;
}

int ct_flusher_stop(ct_flusher *flusher) {
    if (flusher->is_running) {
        set_flag(flusher, &flusher->is_stopping);
        pthread_join(flusher->thread, NULL);
        pthread_cond_destroy(&flusher->changed);
        pthread_mutex_destroy(&flusher->lock);
        flusher->is_running = false;
    }
    return flusher->failure;
}
