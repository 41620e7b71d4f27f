/* The way back to a scan's grid, for a prediction in memory and for points. */
#include "pipeline/api/arrays/array.h"
#include "pipeline/api/arrays/tensor.h"
#include "pipeline/commands/restore/prediction.h"
#include "pipeline/commands/restore/shape.h"

static ctpipe_status check_route(const ct_route *route, ctpipe_error *error) {
    if (!route->grids || route->count == 0)
        return ct_fail(error, CTPIPE_ERROR_USAGE, "restoring needs at least the scan's grid");
    for (size_t i = 0; i < route->count; i++)
        if (ct_grid_check(&route->grids[i], CTPIPE_ERROR_USAGE, error) != CTPIPE_OK)
            return ct_blame(error, "grid %zu", i);
    return CTPIPE_OK;
}

/* ct_restore would describe a wrong shape as (z, y, x), which is not what this caller sees. */
static ctpipe_status check_xyz_shape(const ct_array *array, const int64_t wanted[3],
                                     ctpipe_error *error) {
    const int64_t *size = array->size;
    if (memcmp(size, wanted, sizeof array->size) == 0)
        return CTPIPE_OK;
    return ct_fail(error, CTPIPE_ERROR_INPUT,
                   "the prediction's shape is %s, where its grid is %s as (x, y, z), after the "
                   "class axis if there is one",
                   ct_shape_describe(array->classes, (int64_t[]){size[2], size[1], size[0]}).text,
                   ct_shape_describe(1, (int64_t[]){wanted[2], wanted[1], wanted[0]}).text);
}

static ctpipe_status restore(ct_exec *exec, const ct_tensor *tensor, ctpipe_order order,
                             const ct_route *route, const ctpipe_restore_options *given,
                             ctpipe_array **array) {
    ctpipe_restore_options options;
    CT_TRY(ct_restore_options_read(given, &options, exec->error));
    CT_TRY(check_route(route, exec->error));
    if (tensor->lanes > 1)
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE, "a colour volume cannot be restored");
    if (order == CTPIPE_ORDER_XYZ)
        CT_TRY(check_xyz_shape(&tensor->array, route->grids[route->count - 1].size, exec->error));
    ct_allocator *owner = ct_exec_allocator(exec);
    ct_restored restored;
    CT_TRY(ct_restore(exec, route, &tensor->array, &options, owner, &restored));
    ct_held_volume held = {ct_view_of(&restored.volume), owner, .stream = exec->stream};
    return ct_array_adopt(&held, restored.count, array, exec->error);
}

ctpipe_status ctpipe_array_restore(ctpipe_context *context, DLManagedTensor *prediction,
                                   ctpipe_order order, const ctpipe_grid *grids, size_t grid_count,
                                   const ctpipe_restore_options *options, ctpipe_array **restored,
                                   ctpipe_error *error) {
    *restored = NULL;
    ct_tensor tensor;
    ctpipe_status status = ct_tensor_read(prediction, order, &tensor, error);
    if (status == CTPIPE_OK) {
        ct_array_call call;
        status = ct_array_call_begin(&call, context, tensor.device, error);
        if (status == CTPIPE_OK)
            status = restore(&call.exec, &tensor, order, &(ct_route){grids, grid_count}, options,
                             restored);
        status = ct_array_call_end(&call, status, restored);
    }
    ct_tensor_delete(prediction);
    return status;
}

static void map_points(const ctpipe_grid *mapping, double *points, size_t count) {
    for (double *point = points; count-- > 0; point += 3)
        ct_grid_world(mapping, (const double[]){point[0], point[1], point[2]}, point);
}

void ctpipe_grid_to_world(const ctpipe_grid *grid, double *points, size_t count) {
    map_points(grid, points, count);
}

void ctpipe_grid_to_index(const ctpipe_grid *grid, double *points, size_t count) {
    ctpipe_grid world = ct_grid_make(grid->size, (const double[]){1, 1, 1}), inverse = world;
    ct_grid_transform(&world, grid, inverse.affine);
    map_points(&inverse, points, count);
}
