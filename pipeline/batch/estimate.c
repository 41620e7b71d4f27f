#include "pipeline/batch/estimate.h"

#include <math.h>

/* Fitted, like the stages' own estimates, to bench/auto.sh on an H100 or H200 with 16 cores. */
#define CUDA_RUN_SECONDS 0.27     /* starting and ending CUDA */
#define CUDA_CASE_SECONDS 0.001   /* launches and waits, however small the case */
#define CUDA_SPEEDUP 200.0        /* a device against one core */
#define CUDA_INFLATE_SPEEDUP 40.0 /* the same for inflating */
#define CUDA_HOST_SHARE 0.1       /* copying to and from the device, for each second of reading */

#define PROGRAM_BYTES (16 * CT_MIB)
#define JOB_BYTES (CT_MIB / 2)
#define DRIVER_BYTES (256 * CT_MIB)

static double readers(const ct_workload *work) {
    return work->jobs > 0 ? CT_MIN(work->jobs, work->cores) : work->cores;
}

static double in_flight(const ct_workload *work) {
    return fmax(1, fmin(work->cases, readers(work)));
}

/* Wall-clock seconds for one case, with its share of the cores. */
static double one_read(const ct_workload *work, double side_by_side) {
    return fmax(work->read_seconds - work->sparable_seconds,
                work->read_seconds * side_by_side / work->cores);
}

/* A case is computed by all cores that are free. */
double ct_estimate_cpu(const ct_workload *work) {
    return work->cases *
           (one_read(work, in_flight(work)) / in_flight(work) + work->core_seconds / work->cores);
}

/* The cores inflate the first cases while CUDA starts, and the device what it can of the rest. */
double ct_estimate_cuda(const ct_workload *work) {
    double first = fmin(in_flight(work), ct_early_readers(work->cores));
    double copying = work->read_seconds * CUDA_HOST_SHARE;
    double device = CUDA_CASE_SECONDS + work->core_seconds / CUDA_SPEEDUP;
    double moved = fmax(work->cases - first, 0) * work->device_read_seconds;
    double host_reads = work->cases - (moved > 0 ? moved / work->read_seconds : 0);
    double bound_by_device =
        one_read(work, first) + copying + work->cases * device + moved / CUDA_INFLATE_SPEEDUP;
    double bound_by_cores =
        (host_reads * one_read(work, in_flight(work)) + work->cases * copying) / in_flight(work) +
        device;
    return CUDA_RUN_SECONDS + fmax(bound_by_device, bound_by_cores);
}

bool ct_cuda_pays(const ct_workload *work) {
    return ct_estimate_cuda(work) < ct_estimate_cpu(work);
}

/* More jobs than cores, so that a core is taken over while its job waits for disk or device. */
int ct_default_jobs(int cores, bool uses_devices) {
    return uses_devices ? 2 * cores : cores + 1 + cores / 4;
}

/* With a file on every core, CUDA takes a quarter longer to start. */
int ct_early_readers(int cores) {
    return (cores + 1) / 2;
}

int ct_stream_limit(int cores) {
    return CT_MAX(2, CT_MIN(cores, 16));
}

size_t ct_host_overhead(int jobs, bool uses_devices) {
    return PROGRAM_BYTES + (size_t)jobs * JOB_BYTES + (uses_devices ? DRIVER_BYTES : 0);
}

/* The rest is for kernels' code and the allocator's rounding. */
size_t ct_device_budget(size_t free_bytes) {
    return free_bytes - free_bytes / 10;
}
