/* Where work runs: the threads, vector width, device and memory that a kernel may use. */
#ifndef CT_CORE_EXEC_EXEC_H
#define CT_CORE_EXEC_EXEC_H

#include "core/exec/device.h"
#include "core/exec/simd.h"

/* Serves one thread; the tasks of ct_parallel may only read it. */
typedef struct ct_exec {
    ct_pool *pool;
    ct_simd simd;
    ct_stream *stream;           /* NULL on the CPU */
    ct_allocator *host, *device; /* `device` is NULL on the CPU */
    unsigned block[3];           /* all 0: 8x8x4. The kernel benchmark tries other shapes. */
    ct_cancel cancel;
    ctpipe_error *error; /* where everything that takes an exec reports */
    struct ct_scratch_entry *scratch;
} ct_exec;

/* Wraps a call to a CUDA launcher, which a build without CUDA neither has nor reaches:
 *     if (exec->stream) return CT_CUDA(ct_thing_cuda(exec, ...)); */
#if CT_HAVE_CUDA
#define CT_CUDA(call) (call)
#else
#define CT_CUDA(call) ((void)sizeof(call), CTPIPE_ERROR_DEVICE)
#endif

/* The status to return after something gave NULL. */
static inline ctpipe_status ct_failure(const ctpipe_error *error) {
    return error->status != CTPIPE_OK ? error->status : CTPIPE_ERROR_MEMORY;
}

/* The memory that kernels work on. */
static inline ct_allocator *ct_exec_allocator(const ct_exec *exec) {
    return exec->stream ? exec->device : exec->host;
}

/* The same threads and memory without the device. Release its scratch before it goes. */
static inline ct_exec ct_exec_on_host(const ct_exec *exec) {
    ct_exec host = *exec;
    host.stream = NULL;
    host.device = NULL;
    host.scratch = NULL;
    return host;
}

/* Scratch is not cleared and lives until it is released, which the engine does after each stage.
 * ct_scratch gives device memory on a device. */
void *ct_scratch(ct_exec *exec, size_t bytes);
void *ct_host_scratch(ct_exec *exec, size_t bytes);
/* `host` itself on the CPU, a scratch copy on a device. */
const void *ct_table(ct_exec *exec, const void *host, size_t bytes);
/* Frees what was taken since `mark`, an earlier value of exec->scratch; NULL frees all. */
void ct_scratch_release(ct_exec *exec, const struct ct_scratch_entry *mark);

/* These work on the memory where the kernels run; ct_fetch brings it to the host and waits. */
ctpipe_status ct_fetch(ct_exec *exec, void *host, const void *from, size_t bytes);
ctpipe_status ct_copy(ct_exec *exec, void *to, const void *from, size_t bytes);
ctpipe_status ct_fill(ct_exec *exec, void *to, int byte, size_t bytes);

/* How many threads a task may see, for sizing per-thread scratch. */
int ct_threads(const ct_exec *exec);
/* See ct_pool_run. Fails only on a cancel. */
ctpipe_status ct_parallel(ct_exec *exec, int64_t count, int64_t grain, ct_range_function *function,
                          void *context);
bool ct_cancelled(const ct_exec *exec);
/* CTPIPE_ERROR_CANCELLED after a cancel, for long serial loops. */
ctpipe_status ct_poll(ct_exec *exec);

#endif
