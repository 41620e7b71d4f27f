/* The life of an array, and its moves between host and device. */
#include "pipeline/api/arrays/array.h"

#include "pipeline/api/arrays/tensor.h"

#include <stdatomic.h>

typedef struct array_handle {
    ctpipe_array array;
    atomic_size_t references;
    atomic_bool is_exported;
    ct_held_volume held;     /* the library's own voxels, or else */
    DLManagedTensor *tensor; /* a caller's */
} array_handle;

/* ---- Calls ---- */

ctpipe_status ct_array_call_begin(ct_array_call *call, ctpipe_context *context, int device,
                                  ctpipe_error *error) {
    *call = (ct_array_call){context, {.error = error}, .warnings = {.arena = &call->arena}};
    if (device < CTPIPE_HOST)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "there is no device %d", device);
    CT_TRY(ct_context_exec(context, &call->exec, error));
    return device == CTPIPE_HOST ? CTPIPE_OK : ct_context_use_device(context, device, &call->exec);
}

ctpipe_status ct_array_call_end(ct_array_call *call, ctpipe_status status, ctpipe_array **made) {
    ct_scratch_release(&call->exec, NULL);
    if (call->exec.stream && status == CTPIPE_OK)
        status = ct_stream_wait(call->exec.stream, call->exec.error);
    else if (call->exec.stream)
        (void)ct_stream_wait(call->exec.stream, &(ctpipe_error){0});
    if (status != CTPIPE_OK && made) {
        ctpipe_array_free(*made);
        *made = NULL;
    }
    ct_device_leave();
    ct_context_emit_warnings(call->context, NULL, &call->warnings);
    ct_arena_free(&call->arena);
    return status;
}

ctpipe_status ctpipe_context_stream(ctpipe_context *context, int device, void **stream,
                                    ctpipe_error *error) {
    *stream = NULL;
    if (device < 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "only a CUDA device has a stream");
    ct_exec exec = {.error = error};
    ctpipe_status status = ct_context_use_device(context, device, &exec);
    ct_device_leave();
    if (status == CTPIPE_OK)
        *stream = ct_stream_handle(exec.stream);
    return status;
}

/* ---- References ---- */

static array_handle *new_handle(const ctpipe_array *facts, ctpipe_array **array,
                                ctpipe_error *error) {
    array_handle *handle = ct_alloc(1, sizeof *handle, error);
    if (handle) {
        handle->array = *facts;
        atomic_init(&handle->references, 1);
    }
    *array = (ctpipe_array *)handle;
    return handle;
}

ctpipe_status ct_array_adopt(ct_held_volume *held, int64_t frames, ctpipe_array **array,
                             ctpipe_error *error) {
    int device = held->stream ? ct_stream_device(held->stream) : CTPIPE_HOST;
    array_handle *handle =
        new_handle(&(ctpipe_array){held->view.stored, frames, device, false}, array, error);
    if (handle)
        ct_held_replace(&handle->held, held);
    ct_held_release(held);
    return handle ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_array_borrow(const ctpipe_array *facts, DLManagedTensor *tensor,
                              ctpipe_array **array, ctpipe_error *error) {
    array_handle *handle = new_handle(facts, array, error);
    if (!handle)
        return CTPIPE_ERROR_MEMORY;
    handle->tensor = tensor;
    return CTPIPE_OK;
}

ctpipe_array *ctpipe_array_retain(const ctpipe_array *array) {
    array_handle *handle = (array_handle *)array;
    atomic_fetch_add(&handle->references, 1);
    return &handle->array;
}

void ctpipe_array_free(ctpipe_array *array) {
    array_handle *handle = (array_handle *)array;
    if (!handle || atomic_fetch_sub(&handle->references, 1) > 1)
        return;
    /* The stream that an export was made for says little: the consumer may have used others, and
     * may have destroyed that one. */
    if (handle->held.stream && handle->is_exported)
        ct_stream_follow_device(handle->held.stream);
    ct_held_release(&handle->held);
    ct_tensor_delete(handle->tensor);
    ct_free(handle);
}

void ct_array_mark_exported(const ctpipe_array *array) {
    ((array_handle *)array)->is_exported = true;
}

ctpipe_status ct_array_await(ct_exec *exec, const ctpipe_array *array) {
    if (array->device == CTPIPE_HOST)
        return CTPIPE_OK;
    if (!exec->stream || ct_stream_device(exec->stream) != array->device)
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE,
                       "the array is on cuda:%d, where this work is not done: copy it to the host "
                       "first",
                       array->device);
    if (((const array_handle *)array)->is_exported)
        ct_stream_follow_device(exec->stream);
    return CTPIPE_OK;
}

/* ---- Copies ---- */

ctpipe_status ct_held_new_frames(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                                 int64_t frames, ct_held_volume *held) {
    ctpipe_grid stacked = *grid;
    stacked.size[2] *= frames;
    CT_TRY(ct_held_new(exec, &stacked, type, held));
    held->view.stored.grid = *grid;
    return CTPIPE_OK;
}

static ctpipe_status copy_array(ct_exec *exec, const ctpipe_array *array, int device,
                                ctpipe_array **copy) {
    const ctpipe_volume *from = &array->volume;
    ct_exec destination = device == CTPIPE_HOST ? ct_exec_on_host(exec) : *exec;
    ct_held_volume held;
    CT_TRY(ct_array_await(exec, array));
    CT_TRY(ct_held_new_frames(&destination, &from->grid, from->type, array->frames, &held));
    CT_TRY(ct_array_adopt(&held, array->frames, copy, exec->error));
    void *to = (*copy)->volume.voxels;
    size_t bytes = ct_volume_bytes(&from->grid, from->type) * (size_t)array->frames;
    if (device == array->device)
        return ct_copy(exec, to, from->voxels, bytes);
    if (device == CTPIPE_HOST)
        return ct_fetch(exec, to, from->voxels, bytes);
    return ct_stream_upload(exec->stream, to, from->voxels, bytes, exec->error);
}

ctpipe_status ctpipe_array_copy(ctpipe_context *context, const ctpipe_array *array, int device,
                                ctpipe_array **copy, ctpipe_error *error) {
    *copy = NULL;
    ct_array_call call;
    ctpipe_status status =
        ct_array_call_begin(&call, context, device == CTPIPE_HOST ? array->device : device, error);
    if (status == CTPIPE_OK)
        status = copy_array(&call.exec, array, device, copy);
    return ct_array_call_end(&call, status, copy);
}
