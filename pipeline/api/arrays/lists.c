/* Lists of an array's voxels, and random picks from them. */
#include "kernels/statistics/draw.h"
#include "kernels/statistics/pick.h"
#include "pipeline/api/arrays/array.h"

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_USAGE, __VA_ARGS__)

static ctpipe_status pick(ct_exec *exec, ct_pick_test test, const ctpipe_array *labels,
                          const ctpipe_array *source, ct_pick_list *list) {
    if (!ct_type_is_integer(labels->volume.type))
        return refuse(exec->error, "the labels must have an integer type, not %s",
                      ct_type_name(labels->volume.type));
    if (labels->frames > 1 || source->frames > 1 || ct_type_is_colour(source->volume.type))
        return refuse(exec->error, "voxels can be listed only in one frame, and not in colour");
    if (!ct_grid_same_size(&labels->volume.grid, &source->volume.grid))
        return refuse(exec->error, "the labels must have the size of the array");
    if (labels->device != source->device)
        return refuse(exec->error, "the labels must be on the device of the array");
    CT_TRY(ct_array_await(exec, labels));
    CT_TRY(ct_array_await(exec, source));
    return ct_pick_voxels(exec, test, &labels->volume, &source->volume, list);
}

static ctpipe_status list_voxels(ctpipe_context *context, ct_pick_test test,
                                 const ctpipe_array *labels, const ctpipe_array *source,
                                 ct_pick_list list, int64_t *count, ctpipe_error *error) {
    ct_array_call call;
    ctpipe_status status = ct_array_call_begin(&call, context, labels->device, error);
    if (status == CTPIPE_OK)
        status = pick(&call.exec, test, labels, source, &list);
    *count = list.count;
    return ct_array_call_end(&call, status, NULL);
}

ctpipe_status ctpipe_array_runs(ctpipe_context *context, const ctpipe_array *labels,
                                int64_t *starts, void *values, int64_t room, int64_t *count,
                                ctpipe_error *error) {
    return list_voxels(context, CT_PICK_RUN_STARTS, labels, labels,
                       (ct_pick_list){starts, values, room, 0}, count, error);
}

ctpipe_status ctpipe_array_foreground(ctpipe_context *context, const ctpipe_array *array,
                                      const ctpipe_array *labels, void *values, int64_t room,
                                      int64_t *count, ctpipe_error *error) {
    return list_voxels(context, CT_PICK_FOREGROUND, labels, array,
                       (ct_pick_list){NULL, values, room, 0}, count, error);
}

static ctpipe_status draw_all(ct_exec *exec, uint32_t seed, const ctpipe_draw *draws, size_t count,
                              int64_t *numbers) {
    ct_twister twister;
    ct_twister_seed(&twister, seed);
    for (const ctpipe_draw *draw = draws; count-- > 0; numbers += draw++->count) {
        if (draw->count < 0 || draw->count > draw->total || draw->total > (int64_t)1 << 32)
            return refuse(exec->error, "cannot draw %lld of %lld numbers; the most is 2^32",
                          (long long)draw->count, (long long)draw->total);
        CT_TRY(ct_draw_distinct(exec, &twister, draw->total, draw->count, numbers));
    }
    return CTPIPE_OK;
}

ctpipe_status ctpipe_draw_numbers(ctpipe_context *context, uint32_t seed, const ctpipe_draw *draws,
                                  size_t draw_count, int64_t *numbers, ctpipe_error *error) {
    ct_array_call call;
    ctpipe_status status = ct_array_call_begin(&call, context, CTPIPE_HOST, error);
    if (status == CTPIPE_OK)
        status = draw_all(&call.exec, seed, draws, draw_count, numbers);
    return ct_array_call_end(&call, status, NULL);
}
