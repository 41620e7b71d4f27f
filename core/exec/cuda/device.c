/* Finding and starting devices, in a process where other code may use CUDA too. */
#include "core/base/fork.h"
#include "core/exec/cuda/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define FORK_REMEDY                                                                                \
    "start the process by spawning it (in PyTorch, multiprocessing_context=\"spawn\"), or use "    \
    "the device cpu in it"

ctpipe_status ct_cuda_checked(cudaError_t result, const char *action, ctpipe_error *error) {
    if (result == cudaSuccess)
        return CTPIPE_OK;
    cudaGetLastError(); /* so that the next launch is not blamed for it */
    ctpipe_status status =
        result == cudaErrorMemoryAllocation ? CTPIPE_ERROR_MEMORY : CTPIPE_ERROR_DEVICE;
    /* This is all that shows when it was other code that started CUDA before a fork. */
    const char *hint = result == cudaErrorInitializationError
                           ? ". If this process was forked from one that uses CUDA, " FORK_REMEDY
                           : "";
    return ct_fail(error, status, "CUDA cannot %s: %s%s", action, cudaGetErrorString(result), hint);
}

/* ---- Forks ---- */

static atomic_uint first_user; /* the generation of the process that first called CUDA, or 0 */

bool ct_cuda_is_inherited(void) {
    unsigned generation = atomic_load(&first_user);
    return generation != 0 && generation != ct_process_generation();
}

ctpipe_status ct_cuda_claim(ctpipe_error *error) {
    if (ct_cuda_is_inherited())
        return ct_fail(error, CTPIPE_ERROR_DEVICE,
                       "CUDA cannot be used in a process that was forked after its parent had "
                       "used it: " FORK_REMEDY);
    atomic_store(&first_user, ct_process_generation());
    return CTPIPE_OK;
}

/* ---- The caller's current device ----
 *
 * What every copy of the CUDA runtime in a process calls the current device is the driver's current
 * context, and that is what gets saved and put back. cudaGetDevice and cudaSetDevice would not do:
 * a thread that has no context reports device 0, and setting that again would start a GPU that
 * nobody asked for, at the cost of hundreds of MiB. */

static struct {
    int (*get_context)(void **context);
    int (*set_context)(void *context);
    int (*record_context)(void *context, cudaEvent_t event); /* NULL before CUDA 12.5 */
} driver;

/* The driver is not linked, so that the library loads where there is none. */
static void find_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return;
    *(void **)&driver.get_context = dlsym(library, "cuCtxGetCurrent");
    *(void **)&driver.set_context = dlsym(library, "cuCtxSetCurrent");
    *(void **)&driver.record_context = dlsym(library, "cuCtxRecordEvent");
}

static void *current_context(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_driver);
    void *context = NULL;
    return driver.get_context && driver.get_context(&context) == 0 ? context : NULL;
}

cudaError_t ct_cuda_begin_visit(int device, ct_cuda_visit *visit) {
    visit->earlier_context = current_context();
    return cudaSetDevice(device);
}

void ct_cuda_end_visit(const ct_cuda_visit *visit) {
    if (current_context() != visit->earlier_context && driver.set_context)
        driver.set_context(visit->earlier_context);
}

/* The visit that lasts from this thread's first ct_cuda_select to ct_device_leave. */
static _Thread_local ct_cuda_visit stay;
static _Thread_local bool is_staying;

cudaError_t ct_cuda_select(int device) {
    if (is_staying)
        return cudaSetDevice(device);
    is_staying = true;
    return ct_cuda_begin_visit(device, &stay);
}

void ct_device_leave(void) {
    if (is_staying && !ct_cuda_is_inherited())
        ct_cuda_end_visit(&stay);
    is_staying = false;
}

bool ct_cuda_record_all_work(cudaEvent_t event) {
    void *context = current_context();
    return context && driver.record_context && driver.record_context(context, event) == 0;
}

/* ---- Starting ---- */

bool ct_device_likely(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

ctpipe_status ct_device_count(int *count, ctpipe_error *error) {
    int version = 0;
    *count = 0;
    if (!ct_cuda_is_inherited() && cudaDriverGetVersion(&version) == cudaSuccess && version == 0)
        return ct_fail(error, CTPIPE_ERROR_DEVICE, "no NVIDIA driver is installed");
    CT_TRY(ct_cuda_claim(error));
    return ct_cuda_checked(cudaGetDeviceCount(count), "find a GPU", error);
}

/* Without this, the lack would show only at each case's first launch. */
static ctpipe_status check_code(int device, int major, int minor, ctpipe_error *error) {
    struct cudaFuncAttributes attributes;
    cudaError_t result = cudaFuncGetAttributes(&attributes, ct_cuda_probe_kernel());
    ctpipe_status status = ct_cuda_checked(result, "load its kernels", error);
    if (result != cudaErrorNoKernelImageForDevice && result != cudaErrorInvalidDeviceFunction &&
        result != cudaErrorUnsupportedPtxVersion && result != cudaErrorJitCompilerNotFound &&
        result != cudaErrorJitCompilationDisabled)
        return status;
    return ct_fail(error, CTPIPE_ERROR_DEVICE,
                   "this build has no code that GPU %d can run (%s): build it with "
                   "-DCMAKE_CUDA_ARCHITECTURES=%d%d, or use the device cpu",
                   device, cudaGetErrorString(result), major, minor);
}

ctpipe_status ct_device_start(int device, size_t *free_bytes, ctpipe_error *error) {
    int major, minor;
    size_t total;
    CT_TRY(ct_cuda_claim(error));
    CT_TRY(ct_cuda_checked(ct_cuda_select(device), "start the GPU", error));
    CT_TRY(
        ct_cuda_checked(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
                        "query the GPU", error));
    CT_TRY(
        ct_cuda_checked(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device),
                        "query the GPU", error));
    if (major * 10 + minor < 75)
        return ct_fail(error, CTPIPE_ERROR_DEVICE,
                       "GPU %d has compute capability %d.%d, and 7.5 is the least", device, major,
                       minor);
    CT_TRY(check_code(device, major, minor, error));
    return ct_cuda_checked(cudaMemGetInfo(free_bytes, &total), "start the GPU", error);
}
