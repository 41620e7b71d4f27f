#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/mask/shadow.h"
}

/* A thread takes four lines where they lie side by side, so that it has more loads in flight. */
template <int Lines> static ctpipe_status shade(ct_exec *exec, ct_shadow job, int64_t lines) {
    return ct_launch_flat(exec, lines / Lines, [=] __device__(int64_t index) {
        ct_shade_lines(&job, index * Lines, Lines);
    });
}

ctpipe_status ct_cast_shadow_cuda(ct_exec *exec, const ct_shadow *job, int64_t lines) {
    return job->stride % 4 == 0 ? shade<4>(exec, *job, lines) : shade<1>(exec, *job, lines);
}
