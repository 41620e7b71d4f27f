/* The CUDA runtime behind plain C. A build without CUDA finds no device.
 *
 * In a child that was forked after CUDA was used, whatever starts, makes or binds something fails
 * and says why, and freeing leaves the device alone. */
#ifndef CT_CORE_EXEC_DEVICE_H
#define CT_CORE_EXEC_DEVICE_H

#include "core/base/memory.h"

/* A queue of work on one device, with its memory and a small pinned ring for transfers.
 * It serves one thread at a time. */
typedef struct ct_stream ct_stream;

/* Whether a driver may be there, found without starting CUDA. */
bool ct_device_likely(void);
/* Starts the driver. Fails with the reason where there is no usable device. */
ctpipe_status ct_device_count(int *count, ctpipe_error *error);
/* Starts the device's context, which takes some tenths of a second the first time. Fails if the
 * build has no code for it. */
ctpipe_status ct_device_start(int device, size_t *free_bytes, ctpipe_error *error);
/* ct_device_start, ct_stream_new and ct_stream_bind make their device current in this thread, even
 * if they fail. This puts back the one that was current before the first of them, so every public
 * function that may have reached one ends with it. It costs nothing if none did. */
void ct_device_leave(void);

ctpipe_status ct_stream_new(int device, ct_stream **stream, ctpipe_error *error);
/* Each buffer that is still out keeps the stream valid until it is given back. */
void ct_stream_free(ct_stream *stream);
/* Comes before a thread takes memory, transfers or launches. */
ctpipe_status ct_stream_bind(ct_stream *stream, ctpipe_error *error);
int ct_stream_device(const ct_stream *stream);
/* The cudaStream_t. */
void *ct_stream_handle(const ct_stream *stream);
/* Device memory, taken and given back in the stream's order. Any thread may give, at any time. */
ct_allocator *ct_stream_allocator(ct_stream *stream);
int ct_stream_multiprocessors(const ct_stream *stream);
/* The most shared memory that one block can have. */
size_t ct_stream_shared_bytes(const ct_stream *stream);

/* Order against `foreign`, a cudaStream_t of other code on the same device; DLPack's numbers 1 and
 * 2 for the default streams are such handles too. Any thread may call these three at any time, and
 * its current device stays as it is. */
/* What we queue from now on waits for what is queued on `foreign`. */
ctpipe_status ct_stream_follow(ct_stream *stream, void *foreign, ctpipe_error *error);
/* What is queued on `foreign` from now on waits for what we have queued. */
ctpipe_status ct_stream_precede(ct_stream *stream, void *foreign, ctpipe_error *error);
/* What we queue from now on waits for what is queued on every stream of the device. With a driver
 * older than CUDA 12.5 it is the caller that waits. */
void ct_stream_follow_device(ct_stream *stream);

/* `host` may be reused as soon as this returns. */
ctpipe_status ct_stream_upload(ct_stream *stream, void *device, const void *host, size_t bytes,
                               ctpipe_error *error);
/* Waits for the stream. */
ctpipe_status ct_stream_download(ct_stream *stream, void *host, const void *device, size_t bytes,
                                 ctpipe_error *error);
/* Hands device bytes to `sink` in order, straight from the pinned ring. */
typedef ctpipe_status ct_byte_sink(void *context, const void *bytes, size_t size,
                                   ctpipe_error *error);
ctpipe_status ct_stream_drain(ct_stream *stream, const void *device, size_t bytes,
                              ct_byte_sink *sink, void *context, ctpipe_error *error);
ctpipe_status ct_stream_copy(ct_stream *stream, void *to, const void *from, size_t bytes,
                             ctpipe_error *error);
ctpipe_status ct_stream_fill(ct_stream *stream, void *device, int byte, size_t bytes,
                             ctpipe_error *error);
/* Sleeps rather than spins, since the cores have inflating to do. */
ctpipe_status ct_stream_wait(ct_stream *stream, ctpipe_error *error);
/* Reports a launch that failed. */
ctpipe_status ct_stream_check(ct_stream *stream, ctpipe_error *error);

#endif
