#include "kernels/scores/array.h"

#include <stdatomic.h>

size_t ct_element_size(ct_element type) {
    switch (type) {
    case CT_ELEMENT_INT8: return 1;
    case CT_ELEMENT_FLOAT16:
    case CT_ELEMENT_BFLOAT16: return 2;
    case CT_ELEMENT_UINT32: return 4;
    case CT_ELEMENT_FLOAT64:
    case CT_ELEMENT_INT64:
    case CT_ELEMENT_UINT64: return 8;
    default: return ct_type_size((ctpipe_type)type);
    }
}

ct_array ct_array_packed(const void *values, ct_element type, int64_t classes,
                         const int64_t size[3]) {
    return (ct_array){.values = values,
                      .type = type,
                      .classes = classes,
                      .size = {size[0], size[1], size[2]},
                      .class_stride = size[0] * size[1] * size[2],
                      .strides = {1, size[0], size[0] * size[1]}};
}

bool ct_array_is_packed(const ct_array *array) {
    int64_t stride = 1;
    for (int axis = 0; axis < 3; stride *= array->size[axis++])
        if (array->size[axis] > 1 && array->strides[axis] != stride)
            return false;
    return true;
}

typedef struct copy_work {
    ct_array_copy_job job;
    atomic_int has_fraction, has_excess;
} copy_work;

static void copy_rows(void *context, int64_t begin, int64_t end, int thread) {
    copy_work *work = context;
    const ct_array_copy_job job = work->job;
    ct_oddities found = {0};
    for (int64_t row = begin; row < end; row++) {
        int64_t y = row % job.array.size[1], z = row / job.array.size[1];
        for (int64_t x = 0; x < job.array.size[0]; x++)
            ct_array_copy_voxel(&job, x, y, z, &found);
    }
    atomic_fetch_or(&work->has_fraction, found.has_fraction);
    atomic_fetch_or(&work->has_excess, found.has_excess);
}

ctpipe_status ct_array_copy(ct_exec *exec, const ct_array *array, const ctpipe_volume *out,
                            ct_oddities *found) {
    copy_work work = {.job = {*array, *out, ct_type_min(out->type), ct_type_max(out->type)}};
    if (exec->stream) {
        ct_oddities *on_device = ct_scratch(exec, sizeof *on_device);
        if (!on_device)
            return ct_failure(exec->error);
        CT_TRY(ct_fill(exec, on_device, 0, sizeof *on_device));
        CT_TRY(CT_CUDA(ct_array_copy_cuda(exec, &work.job, on_device)));
        return ct_fetch(exec, found, on_device, sizeof *found);
    }
    const int64_t *size = array->size;
    CT_TRY(
        ct_parallel(exec, size[1] * size[2], ct_divide_up(CT_MIB / 4, size[0]), copy_rows, &work));
    *found = (ct_oddities){work.has_fraction, work.has_excess};
    return CTPIPE_OK;
}
