/* A pool must keep freed memory to be fast. A device's default pool belongs to the whole process,
 * so that setting is made on a pool of our own. There is one for each device and not for each
 * stream, so that what one case has freed can serve any other. */
#include "core/exec/cuda/runtime.h"

#include <pthread.h>

typedef struct device_pool {
    struct device_pool *next;
    cudaMemPool_t handle;
    int device, users;
} device_pool;

/* A child that could find this lock held has inherited CUDA, and never comes here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static device_pool *pools;

static cudaError_t create(int device, cudaMemPool_t *handle) {
    const struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = device}};
    uint64_t keep_everything = UINT64_MAX;
    cudaError_t result = cudaMemPoolCreate(handle, &properties);
    if (result != cudaSuccess)
        return result;
    result = cudaMemPoolSetAttribute(*handle, cudaMemPoolAttrReleaseThreshold, &keep_everything);
    if (result != cudaSuccess)
        cudaMemPoolDestroy(*handle);
    return result;
}

static device_pool *find_or_create(int device, ctpipe_error *error) {
    for (device_pool *pool = pools; pool; pool = pool->next)
        if (pool->device == device)
            return pool;
    device_pool *pool = ct_alloc(1, sizeof *pool, error);
    if (!pool)
        return NULL;
    *pool = (device_pool){.next = pools, .device = device};
    if (ct_cuda_checked(create(device, &pool->handle), "make a memory pool", error) != CTPIPE_OK) {
        ct_free(pool);
        return NULL;
    }
    return pools = pool;
}

ctpipe_status ct_cuda_pool_acquire(int device, cudaMemPool_t *handle, ctpipe_error *error) {
    int has_pools = 0;
    *handle = NULL;
    CT_TRY(
        ct_cuda_checked(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, device),
                        "query the GPU", error));
    if (!has_pools)
        return CTPIPE_OK;
    pthread_mutex_lock(&lock);
    device_pool *pool = find_or_create(device, error);
    if (pool) {
        pool->users++;
        *handle = pool->handle;
    }
    pthread_mutex_unlock(&lock);
    return pool ? CTPIPE_OK : error->status;
}

void ct_cuda_pool_release(cudaMemPool_t handle) {
    pthread_mutex_lock(&lock);
    device_pool **link = &pools;
    while ((*link)->handle != handle)
        link = &(*link)->next;
    device_pool *pool = *link;
    if (--pool->users == 0) {
        *link = pool->next;
        cudaMemPoolDestroy(handle);
        ct_free(pool);
    }
    pthread_mutex_unlock(&lock);
}
