#include "kernels/cuda/launch.cuh"

extern "C" {
#include "kernels/render/project.h"
}

namespace {

/* A volume as lines along one axis, numbered in the memory order of the other two. */
struct lines {
    const void *voxels;
    int64_t step, count;
    int length;

    lines(const ctpipe_volume *volume, int axis) {
        const int64_t *size = volume->grid.size;
        voxels = volume->voxels;
        step = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
        count = size[0] * size[1] * size[2] / size[axis];
        length = (int)size[axis];
    }

    __device__ int64_t start(int64_t line) const {
        return line / step * step * length + line % step;
    }

    template <ctpipe_type type> __device__ int2 range(int64_t line) const {
        int2 found = {INT32_MAX, INT32_MIN};
        int64_t first = start(line);
#pragma unroll 16
        for (int k = 0; k < length; k++) {
            int32_t key = ct_load_key(voxels, type, first + k * step);
            found = {min(found.x, key), max(found.y, key)};
        }
        return found;
    }

    template <ctpipe_type type> __device__ float mean(int64_t line) const {
        double sum = 0;
        int64_t first = start(line);
#pragma unroll 16
        for (int k = 0; k < length; k++)
            sum += ct_load_double(voxels, type, first + k * step);
        return (float)(sum / length);
    }
};

template <ctpipe_type type>
ctpipe_status project(ct_exec *exec, lines in, ct_projection method, void *out) {
    return ct_launch_flat(exec, in.count, [=] __device__(int64_t line) {
        if (method == CT_PROJECT_MEAN) {
            static_cast<float *>(out)[line] = in.mean<type>(line);
            return;
        }
        int2 range = in.range<type>(line);
        ct_store_key(out, type, line, method == CT_PROJECT_MIN ? range.x : range.y);
    });
}

/* Lines run along y or z, so that neighbouring threads read neighbouring voxels. */
template <ctpipe_type type>
ctpipe_status widen(ct_exec *exec, const ctpipe_volume *volume, int axis, ct_slice_ranges ranges) {
    lines in(volume, axis == 2 ? 1 : 2);
    int64_t nx = volume->grid.size[0];
    return ct_launch_flat(exec, in.count, [=] __device__(int64_t line) {
        int2 range = in.range<type>(line);
        int64_t slice = axis == 0 ? line % nx : line / nx;
        atomicMin(&ranges.low[slice], range.x);
        atomicMax(&ranges.high[slice], range.y);
    });
}

} // namespace

ctpipe_status ct_project_cuda(ct_exec *exec, const ctpipe_volume *in, int axis,
                              ct_projection method, const ctpipe_volume *out) {
    ctpipe_status status;
    CT_BY_TYPE(in->type, type, status = project<type>(exec, lines(in, axis), method, out->voxels));
    return status;
}

ctpipe_status ct_find_slice_ranges_cuda(ct_exec *exec, const ctpipe_volume *in, int axis,
                                        ct_slice_ranges ranges) {
    ctpipe_status status;
    CT_BY_TYPE(in->type, type, status = widen<type>(exec, in, axis, ranges));
    return status;
}
