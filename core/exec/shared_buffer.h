/* A buffer with several holders, such as a result and the arrays that were made from it. It goes
 * back to its allocator when the last one lets go, on whichever thread that is, and whether or not
 * its context and its stream have been freed by then. */
#ifndef CT_CORE_EXEC_SHARED_BUFFER_H
#define CT_CORE_EXEC_SHARED_BUFFER_H

#include "core/exec/device.h"

typedef struct ct_shared_buffer ct_shared_buffer;

/* Takes over `bytes`, with the caller as their one holder. They came from `owner`, which is a
 * store's allocator (`stream` is NULL) or that of `stream`. On failure they stay the caller's. */
ct_shared_buffer *ct_shared_buffer_new(ct_allocator *owner, ct_stream *stream, void *bytes,
                                       ctpipe_error *error);
/* Adds a holder, and returns `buffer`. */
ct_shared_buffer *ct_shared_buffer_retain(ct_shared_buffer *buffer);
/* Takes NULL. */
void ct_shared_buffer_release(ct_shared_buffer *buffer);

/* Call this before other code gets a device buffer's address. Its memory is then not reused until
 * the work that was queued on the device before the last release, on any stream, has ended. With
 * `waits`, the cudaStream_t `consumer` also waits for our work on it. Does nothing on the host. */
ctpipe_status ct_shared_buffer_export(ct_shared_buffer *buffer, bool waits, void *consumer,
                                      ctpipe_error *error);

#endif
