/* GPUs that are only host memory. A test that links them gets the library's real core/exec/cuda on
 * top of a stand-in for the CUDA runtime, and stand-ins for the few kernels that every case needs.
 * All above that is the library's own code. */
#ifndef CT_TESTS_MOCK_GPUS_MOCK_GPUS_H
#define CT_TESTS_MOCK_GPUS_MOCK_GPUS_H

#include "tests/mock_gpus/cuda_runtime_api.h"
#include "tests/support/support.h"

#include <stdatomic.h>

#define MOCK_PLENTY (4096 * CT_MIB)

enum { MOCK_MOST_GPUS = 3, MOCK_NO_DEVICE = -1 };

typedef enum mock_fault {
    MOCK_PASSING_ERROR,
    MOCK_OUT_OF_MEMORY,
    MOCK_STICKY_ERROR, /* every later call on that GPU fails too */
    MOCK_FAULT_KINDS
} mock_fault;

/* Work is done as it is queued. To follow its order, a test names pieces of it by bits, and each
 * stream and event has the bits of the work that it comes after. */
struct mock_queue {
    int device;
    atomic_uint follows;
};

struct mock_pool {
    int device;
    _Atomic uint64_t release_threshold;
};

typedef struct mock_gpu {
    size_t free_bytes;
    bool cannot_start, lacks_code, lacks_pools;
    struct mock_pool shared_pool;

    atomic_bool is_started, is_poisoned;
    atomic_size_t in_use, most_in_use;
    atomic_int cases, pools;
    atomic_uint queued, finished; /* work; the second is what the host has waited for */
    atomic_uint last_free_follows;
} mock_gpu;

extern struct mock {
    int count; /* 0: there is no driver */
    mock_gpu gpus[MOCK_MOST_GPUS];
    bool has_old_driver, was_started_by_parent;
    void (*before_start)(void);

    /* Starting, making a stream, allocating and launching are counted, and one of them may fail. */
    int failing_call;
    mock_fault fault;
    bool only_pictures_count;
    atomic_int counted_calls;

    /* For the stage `add_one`: the scratch that it takes, what it claims to cost a core, and how
     * long it keeps a GPU. */
    size_t stage_bytes_per_voxel;
    double stage_core_seconds;
    unsigned stage_microseconds;
    void (*on_inflate)(void);

    atomic_int calls, streams_made, inflated;
    atomic_int live_objects; /* streams, events, pools and buffers */
    atomic_int misuses;      /* calls on a stream or a buffer while another device was current */
} mock;

void mock_install(int count, size_t free_bytes);
/* Nothing was misused, and nothing is left. */
void mock_assert_clean(void);
/* This thread's, or MOCK_NO_DEVICE. */
int mock_current_device(void);
void mock_queue_work(cudaStream_t stream, unsigned bit);

/* A context that knows the stage `add_one`, which adds 1 to an int16 image on either back end. */
ctpipe_context *mock_context(const char *device);

/* For kernels.c: a launch, whose failure cudaGetLastError reports. */
void mock_launch(cudaStream_t stream, bool is_picture);

#endif
