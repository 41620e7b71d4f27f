#include "core/exec/device.h"

#include "core/base/system.h"
#include "core/base/text.h"

#include <cuda_runtime_api.h>
#include <string.h>
#include <unistd.h>

/* Pinning costs most of a millisecond a MiB, and a slot should stay in cache while it is filled
 * or drained. The driver takes small uploads with the command itself. */
enum { SLOT_BYTES = 1 << 20, SLOT_COUNT = 3, SMALL_UPLOAD_BYTES = 64 << 10 };

/* Most waits are for a kernel shorter than this, and waking from a sleep would take longer. */
static const double spin_seconds = 150e-6;

struct ct_stream {
    ct_allocator allocator;
    int device, multiprocessors, shared_bytes;
    cudaStream_t handle;
    cudaMemPool_t memory;
    char *ring;
    size_t uploads; /* of slots, so that one upload after another goes round the ring */
    cudaEvent_t slot_is_free[SLOT_COUNT], reached;
};

static ctpipe_status checked(cudaError_t result, const char *action, ctpipe_error *error) {
    if (result == cudaSuccess)
        return CTPIPE_OK;
    cudaGetLastError(); /* so that the next launch is not blamed for it */
    ctpipe_status status =
        result == cudaErrorMemoryAllocation ? CTPIPE_ERROR_MEMORY : CTPIPE_ERROR_DEVICE;
    return ct_fail(error, status, "CUDA cannot %s: %s", action, cudaGetErrorString(result));
}

bool ct_device_likely(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

ctpipe_status ct_device_count(int *count, ctpipe_error *error) {
    int driver = 0;
    *count = 0;
    if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0)
        return ct_fail(error, CTPIPE_ERROR_DEVICE, "no NVIDIA driver is installed");
    return checked(cudaGetDeviceCount(count), "find a GPU", error);
}

ctpipe_status ct_device_start(int device, size_t *free_bytes, ctpipe_error *error) {
    int major, minor;
    size_t total;
    CT_TRY(checked(cudaSetDevice(device), "start the GPU", error));
    CT_TRY(checked(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
                   "query the GPU", error));
    CT_TRY(checked(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device),
                   "query the GPU", error));
    if (major * 10 + minor < 75)
        return ct_fail(error, CTPIPE_ERROR_DEVICE,
                       "GPU %d has compute capability %d.%d, and 7.5 is the least", device, major,
                       minor);
    return checked(cudaMemGetInfo(free_bytes, &total), "start the GPU", error);
}

static void *take(ct_allocator *self, size_t bytes, ctpipe_error *error) {
    ct_stream *stream = (ct_stream *)self;
    void *buffer = NULL;
    cudaError_t result = cudaMallocAsync(&buffer, CT_MAX(bytes, 1), stream->handle);
    if (checked(result, "allocate", error) == CTPIPE_OK)
        return buffer;
    ct_blame(error, "%s on GPU %d", ct_byte_size(bytes).text, stream->device);
    return NULL;
}

/* A failure here is a sticky one, which the next call reports. */
static void give(ct_allocator *self, void *buffer) {
    if (buffer)
        cudaFreeAsync(buffer, ((ct_stream *)self)->handle);
}

static cudaError_t set_up(ct_stream *stream) {
    const unsigned event_flags = cudaEventBlockingSync | cudaEventDisableTiming;
    uint64_t keep_everything = UINT64_MAX;
    cudaError_t result = cudaSetDevice(stream->device);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&stream->multiprocessors, cudaDevAttrMultiProcessorCount,
                                        stream->device);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&stream->shared_bytes,
                                        cudaDevAttrMaxSharedMemoryPerBlockOptin, stream->device);
    if (result == cudaSuccess)
        result = cudaDeviceGetMemPool(&stream->memory, stream->device);
    if (result == cudaSuccess)
        result = cudaMemPoolSetAttribute(stream->memory, cudaMemPoolAttrReleaseThreshold,
                                         &keep_everything);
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

ctpipe_status ct_stream_new(int device, ct_stream **stream, ctpipe_error *error) {
    *stream = ct_alloc(1, sizeof **stream, error);
    if (!*stream)
        return CTPIPE_ERROR_MEMORY;
    **stream = (ct_stream){.allocator = {take, give}, .device = device};
    ctpipe_status status = checked(set_up(*stream), "make a stream", error);
    if (status != CTPIPE_OK) {
        ct_stream_free(*stream);
        *stream = NULL;
    }
    return status;
}

void ct_stream_free(ct_stream *stream) {
    if (!stream)
        return;
    if (stream->handle) {
        cudaSetDevice(stream->device);
        cudaStreamSynchronize(stream->handle);
        cudaStreamDestroy(stream->handle);
        cudaMemPoolTrimTo(stream->memory, 0);
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (stream->slot_is_free[slot])
            cudaEventDestroy(stream->slot_is_free[slot]);
    if (stream->reached)
        cudaEventDestroy(stream->reached);
    if (stream->ring)
        cudaFreeHost(stream->ring);
    ct_free(stream);
}

ctpipe_status ct_stream_bind(ct_stream *stream, ctpipe_error *error) {
    return checked(cudaSetDevice(stream->device), "select the GPU", error);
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

static ctpipe_status await(cudaEvent_t event, ctpipe_error *error) {
    double give_up = ct_seconds() + spin_seconds;
    cudaError_t result;
    do
        result = cudaEventQuery(event);
    while (result == cudaErrorNotReady && ct_seconds() < give_up);
    if (result == cudaErrorNotReady)
        result = cudaEventSynchronize(event);
    return checked(result, "finish its work", error);
}

static ctpipe_status enqueue_copy(ct_stream *stream, void *to, const void *from, size_t bytes,
                                  enum cudaMemcpyKind kind, ctpipe_error *error) {
    return checked(cudaMemcpyAsync(to, from, bytes, kind, stream->handle), "copy", error);
}

static ctpipe_status mark(ct_stream *stream, cudaEvent_t event, ctpipe_error *error) {
    return checked(cudaEventRecord(event, stream->handle), "record an event", error);
}

static size_t slot_of(size_t offset) {
    return offset / SLOT_BYTES % SLOT_COUNT;
}

ctpipe_status ct_stream_upload(ct_stream *stream, void *device, const void *host, size_t bytes,
                               ctpipe_error *error) {
    if (bytes <= SMALL_UPLOAD_BYTES)
        return enqueue_copy(stream, device, host, bytes, cudaMemcpyHostToDevice, error);
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        size_t slot = stream->uploads++ % SLOT_COUNT,
               size = CT_MIN(bytes - done, (size_t)SLOT_BYTES);
        char *pinned = stream->ring + slot * SLOT_BYTES;
        CT_TRY(await(stream->slot_is_free[slot], error));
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
    for (size_t done = 0; done < bytes; done += SLOT_BYTES) {
        for (; asked < bytes && asked < done + SLOT_COUNT * SLOT_BYTES; asked += SLOT_BYTES) {
            CT_TRY(enqueue_copy(
                stream, stream->ring + slot_of(asked) * SLOT_BYTES, (const char *)device + asked,
                CT_MIN(bytes - asked, (size_t)SLOT_BYTES), cudaMemcpyDeviceToHost, error));
            CT_TRY(mark(stream, stream->slot_is_free[slot_of(asked)], error));
        }
        CT_TRY(await(stream->slot_is_free[slot_of(done)], error));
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
    return checked(cudaMemsetAsync(device, byte, bytes, stream->handle), "fill memory", error);
}

ctpipe_status ct_stream_wait(ct_stream *stream, ctpipe_error *error) {
    CT_TRY(mark(stream, stream->reached, error));
    return await(stream->reached, error);
}

ctpipe_status ct_stream_check(ct_stream *stream, ctpipe_error *error) {
    return checked(cudaGetLastError(), "launch a kernel", error);
}
