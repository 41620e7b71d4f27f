#include "pipeline/commands/restore/route.h"

#include "core/volume/grid.h"
#include "pipeline/commands/restore/shape.h"

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_INPUT, __VA_ARGS__)

static const char *advice(const ct_scan *scan, const ct_record_file *output) {
    if (!scan->has_position)
        return ct_shape_advice(scan->frames, scan->grid.size, output->grid.size);
    if (ct_grid_same_size(&scan->grid, &output->grid))
        return ". Only the affine differs: save the result with that file's";
    return scan->frames > 1 && *ct_shape_advice(scan->frames, scan->grid.size, output->grid.size)
               ? ". Its axes seem to be in another order than a NIfTI's (x, y, z, class)"
               : "";
}

/* Shows the last output, or rather one that the scan nearly fits. */
static ctpipe_status refuse_grid(const ct_record *record, const ct_scan *scan,
                                 ctpipe_error *error) {
    const ct_record_file *shown = NULL;
    for (size_t i = 0; i < record->output_count; i++)
        if (record->outputs[i].is_volume && !(shown && *advice(scan, shown)))
            shown = &record->outputs[i];
    if (!shown)
        return refuse(error, "%s: the case %s wrote no volume, so there is no grid to restore from",
                      scan->path, record->name);
    if (!scan->has_position)
        return refuse(error,
                      "%s: its shape %s is that of no output of the case %s; %s has %s, as "
                      "(z, y, x)%s",
                      scan->path, ct_shape_describe(scan->frames, scan->grid.size).text,
                      record->name, shown->facts.path, ct_shape_describe(1, shown->grid.size).text,
                      advice(scan, shown));
    return refuse(error, "%s: its grid (%s) is that of no output of the case %s; %s is %s%s",
                  scan->path, ct_grid_describe(&scan->grid).text, record->name, shown->facts.path,
                  ct_grid_describe(&shown->grid).text, advice(scan, shown));
}

/* 0 if the scan is not on the grid. A single slice may have a placeholder for its thickness, so it
 * fits a grid of another thickness too, but less well. */
static int fit(const ct_scan *scan, const ctpipe_grid *grid) {
    if (!scan->has_position)
        return ct_grid_same_size(&scan->grid, grid);
    return ct_grid_matches(&scan->grid, grid) + ct_grid_matches_in_thickness(&scan->grid, grid);
}

static ctpipe_status find_output(const ct_record *record, const ct_scan *scan,
                                 const ct_record_file **found, ctpipe_error *error) {
    *found = NULL;
    int best_fit = 0;
    for (size_t i = 0; i < record->output_count; i++) {
        const ct_record_file *output = &record->outputs[i];
        int this_fit = output->is_volume ? fit(scan, &output->grid) : 0;
        if (this_fit == 0 || this_fit < best_fit)
            continue;
        if (*found && !scan->has_position &&
            !ct_grid_matches_in_thickness(&(*found)->grid, &output->grid))
            return refuse(error,
                          "%s: its shape fits both %s and %s, which lie on different grids; save "
                          "it as NIfTI with the affine of the one it came from",
                          scan->path, (*found)->facts.path, output->facts.path);
        if (!*found || this_fit > best_fit || output->stage < (*found)->stage)
            *found = output;
        best_fit = this_fit;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_route_find(ct_arena *arena, const ct_record *record, const ct_scan *scan,
                            ct_route *route, ctpipe_error *error) {
    const ct_record_file *image = ct_record_image(record), *found;
    CT_TRY(find_output(record, scan, &found, error));
    if (!image || !found)
        return refuse_grid(record, scan, error);

    ctpipe_grid *grids = ct_arena_alloc(arena, record->stage_count + 2, sizeof *grids, error);
    if (!grids)
        return ct_failure(error);
    size_t count = 0;
    grids[count++] = image->grid;
    for (int i = 0; i < found->stage && (size_t)i < record->stage_count; i++) {
        if (!record->stages[i].has_run)
            return refuse(error, "the record of %s lacks the grid of stage %d", record->name,
                          i + 1);
        if (record->stages[i].is_irreversible)
            return refuse(error, "%s: it lies on a grid after the stage %s, which cannot be undone",
                          scan->path, record->stages[i].name);
        grids[count++] = record->stages[i].grid;
    }
    grids[count++] = found->grid;
    *route = (ct_route){grids, count};
    return CTPIPE_OK;
}
