#include "kernels/cuda/voxelwise.cuh"

extern "C" {
#include "kernels/mask/masks_voxel.h"
}

namespace {

template <ctpipe_type Type> const ct_voxel<Type> *voxels_of(const ctpipe_volume *volume) {
    return static_cast<const ct_voxel<Type> *>(volume->voxels);
}

template <ctpipe_type Type> struct in_range {
    ct_key_range range;

    __device__ uint8_t operator()(ct_voxel<Type> voxel, uint8_t within = 1) const {
        return ct_in_key_range(range, ct_load_key(&voxel, Type, 0)) & within;
    }
};

template <ctpipe_type Type>
ctpipe_status threshold(ct_exec *exec, const ctpipe_volume *in, ct_key_range range,
                        const uint8_t *within, uint8_t *out) {
    int64_t count = ct_voxel_count(&in->grid);
    if (within)
        return ct_launch_zip(exec, voxels_of<Type>(in), within, out, count, in_range<Type>{range});
    return ct_launch_map(exec, voxels_of<Type>(in), out, count, in_range<Type>{range});
}

template <ctpipe_type In, ctpipe_type Out>
ctpipe_status apply_mask(ct_exec *exec, const ctpipe_volume *in, const uint8_t *mask, int32_t fill,
                         void *out) {
    ct_voxel<Out> outside;
    ct_store_key(&outside, Out, 0, fill);
    return ct_launch_zip(exec, voxels_of<In>(in), mask, static_cast<ct_voxel<Out> *>(out),
                         ct_voxel_count(&in->grid),
                         [=] __device__(ct_voxel<In> voxel, uint8_t inside) {
                             return inside ? (ct_voxel<Out>)voxel : outside;
                         });
}

template <ctpipe_type In, ctpipe_type Out>
ctpipe_status look_up_labels(ct_exec *exec, const ctpipe_volume *in, const ct_relabelling *rule,
                             void *out) {
    const int32_t *table = rule->table;
    int32_t first = rule->first;
    return ct_launch_map(exec, voxels_of<In>(in), static_cast<ct_voxel<Out> *>(out),
                         ct_voxel_count(&in->grid), [=] __device__(ct_voxel<In> label) {
                             return (ct_voxel<Out>)__ldg(table + (label - first));
                         });
}

/* For the rare rest: a new type other than uint8, labels too far apart for a table, or a mask. */
ctpipe_status relabel_any(ct_exec *exec, ctpipe_volume in, ct_relabelling rule, ctpipe_volume out) {
    return ct_launch_flat(exec, ct_voxel_count(&in.grid), [=] __device__(int64_t index) {
        int32_t old = ct_load_key(in.voxels, in.type, index);
        bool is_spared = rule.map.spared && rule.map.spared[index];
        ct_store_key(out.voxels, out.type, index, is_spared ? old : ct_new_label(&rule, old));
    });
}

template <ctpipe_type Type>
ctpipe_status relabel(ct_exec *exec, const ctpipe_volume *in, const ct_relabelling *rule,
                      const ctpipe_volume *out) {
    if constexpr (Type != CTPIPE_FLOAT32) {
        bool is_lookup = rule->table && !rule->map.spared;
        if (is_lookup && out->type == Type)
            return look_up_labels<Type, Type>(exec, in, rule, out->voxels);
        if (is_lookup && out->type == CTPIPE_UINT8)
            return look_up_labels<Type, CTPIPE_UINT8>(exec, in, rule, out->voxels);
    }
    return relabel_any(exec, *in, *rule, *out);
}

} // namespace

ctpipe_status ct_threshold_cuda(ct_exec *exec, const ctpipe_volume *in, ct_key_range range,
                                const uint8_t *within, uint8_t *out) {
    ctpipe_status status = CTPIPE_OK;
    CT_BY_TYPE(in->type, type, status = threshold<type>(exec, in, range, within, out));
    return status;
}

ctpipe_status ct_combine_masks_cuda(ct_exec *exec, ct_mask_logic logic, const uint8_t *a,
                                    const uint8_t *b, int64_t count, uint8_t *out) {
    return ct_launch_zip(exec, a, b, out, count, [=] __device__(uint8_t left, uint8_t right) {
        return ct_combined_voxel(logic, left, right);
    });
}

ctpipe_status ct_apply_mask_cuda(ct_exec *exec, const ctpipe_volume *in, const uint8_t *mask,
                                 int32_t fill, const ctpipe_volume *out) {
    ctpipe_status (*apply)(ct_exec *, const ctpipe_volume *, const uint8_t *, int32_t, void *);
    CT_BY_TYPE(in->type, type,
               apply =
                   out->type == type ? apply_mask<type, type> : apply_mask<type, CTPIPE_FLOAT32>);
    return apply(exec, in, mask, fill, out->voxels);
}

ctpipe_status ct_relabel_cuda(ct_exec *exec, const ctpipe_volume *in, const ct_relabelling *rule,
                              const ctpipe_volume *out) {
    ctpipe_status status = CTPIPE_OK;
    CT_BY_TYPE(in->type, type, status = relabel<type>(exec, in, rule, out));
    return status;
}
