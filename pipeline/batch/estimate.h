/* The measured costs behind --device auto and the defaults of a batch. */
#ifndef CT_PIPELINE_BATCH_ESTIMATE_H
#define CT_PIPELINE_BATCH_ESTIMATE_H

#include "core/base/memory.h"

/* The cases that have to be done. Times are those of ct_case_cost, for the mean case. */
typedef struct ct_workload {
    double cases;
    double read_seconds, device_read_seconds, sparable_seconds, core_seconds;
    int cores, jobs; /* jobs: the most cases in flight, or 0 for no limit */
} ct_workload;

/* Wall-clock seconds, start-up and tear-down included. */
double ct_estimate_cpu(const ct_workload *work);
double ct_estimate_cuda(const ct_workload *work);
bool ct_cuda_pays(const ct_workload *work);

int ct_default_jobs(int cores, bool uses_devices);
/* How many files that a device could inflate are left to the cores while it starts. */
int ct_early_readers(int cores);
/* The most cases on one device at a time. */
int ct_stream_limit(int cores);
/* Host memory that no case's plan counts: code, stacks, and the driver with its pinned rings. */
size_t ct_host_overhead(int jobs, bool uses_devices);
/* What cases may plan with, of a device's free memory. */
size_t ct_device_budget(size_t free_bytes);

#endif
