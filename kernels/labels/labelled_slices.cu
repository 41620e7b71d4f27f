#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/labels/labelled_slices.h"
}

ctpipe_status ct_labelled_slices_cuda(ct_exec *exec, const ctpipe_volume *labels, int axis,
                                      uint8_t *flags) {
    constexpr int64_t piece_voxels = 16;
    const void *voxels = labels->voxels;
    ctpipe_type type = labels->type;
    int64_t nx = labels->grid.size[0], ny = labels->grid.size[1], nz = labels->grid.size[2];
    auto work = [=] __device__(int64_t piece, int64_t y, int64_t z) {
        int64_t end = CT_MIN((piece + 1) * piece_voxels, nx);
        for (int64_t x = piece * piece_voxels; x < end; x++) {
            uint8_t *flag = &flags[axis == 0 ? x : axis == 1 ? y : z];
            if (ct_load_key(voxels, type, (z * ny + y) * nx + x) != 0 && !*flag)
                *flag = 1;
        }
    };
    return ct_launch(exec, ct_divide_up(nx, piece_voxels), ny, nz, work);
}
