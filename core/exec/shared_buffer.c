#include "core/exec/shared_buffer.h"

#include <stdatomic.h>

struct ct_shared_buffer {
    ct_allocator *owner;
    ct_stream *stream;
    void *bytes;
    atomic_size_t holders;
    atomic_bool is_exported;
};

ct_shared_buffer *ct_shared_buffer_new(ct_allocator *owner, ct_stream *stream, void *bytes,
                                       ctpipe_error *error) {
    ct_shared_buffer *buffer = ct_alloc(1, sizeof *buffer, error);
    if (buffer)
        *buffer = (ct_shared_buffer){owner, stream, bytes, 1, false};
    return buffer;
}

ct_shared_buffer *ct_shared_buffer_retain(ct_shared_buffer *buffer) {
    atomic_fetch_add(&buffer->holders, 1);
    return buffer;
}

void ct_shared_buffer_release(ct_shared_buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->holders, 1) > 1)
        return;
    /* The consumer's own stream would not do: it may be gone, or be one of several. */
    if (atomic_load(&buffer->is_exported))
        ct_stream_follow_device(buffer->stream);
    buffer->owner->give(buffer->owner, buffer->bytes);
    ct_free(buffer);
}

ctpipe_status ct_shared_buffer_export(ct_shared_buffer *buffer, bool waits, void *consumer,
                                      ctpipe_error *error) {
    if (!buffer->stream)
        return CTPIPE_OK;
    atomic_store(&buffer->is_exported, true);
    return waits ? ct_stream_precede(buffer->stream, consumer, error) : CTPIPE_OK;
}
