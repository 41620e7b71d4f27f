/* What the files that call the CUDA runtime share. */
#ifndef CT_CORE_EXEC_CUDA_RUNTIME_H
#define CT_CORE_EXEC_CUDA_RUNTIME_H

#include "core/exec/device.h"

#include <cuda_runtime_api.h>

/* "CUDA cannot <action>: <reason>", unless `result` is a success. */
ctpipe_status ct_cuda_checked(cudaError_t result, const char *action, ctpipe_error *error);

/* Whether CUDA was started before a fork that made this process. No call to it is safe then. */
bool ct_cuda_is_inherited(void);
/* Fails if so. It comes before the first call to CUDA on every path. */
ctpipe_status ct_cuda_claim(ctpipe_error *error);

/* Makes a device current until ct_device_leave. */
cudaError_t ct_cuda_select(int device);

/* The same for a few calls. End a visit even if it failed to begin. */
typedef struct ct_cuda_visit {
    void *earlier_context;
} ct_cuda_visit;

cudaError_t ct_cuda_begin_visit(int device, ct_cuda_visit *visit);
void ct_cuda_end_visit(const ct_cuda_visit *visit);

/* Has `event` stand for all the work now queued on the current device, whoever queued it. False
 * where the driver cannot do that. */
bool ct_cuda_record_all_work(cudaEvent_t event);

/* The library's own memory pool on a device, which its streams share. `*handle` is NULL on a device
 * that has no pools; any other goes back with ct_cuda_pool_release. */
ctpipe_status ct_cuda_pool_acquire(int device, cudaMemPool_t *handle, ctpipe_error *error);
void ct_cuda_pool_release(cudaMemPool_t handle);

const void *ct_cuda_probe_kernel(void);

#endif
