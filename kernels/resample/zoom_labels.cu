#include "kernels/cuda/columns.cuh"

extern "C" {
#include "kernels/resample/zoom.h"
}

template <ctpipe_type type, class Voxel>
static ctpipe_status vote(ct_exec *exec, const ctpipe_volume *in, ct_brackets brackets,
                          ct_ballot ballot, const ctpipe_volume *out) {
    const void *voxels = in->voxels;
    int64_t nx = in->grid.size[0], ny = in->grid.size[1];
    return ct_launch_columns<2, Voxel>(exec, out, [=] __device__(int x, int y, int z) {
        const int64_t size[3] = {nx, ny};
        return (Voxel)ct_vote(voxels, type, size, brackets.axis[0][x], brackets.axis[1][y],
                              brackets.axis[2][z], ballot);
    });
}

ctpipe_status ct_zoom_labels_cuda(ct_exec *exec, const ctpipe_volume *in, ct_brackets brackets,
                                  ct_ballot ballot, const ctpipe_volume *out) {
    switch (in->type) {
    case CTPIPE_UINT8: return vote<CTPIPE_UINT8, uint8_t>(exec, in, brackets, ballot, out);
    case CTPIPE_INT16: return vote<CTPIPE_INT16, int16_t>(exec, in, brackets, ballot, out);
    case CTPIPE_UINT16: return vote<CTPIPE_UINT16, uint16_t>(exec, in, brackets, ballot, out);
    default: return vote<CTPIPE_INT32, int32_t>(exec, in, brackets, ballot, out);
    }
}
