#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/scores/cut.h"
}

/* A warp to a row. */
ctpipe_status ct_cut_cuda(ct_exec *exec, const ct_cut_job *given, int64_t rows) {
    ct_cut_job job = *given;
    return ct_launch_flat(exec, rows * 32, [=] __device__(int64_t thread) {
        ct_cut_row(&job, thread / 32, (int)(thread % 32), 32);
    });
}
