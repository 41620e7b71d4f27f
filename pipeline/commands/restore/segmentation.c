#include "pipeline/commands/restore/segmentation.h"

#include "io/formats/dicom/stack.h"
#include "pipeline/config/segments.h"
#include "pipeline/config/template.h"

#include <string.h>

ctpipe_status ct_segmentation_plan_make(ct_exec *exec, const ctpipe_restore_options *options,
                                        bool is_batch, ct_warnings *warnings,
                                        ct_segmentation_plan *plan) {
    *plan = (ct_segmentation_plan){0};
    if (options->as == CTPIPE_RESTORE_IMAGE)
        return ct_fail(exec->error, CTPIPE_ERROR_USAGE,
                       "a DICOM SEG holds labels, so it cannot be restored as an image");
    if (options->names_path)
        CT_TRY(ct_read_label_names_file(warnings->arena, options->names_path, &plan->names,
                                        exec->error));
    const char *source = options->source_path;
    size_t length;
    if (source && is_batch && ct_template_next(source, &length))
        plan->source_pattern = source;
    else if (source)
        CT_TRY(ct_source_list_read(exec, source, warnings, &plan->sources));
    plan->sources.is_shared = is_batch;
    return CTPIPE_OK;
}

static ctpipe_status add_names(ct_arena *arena, const ct_label_names *added, ct_label_names *names,
                               ctpipe_error *error) {
    for (size_t i = 0; i < added->count; i++)
        CT_TRY(
            ct_label_names_set(arena, names, added->items[i].value, added->items[i].name, error));
    return CTPIPE_OK;
}

/* The way back then ends with one more step, into the order in which the series is stored. */
static ctpipe_status extend_route(ct_arena *arena, const ctpipe_grid *grid, ct_route *route,
                                  ctpipe_error *error) {
    ctpipe_grid *grids = ct_arena_alloc(arena, route->count + 1, sizeof *grids, error);
    if (!grids)
        return CTPIPE_ERROR_MEMORY;
    ct_axes axes;
    (void)ct_grid_axes_onto(route->grids, grid, &axes);
    grids[0] = ct_grid_permuted(route->grids, &axes);
    memcpy(grids + 1, route->grids, route->count * sizeof *grids);
    *route = (ct_route){grids, route->count + 1};
    return CTPIPE_OK;
}

ctpipe_status ct_segmentation_prepare(ct_exec *exec, const ct_segmentation_plan *plan,
                                      const ct_record *record, ct_prediction_file *file) {
    ct_arena *arena = file->scan.warnings->arena;
    ct_source_list sources = plan->sources;
    if (plan->source_pattern) {
        ct_binding bindings = {"case", record->name, record->captures};
        const char *path = ct_template_expand(arena, plan->source_pattern, &bindings, exec->error);
        if (!path)
            return ct_failure(exec->error);
        CT_TRY(ct_source_list_read(exec, path, file->scan.warnings, &sources));
    }
    bool is_same_order;
    CT_TRY(ct_source_find(exec, arena, record, sources.path ? &sources : NULL, &file->series,
                          &is_same_order));
    if (!is_same_order)
        CT_TRY(extend_route(arena, &file->series->stack->grid, &file->route, exec->error));
    CT_TRY(add_names(arena, &record->label_names, &file->names, exec->error));
    return add_names(arena, &plan->names, &file->names, exec->error);
}
