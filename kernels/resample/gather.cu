#include "kernels/cuda/columns.cuh"

extern "C" {
#include "kernels/resample/gather.h"
}

template <class Voxel>
static ctpipe_status gather(ct_exec *exec, const ctpipe_volume *in, ct_picks picks,
                            const void *fill_bytes, const ctpipe_volume *out) {
    const Voxel *voxels = static_cast<const Voxel *>(in->voxels);
    int64_t nx = in->grid.size[0], area = nx * in->grid.size[1];
    Voxel fill;
    memcpy(&fill, fill_bytes, sizeof fill);
    return ct_launch_columns<8, Voxel>(exec, out, [=] __device__(int x, int y, int z) {
        int i = picks.axis[0][x], j = picks.axis[1][y], k = picks.axis[2][z];
        Voxel value = voxels[max(k, 0) * area + (max(j, 0) * nx + max(i, 0))];
        return (i | j | k) < 0 ? fill : value;
    });
}

ctpipe_status ct_gather_cuda(ct_exec *exec, const ctpipe_volume *in, ct_picks picks,
                             const void *fill, const ctpipe_volume *out) {
    switch (ct_type_size(out->type)) {
    case 1: return gather<uint8_t>(exec, in, picks, fill, out);
    case 2: return gather<uint16_t>(exec, in, picks, fill, out);
    default: return gather<uint32_t>(exec, in, picks, fill, out);
    }
}

ctpipe_status ct_gather_keys_cuda(ct_exec *exec, const ctpipe_volume *in, const int64_t *indices,
                                  size_t count, int32_t *keys) {
    const void *voxels = in->voxels;
    ctpipe_type type = in->type;
    return ct_launch_flat(exec, count, [=] __device__(int64_t i) {
        keys[i] = ct_load_key(voxels, type, indices[i]);
    });
}
