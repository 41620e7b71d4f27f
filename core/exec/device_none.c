/* core/exec/device.h for a build without CUDA, in which no stream can be made. */
#include "core/exec/device.h"

static ctpipe_status no_cuda(ctpipe_error *error) {
    return ct_fail(error, CTPIPE_ERROR_DEVICE,
                   "this build has no CUDA back end: install the CUDA toolkit and build again");
}

bool ct_device_likely(void) {
    return false;
}

ctpipe_status ct_device_count(int *count, ctpipe_error *error) {
    *count = 0;
    return no_cuda(error);
}

ctpipe_status ct_device_start(int device, size_t *free_bytes, ctpipe_error *error) {
    return no_cuda(error);
}

void ct_device_leave(void) {}

ctpipe_status ct_stream_new(int device, ct_stream **stream, ctpipe_error *error) {
    *stream = NULL;
    return no_cuda(error);
}

void ct_stream_free(ct_stream *stream) {}

ctpipe_status ct_stream_bind(ct_stream *stream, ctpipe_error *error) {
    return no_cuda(error);
}

int ct_stream_device(const ct_stream *stream) {
    return -1;
}

void *ct_stream_handle(const ct_stream *stream) {
    return NULL;
}

ct_allocator *ct_stream_allocator(ct_stream *stream) {
    return NULL;
}

int ct_stream_multiprocessors(const ct_stream *stream) {
    return 0;
}

size_t ct_stream_shared_bytes(const ct_stream *stream) {
    return 0;
}

ctpipe_status ct_stream_follow(ct_stream *stream, void *foreign, ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_precede(ct_stream *stream, void *foreign, ctpipe_error *error) {
    return no_cuda(error);
}

void ct_stream_follow_device(ct_stream *stream) {}

ctpipe_status ct_stream_upload(ct_stream *stream, void *device, const void *host, size_t bytes,
                               ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_download(ct_stream *stream, void *host, const void *device, size_t bytes,
                                 ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_drain(ct_stream *stream, const void *device, size_t bytes,
                              ct_byte_sink *sink, void *context, ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_copy(ct_stream *stream, void *to, const void *from, size_t bytes,
                             ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_fill(ct_stream *stream, void *device, int byte, size_t bytes,
                             ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_wait(ct_stream *stream, ctpipe_error *error) {
    return no_cuda(error);
}

ctpipe_status ct_stream_check(ct_stream *stream, ctpipe_error *error) {
    return no_cuda(error);
}
