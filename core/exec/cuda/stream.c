/* Streams: their memory, their order against other code's streams, and transfers. */
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/exec/cuda/runtime.h"

#include <stdatomic.h>
#include <string.h>

/* Pinning costs most of a millisecond a MiB, and a slot should stay in cache while it is filled
 * or drained. The driver takes small uploads with the command itself. */
enum { SLOT_BYTES = 1 << 20, SLOT_COUNT = 3, SMALL_BYTES = 64 << 10 };

/* Most waits are for a kernel shorter than this, and waking from a sleep would take longer. */
static const double spin_seconds = 150e-6;
/* A small download is a count or a histogram that the next kernel waits for. The device would
 * stand idle while we woke. */
static const double small_download_spin_seconds = 1e-3;

struct ct_stream {
    ct_allocator allocator;
    atomic_size_t holders; /* its owner, and each buffer that is out */
    atomic_bool is_closed; /* its owner has let go */
    int device, multiprocessors, shared_bytes;
    cudaStream_t handle;
    cudaMemPool_t memory; /* NULL on a device without pools, as some virtual GPUs are */
    char *ring;
    size_t uploads; /* of slots, so that one upload after another goes round the ring */
    cudaEvent_t slot_is_free[SLOT_COUNT], reached;
};

/* ---- Lifetime and memory ---- */

static void tear_down(ct_stream *stream) {
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (stream->slot_is_free[slot])
            cudaEventDestroy(stream->slot_is_free[slot]);
    if (stream->reached)
        cudaEventDestroy(stream->reached);
    if (stream->ring)
        cudaFreeHost(stream->ring);
    if (stream->handle)
        cudaStreamDestroy(stream->handle);
    if (stream->memory)
        ct_cuda_pool_release(stream->memory);
    ct_free(stream);
}

static void free_on_device(ct_stream *stream, void *buffer) {
    if (buffer && stream->memory)
        cudaFreeAsync(buffer, stream->handle);
    if (stream->handle && (!stream->memory || atomic_load(&stream->is_closed))) {
        cudaStreamSynchronize(stream->handle);
        /* No next call will want what the pool has kept. */
        if (stream->memory)
            cudaMemPoolTrimTo(stream->memory, 0);
        else if (buffer)
            cudaFree(buffer);
    }
}

/* Frees a holder's buffer, if it has one, and after the last holder the stream. In a forked child
 * all that is on the device is still the parent's. */
static void let_go(ct_stream *stream, void *buffer) {
    if (ct_cuda_is_inherited()) {
        if (atomic_fetch_sub(&stream->holders, 1) == 1)
            ct_free(stream);
        return;
    }
    bool had_no_error = cudaPeekAtLastError() == cudaSuccess;
    ct_cuda_visit visit;
    ct_cuda_begin_visit(stream->device, &visit);
    free_on_device(stream, buffer);
    if (atomic_fetch_sub(&stream->holders, 1) == 1)
        tear_down(stream);
    ct_cuda_end_visit(&visit);
    /* A failure here is a sticky one, which the next call on that device reports. This thread's
     * next launch, which may be on another, must not be blamed for it. */
    if (had_no_error)
        cudaGetLastError();
}

static void *take(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    ct_stream *stream = (ct_stream *)self;
    void *buffer = NULL;
    size_t size = CT_MAX(bytes, 1);
    cudaError_t result =
        stream->memory ? cudaMallocFromPoolAsync(&buffer, size, stream->memory, stream->handle)
                       : cudaMalloc(&buffer, size);
    if (ct_cuda_checked(result, "allocate", error) != CTPIPE_OK) {
        ct_blame(error, "%s on GPU %d", ct_byte_size(bytes).text, stream->device);
        return NULL;
    }
    atomic_fetch_add(&stream->holders, 1);
    return buffer;
}

static void give(ct_allocator *self, void *buffer) {
    if (buffer)
        let_go((ct_stream *)self, buffer);
}

static cudaError_t create_parts(ct_stream *stream) {
    const unsigned event_flags = cudaEventBlockingSync | cudaEventDisableTiming;
    cudaError_t result = cudaDeviceGetAttribute(&stream->multiprocessors,
                                                cudaDevAttrMultiProcessorCount, stream->device);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&stream->shared_bytes,
                                        cudaDevAttrMaxSharedMemoryPerBlockOptin, stream->device);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaMallocHost((void **)&stream->ring, SLOT_COUNT * SLOT_BYTES);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&stream->reached, event_flags);
    for (int slot = 0; slot < SLOT_COUNT && result == cudaSuccess; slot++)
        result = cudaEventCreateWithFlags(&stream->slot_is_free[slot], event_flags);
    return result;
}

static ctpipe_status set_up(ct_stream *stream, ctpipe_error *error) {
    CT_TRY(ct_stream_bind(stream, error));
    CT_TRY(ct_cuda_pool_acquire(stream->device, &stream->memory, error));
    return ct_cuda_checked(create_parts(stream), "make a stream", error);
}

ctpipe_status ct_stream_new(int device, ct_stream **stream, ctpipe_error *error) {
    *stream = ct_alloc(1, sizeof **stream, error);
    if (!*stream)
        return CTPIPE_ERROR_MEMORY;
    **stream =
        (ct_stream){.allocator = {.take = take, .give = give}, .holders = 1, .device = device};
    ctpipe_status status = set_up(*stream, error);
    if (status != CTPIPE_OK) {
        ct_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

void ct_stream_free(ct_stream *stream) {
    if (!stream)
        return;
    atomic_store(&stream->is_closed, true);
    let_go(stream, NULL);
}

ctpipe_status ct_stream_bind(ct_stream *stream, ctpipe_error *error) {
    CT_TRY(ct_cuda_claim(error));
    return ct_cuda_checked(ct_cuda_select(stream->device), "select the GPU", error);
}

int ct_stream_device(const ct_stream *stream) {
    return stream->device;
}

void *ct_stream_handle(const ct_stream *stream) {
    return stream->handle;
}

ct_allocator *ct_stream_allocator(ct_stream *stream) {
    return &stream->allocator;
}

int ct_stream_multiprocessors(const ct_stream *stream) {
    return stream->multiprocessors;
}

size_t ct_stream_shared_bytes(const ct_stream *stream) {
    return (size_t)stream->shared_bytes;
}

/* ---- Other code's streams ----
 *
 * Each call has an event of its own, since any thread may make one. CUDA keeps an event that is
 * destroyed for as long as a stream waits for it. */

static ctpipe_status order(int device, cudaStream_t first, cudaStream_t second,
                           ctpipe_error *error) {
    CT_TRY(ct_cuda_claim(error));
    ct_cuda_visit visit;
    cudaEvent_t event = NULL;
    cudaError_t result = ct_cuda_begin_visit(device, &visit);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    if (result == cudaSuccess)
        result = cudaEventRecord(event, first);
    if (result == cudaSuccess)
        result = cudaStreamWaitEvent(second, event, 0);
    if (event)
        cudaEventDestroy(event);
    ctpipe_status status = ct_cuda_checked(result, "have one stream wait for another", error);
    ct_cuda_end_visit(&visit);
    return status;
}

ctpipe_status ct_stream_follow(ct_stream *stream, void *foreign, ctpipe_error *error) {
    return order(stream->device, foreign, stream->handle, error);
}

ctpipe_status ct_stream_precede(ct_stream *stream, void *foreign, ctpipe_error *error) {
    return order(stream->device, stream->handle, foreign, error);
}

void ct_stream_follow_device(ct_stream *stream) {
    if (ct_cuda_is_inherited())
        return;
    ct_cuda_visit visit;
    cudaEvent_t event = NULL;
    bool is_queued = ct_cuda_begin_visit(stream->device, &visit) == cudaSuccess &&
                     cudaEventCreateWithFlags(&event, cudaEventDisableTiming) == cudaSuccess &&
                     ct_cuda_record_all_work(event) &&
                     cudaStreamWaitEvent(stream->handle, event, 0) == cudaSuccess;
    if (event)
        cudaEventDestroy(event);
    if (!is_queued) {
        cudaDeviceSynchronize();
        cudaGetLastError(); /* so that the next launch is not blamed */
    }
    ct_cuda_end_visit(&visit);
}

/* ---- Transfers and waits ---- */

static ctpipe_status await(cudaEvent_t event, double spin, ctpipe_error *error) {
    double give_up = ct_seconds() + spin;
    cudaError_t result;
    do
        result = cudaEventQuery(event);
    while (result == cudaErrorNotReady && ct_seconds() < give_up);
    if (result == cudaErrorNotReady)
        result = cudaEventSynchronize(event);
    return ct_cuda_checked(result, "finish its work", error);
}

static ctpipe_status enqueue_copy(ct_stream *stream, void *to, const void *from, size_t bytes,
                                  enum cudaMemcpyKind kind, ctpipe_error *error) {
    return ct_cuda_checked(cudaMemcpyAsync(to, from, bytes, kind, stream->handle), "copy", error);
}

static ctpipe_status mark(ct_stream *stream, cudaEvent_t event, ctpipe_error *error) {
    return ct_cuda_checked(cudaEventRecord(event, stream->handle), "record an event", error);
}

static size_t slot_of(size_t offset) {
    return offset / SLOT_BYTES % SLOT_COUNT;
}

ctpipe_status ct_stream_upload(ct_stream *stream, void *device, const void *host, size_t bytes,
                               ctpipe_error *error) {
    if (bytes <= SMALL_BYTES)
        return enqueue_copy(stream, device, host, bytes, cudaMemcpyHostToDevice, error);
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        size_t slot = stream->uploads++ % SLOT_COUNT,
               size = CT_MIN(bytes - done, (size_t)SLOT_BYTES);
        char *pinned = stream->ring + slot * SLOT_BYTES;
        CT_TRY(await(stream->slot_is_free[slot], spin_seconds, error));
        memcpy(pinned, (const char *)host + done, size);
        CT_TRY(enqueue_copy(stream, (char *)device + done, pinned, size, cudaMemcpyHostToDevice,
                            error));
        CT_TRY(mark(stream, stream->slot_is_free[slot], error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_stream_drain(ct_stream *stream, const void *device, size_t bytes,
                              ct_byte_sink *sink, void *context, ctpipe_error *error) {
    size_t asked = 0;
    double spin = bytes <= SMALL_BYTES ? small_download_spin_seconds : spin_seconds;
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        for (; asked < bytes && asked < done + SLOT_COUNT * SLOT_BYTES; asked += SLOT_BYTES) {
            CT_TRY(enqueue_copy(
                stream, stream->ring + slot_of(asked) * SLOT_BYTES, (const char *)device + asked,
                CT_MIN(bytes - asked, (size_t)SLOT_BYTES), cudaMemcpyDeviceToHost, error));
            CT_TRY(mark(stream, stream->slot_is_free[slot_of(asked)], error));
        }
        CT_TRY(await(stream->slot_is_free[slot_of(done)], spin, error));
        CT_TRY(sink(context, stream->ring + slot_of(done) * SLOT_BYTES,
                    CT_MIN(bytes - done, (size_t)SLOT_BYTES), error));
    }
    return CTPIPE_OK;
}

static ctpipe_status append_bytes(void *context, const void *bytes, size_t size,
                                  ctpipe_error *error) {
    char **end = context;
    memcpy(*end, bytes, size);
    *end += size;
    return CTPIPE_OK;
}

ctpipe_status ct_stream_download(ct_stream *stream, void *host, const void *device, size_t bytes,
                                 ctpipe_error *error) {
    char *end = host;
    return ct_stream_drain(stream, device, bytes, append_bytes, &end, error);
}

ctpipe_status ct_stream_copy(ct_stream *stream, void *to, const void *from, size_t bytes,
                             ctpipe_error *error) {
    return enqueue_copy(stream, to, from, bytes, cudaMemcpyDeviceToDevice, error);
}

ctpipe_status ct_stream_fill(ct_stream *stream, void *device, int byte, size_t bytes,
                             ctpipe_error *error) {
    return ct_cuda_checked(cudaMemsetAsync(device, byte, bytes, stream->handle), "fill memory",
                           error);
}

ctpipe_status ct_stream_wait(ct_stream *stream, ctpipe_error *error) {
    CT_TRY(mark(stream, stream->reached, error));
    return await(stream->reached, spin_seconds, error);
}

ctpipe_status ct_stream_check(ct_stream *stream, ctpipe_error *error) {
    return ct_cuda_checked(cudaGetLastError(), "launch a kernel", error);
}
