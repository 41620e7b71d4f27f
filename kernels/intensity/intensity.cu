#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/intensity/intensity.h"
}

template <ct_intensity_op Op, ctpipe_type In>
static ctpipe_status to_floats(ct_exec *exec, ct_intensity with, const ctpipe_tile *tile) {
    return ct_launch_map(
        exec, (const ct_voxel<In> *)tile->in, (float *)tile->out, tile->count,
        [=] __device__(ct_voxel<In> value) { return ct_intensity_float(Op, &with, (float)value); });
}

template <ctpipe_type In, ctpipe_type Out>
static ctpipe_status convert(ct_exec *exec, ct_intensity with, const ctpipe_tile *tile) {
    return ct_launch_map(exec, (const ct_voxel<In> *)tile->in, (ct_voxel<Out> *)tile->out,
                         tile->count, [=] __device__(ct_voxel<In> value) {
                             int32_t key = ct_load_key(&value, In, 0);
                             ct_voxel<Out> result;
                             ct_store_key(&result, Out, 0, ct_intensity_key(&with, key, In, Out));
                             return result;
                         });
}

template <ctpipe_type In>
static ctpipe_status map_from(ct_exec *exec, ct_intensity with, const ctpipe_tile *tile) {
    switch (with.op) {
    case CT_DIVIDE: return to_floats<CT_DIVIDE, In>(exec, with, tile);
    case CT_DIVIDE_NONZERO: return to_floats<CT_DIVIDE_NONZERO, In>(exec, with, tile);
    case CT_RAMP: return to_floats<CT_RAMP, In>(exec, with, tile);
    case CT_RESCALE: return to_floats<CT_RESCALE, In>(exec, with, tile);
    case CT_WINDOW: return to_floats<CT_WINDOW, In>(exec, with, tile);
    default: CT_BY_TYPE(tile->out_type, Out, return convert<In, Out>(exec, with, tile))
    }
}

template <int Channels> static ctpipe_status to_gray(ct_exec *exec, const ctpipe_tile *tile) {
    using pixel = ct_vector<uint8_t, Channels>;
    return ct_launch_map(exec, (const pixel *)tile->in, (uint8_t *)tile->out, tile->count,
                         [] __device__(pixel colour) { return ct_gray(colour.voxels); });
}

ctpipe_status ct_intensity_cuda(ct_exec *exec, const ctpipe_tile *tile) {
    if (tile->in_type == CTPIPE_RGB24)
        return to_gray<3>(exec, tile);
    if (tile->in_type == CTPIPE_RGBA32)
        return to_gray<4>(exec, tile);
    ct_intensity with = static_cast<const ct_intensity_state *>(tile->state)->formula;
    CT_BY_TYPE(tile->in_type, In, return map_from<In>(exec, with, tile))
}

template <class A, class B>
static ctpipe_status combine_floats(ct_exec *exec, ct_combine_op op, const A *a, const B *b,
                                    const ctpipe_volume *out) {
    return ct_launch_zip(
        exec, a, b, (float *)out->voxels, ct_voxel_count(&out->grid),
        [=] __device__(A left, B right) { return ct_combined(op, (float)left, (float)right); });
}

template <class T>
static ctpipe_status combine_with(ct_exec *exec, ct_combine_op op, const T *a,
                                  const ctpipe_volume *b, const ctpipe_volume *out) {
    if (out->type == CTPIPE_FLOAT32)
        CT_BY_TYPE(b->type, B,
                   return combine_floats(exec, op, a, (const ct_voxel<B> *)b->voxels, out))
    return ct_launch_zip(exec, a, (const T *)b->voxels, (T *)out->voxels,
                         ct_voxel_count(&out->grid), [=] __device__(T left, T right) {
                             return (left < right) == (op == CT_LESSER) ? left : right;
                         });
}

ctpipe_status ct_combine_cuda(ct_exec *exec, ct_combine_op op, const ctpipe_volume *a,
                              const ctpipe_volume *b, const ctpipe_volume *out) {
    CT_BY_TYPE(a->type, A, return combine_with(exec, op, (const ct_voxel<A> *)a->voxels, b, out))
}
