/* The stand-in for the CUDA runtime and driver. */
#include "tests/mock_gpus/mock_gpus.h"

#include <stdlib.h>
#include <string.h>

struct mock mock;

static _Thread_local mock_gpu *current;
static _Thread_local cudaError_t last_error;

void mock_install(int count, size_t free_bytes) {
    mock = (struct mock){.count = count, .stage_core_seconds = 100};
    for (int i = 0; i < count; i++)
        mock.gpus[i] = (mock_gpu){.free_bytes = free_bytes, .shared_pool.device = i};
    current = NULL;
}

void mock_assert_clean(void) {
    assert_int_equal(mock.misuses, 0);
    assert_int_equal(mock.live_objects, 0);
}

int mock_current_device(void) {
    return current ? (int)(current - mock.gpus) : MOCK_NO_DEVICE;
}

void mock_queue_work(cudaStream_t stream, unsigned bit) {
    stream->follows |= bit;
    mock.gpus[stream->device].queued |= bit;
}

/* ---- Errors ---- */

static cudaError_t answer(cudaError_t result) {
    mock.calls++;
    if (result != cudaSuccess)
        last_error = result;
    return result;
}

/* A call that is meant for `device`. */
static cudaError_t on_device(int device) {
    mock.misuses += device != mock_current_device() || !current;
    return answer(current && current->is_poisoned ? cudaErrorUnknown : cudaSuccess);
}

/* The same for one that may be made to fail. `device` may be MOCK_NO_DEVICE. */
static cudaError_t counted(int device, bool is_picture) {
    if ((is_picture || !mock.only_pictures_count) && ++mock.counted_calls == mock.failing_call) {
        if (device != MOCK_NO_DEVICE && mock.fault == MOCK_STICKY_ERROR)
            mock.gpus[device].is_poisoned = true;
        return answer(mock.fault == MOCK_OUT_OF_MEMORY ? cudaErrorMemoryAllocation
                                                       : cudaErrorUnknown);
    }
    return device == MOCK_NO_DEVICE ? answer(cudaSuccess) : on_device(device);
}

cudaError_t cudaGetLastError(void) {
    cudaError_t result = last_error;
    last_error = cudaSuccess;
    return result;
}

cudaError_t cudaPeekAtLastError(void) {
    return last_error;
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorDevicesUnavailable: return "in exclusive use";
    case cudaErrorNoKernelImageForDevice: return "no kernel image";
    case cudaErrorInitializationError: return "initialization error";
    case cudaErrorNotSupported: return "not supported";
    default: return "mock fault";
    }
}

void mock_launch(cudaStream_t stream, bool is_picture) {
    if (counted(stream->device, is_picture) == cudaSuccess && current->lacks_code)
        answer(cudaErrorNoKernelImageForDevice);
}

/* ---- Devices ---- */

cudaError_t cudaDriverGetVersion(int *version) {
    *version = mock.count > 0 ? 13000 : 0;
    return answer(cudaSuccess);
}

cudaError_t cudaGetDeviceCount(int *count) {
    if (mock.before_start)
        mock.before_start();
    if (mock.was_started_by_parent)
        return answer(cudaErrorInitializationError);
    cudaError_t result = counted(MOCK_NO_DEVICE, false);
    *count = result == cudaSuccess ? mock.count : 0;
    return result;
}

/* As since CUDA 12, this starts the device. */
cudaError_t cudaSetDevice(int device) {
    if (mock.was_started_by_parent)
        return answer(cudaErrorInitializationError);
    if (device >= mock.count)
        return answer(cudaErrorInvalidDevice);
    if (mock.gpus[device].cannot_start)
        return answer(cudaErrorDevicesUnavailable);
    current = &mock.gpus[device];
    current->is_started = true;
    return answer(cudaSuccess);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    *value = attribute == cudaDevAttrMemoryPoolsSupported     ? !mock.gpus[device].lacks_pools
             : attribute == cudaDevAttrComputeCapabilityMinor ? 6
                                                              : 8;
    return answer(cudaSuccess);
}

const void *ct_cuda_probe_kernel(void) {
    return &mock;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
    return answer(current->lacks_code ? cudaErrorNoKernelImageForDevice : cudaSuccess);
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total) {
    *free_bytes = *total = current->free_bytes;
    return counted(mock_current_device(), false);
}

cudaError_t cudaDeviceSynchronize(void) {
    current->finished |= current->queued;
    return on_device(mock_current_device());
}

/* ---- The driver, which the library looks for with the three functions at the end ---- */

static int get_context(void **context) {
    *context = current;
    return (int)answer(cudaSuccess);
}

static int set_context(void *context) {
    current = context;
    return (int)answer(cudaSuccess);
}

static int record_context(void *context, cudaEvent_t event) {
    if (mock.has_old_driver)
        return cudaErrorNotSupported;
    event->follows = ((mock_gpu *)context)->queued;
    return (int)on_device(event->device);
}

int mock_access(const char *path, int mode) {
    return 0;
}

void *mock_dlopen(const char *name, int flags) {
    return &mock;
}

void *mock_dlsym(void *library, const char *name) {
    return __extension__(strcmp(name, "cuCtxGetCurrent") == 0    ? (void *)get_context
                         : strcmp(name, "cuCtxSetCurrent") == 0  ? (void *)set_context
                         : strcmp(name, "cuCtxRecordEvent") == 0 ? (void *)record_context
                                                                 : NULL);
}

/* ---- Streams and events ---- */

static void *new_object(size_t bytes) {
    void *object;
    if (posix_memalign(&object, 64, bytes) != 0)
        abort();
    mock.live_objects++;
    return object;
}

static cudaError_t free_object(void *object, int device) {
    free(object);
    mock.live_objects--;
    return on_device(device);
}

static cudaError_t new_queue(struct mock_queue **queue, cudaError_t result) {
    if (result == cudaSuccess) {
        *queue = new_object(sizeof **queue);
        **queue = (struct mock_queue){.device = mock_current_device()};
    }
    return result;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    cudaError_t result = new_queue(stream, counted(mock_current_device(), false));
    mock.streams_made += result == cudaSuccess;
    return result;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return free_object(stream, stream->device);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    mock.gpus[stream->device].finished |= stream->follows;
    return on_device(stream->device);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    stream->follows |= event->follows;
    return on_device(stream->device);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return new_queue(event, on_device(mock_current_device()));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return cudaStreamDestroy(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->follows = stream->follows;
    mock.misuses += event->device != stream->device;
    return on_device(stream->device);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    return cudaStreamSynchronize(event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return cudaStreamSynchronize(event);
}

/* ---- Memory ---- */

/* Stands before a buffer's bytes. */
typedef struct header {
    _Alignas(64) size_t bytes;
    int device;
    bool is_from_pool;
} header;

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *pool, int device) {
    *pool = &mock.gpus[device].shared_pool;
    return answer(mock.gpus[device].lacks_pools ? cudaErrorNotSupported : cudaSuccess);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    mock_gpu *gpu = &mock.gpus[properties->location.id];
    if (gpu->lacks_pools)
        return answer(cudaErrorNotSupported);
    *pool = new_object(sizeof **pool);
    (*pool)->device = properties->location.id;
    gpu->pools++;
    return answer(cudaSuccess);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    mock.gpus[pool->device].pools--;
    return free_object(pool, pool->device);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr name, void *value) {
    pool->release_threshold = *(uint64_t *)value;
    return on_device(pool->device);
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
    return on_device(pool->device);
}

static cudaError_t allocate(void **buffer, size_t bytes, int device, bool is_from_pool) {
    cudaError_t result = counted(device, false);
    if (result != cudaSuccess)
        return result;
    mock_gpu *gpu = &mock.gpus[device];
    size_t in_use = atomic_fetch_add(&gpu->in_use, bytes) + bytes;
    size_t most = atomic_load(&gpu->most_in_use);
    while (most < in_use && !atomic_compare_exchange_weak(&gpu->most_in_use, &most, in_use))
        continue;
    header *block = new_object(sizeof *block + bytes);
    *block = (header){bytes, device, is_from_pool};
    *buffer = block + 1;
    return cudaSuccess;
}

static cudaError_t release(void *buffer, unsigned follows, bool is_from_pool) {
    header *block = (header *)buffer - 1;
    mock_gpu *gpu = &mock.gpus[block->device];
    mock.misuses += block->is_from_pool != is_from_pool;
    gpu->in_use -= block->bytes;
    gpu->last_free_follows = follows | gpu->finished;
    return free_object(block, block->device);
}

cudaError_t cudaMallocFromPoolAsync(void **buffer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    mock.misuses += pool->device != stream->device;
    return allocate(buffer, bytes, pool->device, true);
}

cudaError_t cudaFreeAsync(void *buffer, cudaStream_t stream) {
    return release(buffer, stream->follows, true);
}

cudaError_t cudaMalloc(void **buffer, size_t bytes) {
    return allocate(buffer, bytes, mock_current_device(), false);
}

cudaError_t cudaFree(void *buffer) {
    return release(buffer, 0, false);
}

cudaError_t cudaMallocHost(void **buffer, size_t bytes) {
    *buffer = new_object(bytes);
    return answer(cudaSuccess);
}

cudaError_t cudaFreeHost(void *buffer) {
    return free_object(buffer, mock_current_device());
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    memcpy(to, from, bytes);
    return on_device(stream->device);
}

cudaError_t cudaMemsetAsync(void *buffer, int byte, size_t bytes, cudaStream_t stream) {
    memset(buffer, byte, bytes);
    return on_device(stream->device);
}
