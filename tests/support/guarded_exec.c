/* An exec whose buffers come poisoned and between guard bands. */
#include "tests/support/support.h"

#include "core/exec/buffers.h"

#include <stdlib.h>

/* As a float the poison is a NaN, which no stage may let out. */
enum { GUARD_BYTES = 512, GUARD = 0xa5, POISON = 0xff };

typedef struct guarded_buffer {
    struct guarded_buffer *next;
    char *bytes;
    size_t size;
} guarded_buffer;

typedef struct guarded_allocator {
    ct_allocator allocator;
    ct_allocator *inner;
    ct_exec *where;
    guarded_buffer *live;
} guarded_allocator;

typedef struct guarded_exec {
    ct_exec exec, on_host, on_device;
    ctpipe_error error, own_error;
    ct_buffers buffers;
    guarded_allocator host, device;
} guarded_exec;

static void *take(ct_allocator *self, size_t size, ctpipe_error *error) {
    guarded_allocator *guarded = (guarded_allocator *)self;
    ct_exec *where = guarded->where;
    char *block = guarded->inner->take(guarded->inner, size + 2 * GUARD_BYTES, error);
    if (!block)
        return NULL;
    char *bytes = block + GUARD_BYTES;
    assert_ok(ct_fill(where, block, GUARD, GUARD_BYTES), where->error);
    assert_ok(ct_fill(where, bytes, POISON, size), where->error);
    assert_ok(ct_fill(where, bytes + size, GUARD, GUARD_BYTES), where->error);
    guarded_buffer *entry = test_memory(sizeof *entry);
    *entry = (guarded_buffer){guarded->live, bytes, size};
    guarded->live = entry;
    return bytes;
}

static void check_band(ct_exec *where, const char *band, size_t size) {
    unsigned char seen[GUARD_BYTES];
    assert_ok(ct_fetch(where, seen, band, GUARD_BYTES), where->error);
    for (int i = 0; i < GUARD_BYTES; i++)
        if (seen[i] != GUARD)
            fail_msg("something wrote outside a buffer of %zu bytes", size);
}

static void give(ct_allocator *self, void *bytes) {
    guarded_allocator *guarded = (guarded_allocator *)self;
    for (guarded_buffer **link = &guarded->live; *link; link = &(*link)->next) {
        guarded_buffer *entry = *link;
        if (entry->bytes != bytes)
            continue;
        *link = entry->next;
        check_band(guarded->where, entry->bytes - GUARD_BYTES, entry->size);
        check_band(guarded->where, entry->bytes + entry->size, entry->size);
        guarded->inner->give(guarded->inner, entry->bytes - GUARD_BYTES);
        return;
    }
    assert_null(bytes);
}

/* One stream serves every exec of the program, since making one takes milliseconds. */
static ct_stream *shared_stream(void) {
    static ct_stream *stream;
    ctpipe_error error;
    if (!stream)
        assert_ok(ct_stream_new(0, &stream, &error), &error);
    return stream;
}

ct_exec *test_exec_new(const char *device, int threads, ct_simd simd) {
    guarded_exec *made = test_memory(sizeof *made);
    made->buffers = ct_buffers_make();
    made->on_host = (ct_exec){.simd = simd, .error = &made->own_error};
    assert_ok(ct_pool_new(threads, &made->on_host.pool, &made->error), &made->error);
    made->host =
        (guarded_allocator){{take, give, NULL}, &made->buffers.allocator, &made->on_host, NULL};
    made->exec = made->on_device = made->on_host;
    made->exec.error = &made->error;
    made->exec.host = &made->host.allocator;
    if (strcmp(device, "cuda") == 0) {
        made->exec.stream = made->on_device.stream = shared_stream();
        made->device = (guarded_allocator){
            {take, give, NULL}, ct_stream_allocator(made->exec.stream), &made->on_device, NULL};
        made->exec.device = &made->device.allocator;
    }
    return &made->exec;
}

void test_exec_free(ct_exec *exec) {
    guarded_exec *made = (guarded_exec *)exec;
    ct_scratch_release(exec, NULL);
    assert_null(made->host.live);
    assert_null(made->device.live);
    ct_pool_free(exec->pool);
}
