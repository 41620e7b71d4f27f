#include "core/exec/pool.h"

#include "core/base/fork.h"
#include "core/base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

/* Lives on the stack of the thread that called ct_pool_run. */
typedef struct shared_loop {
    struct shared_loop *next;
    ct_range_function *function;
    void *context;
    const ct_cancel *cancel;
    int64_t count, grain;
    _Atomic int64_t claimed;
    int threads_given, helpers_at_work;
    bool is_over; /* a helper found nothing more to begin */
    pthread_cond_t helpers_left;
} shared_loop;

struct ct_pool {
    pthread_mutex_t lock;
    pthread_cond_t work_waits;
    shared_loop *loops;
    int width, busy, started;
    unsigned generation;
    bool stopping;
    pthread_t threads[];
};

/* The cancel is polled before a range is claimed, never after: a later range may wait for it. */
static void work_on(shared_loop *loop, int thread) {
    while (!ct_cancel_requested(loop->cancel)) {
        int64_t begin = atomic_fetch_add(&loop->claimed, loop->grain);
        if (begin >= loop->count)
            return;
        loop->function(loop->context, begin, CT_MIN(begin + loop->grain, loop->count), thread);
    }
}

static shared_loop *loop_to_join(const ct_pool *pool) {
    for (shared_loop *loop = pool->loops; loop && pool->busy < pool->width; loop = loop->next)
        if (!loop->is_over && atomic_load(&loop->claimed) < loop->count)
            return loop;
    return NULL;
}

static void *help(void *argument) {
    ct_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        shared_loop *loop = loop_to_join(pool);
        if (!loop) {
            pthread_cond_wait(&pool->work_waits, &pool->lock);
            continue;
        }
        int thread = loop->threads_given++;
        loop->helpers_at_work++;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        work_on(loop, thread);
        pthread_mutex_lock(&pool->lock);
        pool->busy--;
        loop->is_over = true;
        if (--loop->helpers_at_work == 0)
            pthread_cond_signal(&loop->helpers_left);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

ctpipe_status ct_pool_new(int width, ct_pool **pool, ctpipe_error *error) {
    ct_pool *made = ct_alloc(1, sizeof *made + (size_t)width * sizeof(pthread_t), error);
    *pool = NULL;
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    made->width = width;
    made->generation = ct_process_generation();
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->work_waits, NULL);
    for (; made->started < width - 1; made->started++) {
        int problem = pthread_create(&made->threads[made->started], NULL, help, made);
        if (problem != 0) {
            ct_pool_free(made);
            errno = problem;
            return ct_fail_errno(error, CTPIPE_ERROR_MEMORY, "start that many", "--threads");
        }
    }
    *pool = made;
    return CTPIPE_OK;
}

static void stop_threads(ct_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_waits);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->started; i++)
        pthread_join(pool->threads[i], NULL);
    pthread_cond_destroy(&pool->work_waits);
    pthread_mutex_destroy(&pool->lock);
}

bool ct_pool_is_inherited(const ct_pool *pool) {
    return pool->generation != ct_process_generation();
}

void ct_pool_free(ct_pool *pool) {
    if (pool && !ct_pool_is_inherited(pool))
        stop_threads(pool);
    ct_free(pool);
}

int ct_pool_width(const ct_pool *pool) {
    return pool->width;
}

static void offer(ct_pool *pool, shared_loop *loop) {
    pthread_cond_init(&loop->helpers_left, NULL);
    pthread_mutex_lock(&pool->lock);
    loop->next = pool->loops;
    pool->loops = loop;
    int64_t wanted = CT_MIN((loop->count - 1) / loop->grain, pool->width - pool->busy);
    pthread_mutex_unlock(&pool->lock);
    for (int64_t i = 0; i < wanted; i++)
        pthread_cond_signal(&pool->work_waits);
}

static void withdraw(ct_pool *pool, shared_loop *loop) {
    pthread_mutex_lock(&pool->lock);
    shared_loop **link = &pool->loops;
    while (*link != loop)
        link = &(*link)->next;
    *link = loop->next;
    while (loop->helpers_at_work > 0)
        pthread_cond_wait(&loop->helpers_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&loop->helpers_left);
}

bool ct_pool_run(ct_pool *pool, int64_t count, int64_t grain, ct_range_function *function,
                 void *context, const ct_cancel *cancel) {
    shared_loop loop = {.function = function,
                        .context = context,
                        .cancel = cancel,
                        .count = count,
                        .grain = CT_MAX(grain, 1),
                        .threads_given = 1};
    bool is_shared = pool->width > 1 && count > loop.grain;
    if (is_shared)
        offer(pool, &loop);
    work_on(&loop, 0);
    if (is_shared)
        withdraw(pool, &loop);
    return atomic_load(&loop.claimed) >= count;
}

void ct_pool_enter(ct_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->busy++;
    pthread_mutex_unlock(&pool->lock);
}

void ct_pool_leave(ct_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->busy--;
    if (pool->loops)
        pthread_cond_signal(&pool->work_waits);
    pthread_mutex_unlock(&pool->lock);
}
