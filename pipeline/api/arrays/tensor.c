#include "pipeline/api/arrays/tensor.h"

#include "pipeline/api/arrays/array.h"

#include <inttypes.h>

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_USAGE, __VA_ARGS__)

enum { DLPACK_BOOL = 6 }; /* kDLBool, which older headers lack */

static const struct {
    const char *name;
    uint8_t code, bits;
} elements[] = {
    [CT_ELEMENT_UINT8] = {"uint8", kDLUInt, 8},
    [CT_ELEMENT_INT8] = {"int8", kDLInt, 8},
    [CT_ELEMENT_UINT16] = {"uint16", kDLUInt, 16},
    [CT_ELEMENT_INT16] = {"int16", kDLInt, 16},
    [CT_ELEMENT_UINT32] = {"uint32", kDLUInt, 32},
    [CT_ELEMENT_INT32] = {"int32", kDLInt, 32},
    [CT_ELEMENT_UINT64] = {"uint64", kDLUInt, 64},
    [CT_ELEMENT_INT64] = {"int64", kDLInt, 64},
    [CT_ELEMENT_FLOAT16] = {"float16", kDLFloat, 16},
    [CT_ELEMENT_BFLOAT16] = {"bfloat16", kDLBfloat, 16},
    [CT_ELEMENT_FLOAT32] = {"float32", kDLFloat, 32},
    [CT_ELEMENT_FLOAT64] = {"float64", kDLFloat, 64},
};

const char *ct_element_name(ct_element type) {
    return elements[type].name;
}

static ctpipe_status check_order(ctpipe_order order, ctpipe_error *error) {
    if (order != CTPIPE_ORDER_ZYX && order != CTPIPE_ORDER_XYZ)
        return refuse(error, "the order must be CTPIPE_ORDER_ZYX or CTPIPE_ORDER_XYZ");
    return CTPIPE_OK;
}

/* ---- In ---- */

static ctpipe_status read_type(DLDataType type, ct_tensor *tensor, ctpipe_error *error) {
    int code = type.code == DLPACK_BOOL ? kDLUInt : type.code;
    bool is_colour = type.code == kDLUInt && type.bits == 8 && (type.lanes == 3 || type.lanes == 4);
    tensor->lanes = type.lanes;
    for (size_t i = CT_ELEMENT_UINT8; i < CT_COUNT(elements); i++) {
        tensor->array.type = (ct_element)i;
        if (elements[i].code == code && elements[i].bits == type.bits &&
            (type.lanes == 1 || is_colour))
            return CTPIPE_OK;
    }
    return refuse(error,
                  "the tensor must hold booleans, integers of 8 to 64 bits or floats of 16 to 64, "
                  "not %s (DLPack's type %d, of %d bits and %d lanes)",
                  code == kDLComplex ? "complex numbers" : "these", type.code, type.bits,
                  type.lanes);
}

static ctpipe_status read_device(DLDevice device, ct_tensor *tensor, ctpipe_error *error) {
    bool is_host = device.device_type == kDLCPU || device.device_type == kDLCUDAHost;
    bool is_cuda = device.device_type == kDLCUDA || device.device_type == kDLCUDAManaged;
    if (!is_host && !(is_cuda && device.device_id >= 0))
        return refuse(error,
                      "the tensor must be on the CPU or a CUDA device, not on DLPack's device %d "
                      "of type %d",
                      device.device_id, (int)device.device_type);
    tensor->device = is_host ? CTPIPE_HOST : device.device_id;
    return CTPIPE_OK;
}

static ctpipe_status read_axes(const DLTensor *given, ctpipe_order order, ct_array *array,
                               ctpipe_error *error) {
    const char *axes = order == CTPIPE_ORDER_ZYX ? "z, y, x" : "x, y, z";
    if (given->ndim != 3 && given->ndim != 4)
        return refuse(error, "the tensor must have the axes (%s) or (c, %s), and it has %d", axes,
                      axes, given->ndim);
    int64_t sizes[4] = {1, 1, 1, 1}, strides[4] = {0}, count = 1; /* from the last axis on */
    for (int i = 0; i < given->ndim; i++) {
        int axis = given->ndim - 1 - i;
        sizes[i] = given->shape[axis];
        if (sizes[i] < 1 || sizes[i] > CT_MAX_AXIS || (i == 3 && count > CT_MAX_VOXELS))
            return refuse(error,
                          "the tensor must have 1 to %" PRId64 " values along each axis and at "
                          "most %" PRId64 " in a volume, and its axis %d has %" PRId64,
                          CT_MAX_AXIS, CT_MAX_VOXELS, axis, sizes[i]);
        strides[i] = given->strides ? given->strides[axis] : count;
        count *= sizes[i];
    }
    for (int axis = 0; axis < 3; axis++) {
        int from = order == CTPIPE_ORDER_ZYX ? axis : 2 - axis;
        array->size[axis] = sizes[from];
        array->strides[axis] = strides[from];
    }
    array->classes = sizes[3];
    array->class_stride = strides[3];
    return CTPIPE_OK;
}

ctpipe_status ct_tensor_read(const DLManagedTensor *given, ctpipe_order order, ct_tensor *tensor,
                             ctpipe_error *error) {
    const DLTensor *plain = &given->dl_tensor;
    *tensor = (ct_tensor){.device = CTPIPE_HOST};
    CT_TRY(check_order(order, error));
    CT_TRY(read_type(plain->dtype, tensor, error));
    CT_TRY(read_device(plain->device, tensor, error));
    CT_TRY(read_axes(plain, order, &tensor->array, error));
    if (!plain->data)
        return refuse(error, "the tensor has no memory behind it");
    tensor->array.values = (const char *)plain->data + plain->byte_offset;
    if ((uintptr_t)tensor->array.values % ct_element_size(tensor->array.type) != 0)
        return refuse(error, "the tensor's memory must be aligned to the size of its values");
    return CTPIPE_OK;
}

void ct_tensor_delete(DLManagedTensor *tensor) {
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
}

/* ---- Out ---- */

typedef struct exported {
    DLManagedTensor tensor;
    int64_t shape[5], strides[5];
} exported;

static void delete_exported(DLManagedTensor *tensor) {
    ctpipe_array_free(tensor->manager_ctx);
    ct_free(tensor);
}

static void add_axis(exported *out, int64_t size, int64_t stride) {
    int axis = out->tensor.dl_tensor.ndim++;
    out->shape[axis] = size;
    out->strides[axis] = stride;
}

ctpipe_status ctpipe_array_export(const ctpipe_array *array, ctpipe_order order,
                                  DLManagedTensor **tensor, ctpipe_error *error) {
    *tensor = NULL;
    CT_TRY(check_order(order, error));
    exported *out = ct_alloc(1, sizeof *out, error);
    if (!out)
        return CTPIPE_ERROR_MEMORY;
    const ctpipe_volume *volume = &array->volume;
    int64_t lanes = ct_type_is_colour(volume->type) ? (int64_t)ct_type_size(volume->type) : 1;
    ct_array packed = ct_array_packed(NULL, lanes > 1 ? CT_ELEMENT_UINT8 : (ct_element)volume->type,
                                      1, volume->grid.size);
    out->tensor = (DLManagedTensor){
        .dl_tensor = {.data = volume->voxels,
                      .device = {array->device == CTPIPE_HOST ? kDLCPU : kDLCUDA,
                                 CT_MAX(array->device, 0)},
                      .dtype = {elements[packed.type].code, elements[packed.type].bits, 1},
                      .shape = out->shape,
                      .strides = out->strides},
        .manager_ctx = ctpipe_array_retain(array),
        .deleter = delete_exported};
    if (array->frames > 1)
        add_axis(out, array->frames, packed.class_stride * lanes);
    for (int i = 0; i < 3; i++) {
        int axis = order == CTPIPE_ORDER_XYZ ? i : 2 - i;
        add_axis(out, packed.size[axis], packed.strides[axis] * lanes);
    }
    if (lanes > 1)
        add_axis(out, lanes, 1);
    ct_array_mark_exported(array);
    *tensor = &out->tensor;
    return CTPIPE_OK;
}
