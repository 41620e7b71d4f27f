#include "core/exec/store.h"

#include "core/base/fork.h"
#include "core/exec/buffers.h"

/* All of it is guarded by ct_fork_lock. */
struct ct_store {
    ct_allocator allocator;
    ct_buffers buffers;
    size_t limit;
    size_t call_bytes; /* in use by the latest call, as opposed to the results of earlier ones */
    size_t demand;     /* the peak of call_bytes, which fades from call to call */
    unsigned generation;
    bool is_closed;
};

/* Frees idle buffers beyond `most_idle`, and has ct_buffers make room under the limit later on. */
static void settle(ct_store *store, size_t most_idle) {
    ct_buffers *buffers = &store->buffers;
    size_t earlier_results = buffers->live_bytes - store->call_bytes;
    ct_buffers_keep(buffers, buffers->live_bytes + most_idle);
    ct_buffers_keep(buffers, store->limit > 0 ? earlier_results + store->limit : SIZE_MAX);
}

static void unlock_and_free_if_unused(ct_store *store) {
    bool is_unused = store->is_closed && store->buffers.live_bytes == 0;
    ct_fork_unlock();
    if (is_unused)
        ct_free(store);
}

static void *take(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    ct_store *store = (ct_store *)self;
    ct_buffers *buffers = &store->buffers;
    ct_fork_lock();
    size_t before = buffers->live_bytes;
    void *buffer = buffers->allocator.take(&buffers->allocator, bytes, error);
    store->call_bytes += buffers->live_bytes - before;
    store->demand = CT_MAX(store->demand, store->call_bytes);
    ct_fork_unlock();
    return buffer;
}

static void give(ct_allocator *self, void *buffer) {
    if (!buffer)
        return;
    ct_store *store = (ct_store *)self;
    ct_buffers *buffers = &store->buffers;
    ct_fork_lock();
    size_t before = buffers->live_bytes;
    buffers->allocator.give(&buffers->allocator, buffer);
    store->call_bytes -= CT_MIN(store->call_bytes, before - buffers->live_bytes);
    settle(store, store->is_closed ? 0 : 2 * store->demand);
    unlock_and_free_if_unused(store);
}

static bool can_spare(ct_allocator *self, size_t bytes) {
    const ct_store *store = (ct_store *)self;
    ct_fork_lock();
    bool fits = store->limit == 0 || store->call_bytes + bytes <= store->limit;
    ct_fork_unlock();
    return fits;
}

ct_store *ct_store_new(ctpipe_error *error) {
    ct_store *store = ct_alloc(1, sizeof *store, error);
    if (!store)
        return NULL;
    *store = (ct_store){.allocator = {take, give, can_spare},
                        .buffers = ct_buffers_make(),
                        .generation = ct_process_generation()};
    store->buffers.has_slack = true;
    settle(store, 0);
    return store;
}

void ct_store_close(ct_store *store) {
    if (!store)
        return;
    ct_fork_lock();
    store->is_closed = true;
    settle(store, 0);
    unlock_and_free_if_unused(store);
}

ct_allocator *ct_store_allocator(ct_store *store) {
    return &store->allocator;
}

void ct_store_begin_call(ct_store *store, size_t limit) {
    ct_fork_lock();
    /* A child would have to copy each of its parent's pages, which is slower than a fresh one. */
    bool is_inherited = store->generation != ct_process_generation();
    store->generation = ct_process_generation();
    store->demand = is_inherited ? 0 : store->demand - store->demand / 16;
    store->call_bytes = 0;
    store->limit = limit;
    settle(store, 2 * store->demand);
    ct_fork_unlock();
}
