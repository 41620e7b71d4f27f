/* A thread pool that many cases share. */
#ifndef CT_CORE_EXEC_POOL_H
#define CT_CORE_EXEC_POOL_H

#include "core/base/error.h"

typedef struct ct_pool ct_pool;

/* `thread` is below ct_pool_width, and no two threads hold the same one within a loop. */
typedef void ct_range_function(void *context, int64_t begin, int64_t end, int thread);

typedef struct ct_cancel {
    bool (*requested)(void *user); /* NULL: never */
    void *user;
} ct_cancel;

static inline bool ct_cancel_requested(const ct_cancel *cancel) {
    return cancel->requested && cancel->requested(cancel->user);
}

/* `width` threads work on a loop, the caller among them. */
ctpipe_status ct_pool_new(int width, ct_pool **pool, ctpipe_error *error);
void ct_pool_free(ct_pool *pool);
/* Whether its threads were left behind by a fork. Such a pool can only be freed. */
bool ct_pool_is_inherited(const ct_pool *pool);
int ct_pool_width(const ct_pool *pool);

/* Covers 0..count in ranges of `grain`, which are begun in ascending order: a range may wait for
 * an earlier one. Any number of threads may call it at once. Returns false if a cancel kept some
 * ranges from beginning. */
bool ct_pool_run(ct_pool *pool, int64_t count, int64_t grain, ct_range_function *function,
                 void *context, const ct_cancel *cancel);

/* A thread that works on a case of its own takes up a core between these two calls, and the
 * pool's threads fill only the cores that are left. */
void ct_pool_enter(ct_pool *pool);
void ct_pool_leave(ct_pool *pool);

#endif
