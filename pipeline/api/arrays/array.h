/* What stands behind a ctpipe_array, and what the public functions on arrays share. */
#ifndef CT_PIPELINE_API_ARRAYS_ARRAY_H
#define CT_PIPELINE_API_ARRAYS_ARRAY_H

#include "pipeline/api/context.h"
#include "pipeline/engine/held.h"

#include <ctpipe/arrays.h>

/* One public call, on the host or on a device. It may not move. */
typedef struct ct_array_call {
    ctpipe_context *context;
    ct_exec exec;
    ct_arena arena;
    ct_warnings warnings;
} ct_array_call;

/* Needs ct_array_call_end even after a failure. */
ctpipe_status ct_array_call_begin(ct_array_call *call, ctpipe_context *context, int device,
                                  ctpipe_error *error);
/* Waits for the device, also after a failure, since the caller may free its tensors next. Sends the
 * warnings and returns the call's outcome. Unless that is a success, frees `*made` and clears it;
 * `made` may be NULL. */
ctpipe_status ct_array_call_end(ct_array_call *call, ctpipe_status status, ctpipe_array **made);

/* Takes over `held`, which has no pending maps and is left empty, after a failure too. */
ctpipe_status ct_array_adopt(ct_held_volume *held, int64_t frames, ctpipe_array **array,
                             ctpipe_error *error);
/* An array over the voxels of `tensor`, which it takes over if it succeeds. */
ctpipe_status ct_array_borrow(const ctpipe_array *facts, struct DLManagedTensor *tensor,
                              ctpipe_array **array, ctpipe_error *error);
/* From now on other code may have work queued on the voxels. */
void ct_array_mark_exported(const ctpipe_array *array);
/* Comes before `exec` reads the array. Refuses one that is on another device. */
ctpipe_status ct_array_await(ct_exec *exec, const ctpipe_array *array);

/* Room for `frames` volumes where `exec` runs. The held grid is that of one. */
ctpipe_status ct_held_new_frames(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                                 int64_t frames, ct_held_volume *held);

#endif
