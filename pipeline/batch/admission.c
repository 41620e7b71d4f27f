#include "pipeline/batch/admission.h"

void ct_admission_init(ct_admission *admission, ct_pool *pool, size_t budget) {
    *admission = (ct_admission){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .memory_freed = PTHREAD_COND_INITIALIZER,
                                .core_freed = PTHREAD_COND_INITIALIZER,
                                .pool = pool,
                                .free_cores = ct_pool_width(pool),
                                .budget = budget};
}

void ct_admission_destroy(ct_admission *admission) {
    pthread_cond_destroy(&admission->core_freed);
    pthread_cond_destroy(&admission->memory_freed);
    pthread_mutex_destroy(&admission->lock);
}

/* The caller holds the lock. */
static void resize(ct_share *share, size_t bytes) {
    ct_admission *admission = share->admission;
    admission->reserved = admission->reserved - share->bytes + bytes;
    share->bytes = bytes;
    pthread_cond_broadcast(&admission->memory_freed);
}

static bool resize_without_waiting(ct_share *share, size_t bytes) {
    ct_admission *admission = share->admission;
    pthread_mutex_lock(&admission->lock);
    bool fits = admission->serving == admission->next_ticket &&
                bytes <= admission->budget - (admission->reserved - share->bytes);
    if (fits)
        resize(share, bytes);
    pthread_mutex_unlock(&admission->lock);
    return fits;
}

static void wait_in_turn(ct_share *share, size_t bytes) {
    ct_admission *admission = share->admission;
    pthread_mutex_lock(&admission->lock);
    uint64_t ticket = admission->next_ticket++;
    while (admission->serving != ticket || bytes > admission->budget - admission->reserved)
        pthread_cond_wait(&admission->memory_freed, &admission->lock);
    admission->serving++;
    resize(share, bytes);
    pthread_mutex_unlock(&admission->lock);
}

/* Grows the share if no other job wants that memory. It shrinks again at the next case. */
static bool can_spare(ct_allocator *self, size_t bytes) {
    const size_t outside_buffers = 8 * CT_MIB; /* a case's record and tables, and rounding */
    ct_share *share = (ct_share *)((char *)self - offsetof(ct_share, buffers.allocator));
    size_t needed = share->buffers.live_bytes + bytes + outside_buffers;
    if (needed <= share->bytes)
        return true;
    if (!resize_without_waiting(share, needed))
        return false;
    ct_buffers_keep(&share->buffers, needed);
    return true;
}

void ct_share_reserve(ct_share *share, size_t bytes) {
    share->buffers.allocator.can_spare = can_spare;
    size_t counted = CT_MIN(bytes, share->admission->budget);
    ct_buffers_keep(&share->buffers, bytes);
    if (resize_without_waiting(share, counted))
        return;
    ct_share_release(share);
    wait_in_turn(share, counted);
    ct_buffers_keep(&share->buffers, bytes);
}

void ct_share_release(ct_share *share) {
    ct_share_give_core(share);
    if (share->bytes == 0)
        return;
    ct_buffers_keep(&share->buffers, 0);
    pthread_mutex_lock(&share->admission->lock);
    resize(share, 0);
    pthread_mutex_unlock(&share->admission->lock);
}

void ct_share_take_core(ct_share *share) {
    if (share->has_core)
        return;
    ct_admission *admission = share->admission;
    pthread_mutex_lock(&admission->lock);
    while (admission->free_cores == 0)
        pthread_cond_wait(&admission->core_freed, &admission->lock);
    admission->free_cores--;
    pthread_mutex_unlock(&admission->lock);
    ct_pool_enter(admission->pool);
    share->has_core = true;
}

void ct_share_give_core(ct_share *share) {
    if (!share->has_core)
        return;
    ct_admission *admission = share->admission;
    share->has_core = false;
    ct_pool_leave(admission->pool);
    pthread_mutex_lock(&admission->lock);
    admission->free_cores++;
    pthread_cond_signal(&admission->core_freed);
    pthread_mutex_unlock(&admission->lock);
}
