#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/scores/array.h"
}

ctpipe_status ct_array_copy_cuda(ct_exec *exec, const ct_array_copy_job *given,
                                 ct_oddities *found) {
    ct_array_copy_job job = *given;
    const int64_t *size = job.array.size;
    return ct_launch(exec, size[0], size[1], size[2],
                     [=] __device__(int64_t x, int64_t y, int64_t z) {
                         ct_oddities here = {};
                         ct_array_copy_voxel(&job, x, y, z, &here);
                         if (here.has_fraction && !found->has_fraction)
                             atomicOr(&found->has_fraction, 1);
                         if (here.has_excess && !found->has_excess)
                             atomicOr(&found->has_excess, 1);
                     });
}
