#include "pipeline/commands/restore/route.h"

#include "core/volume/grid.h"
#include "kernels/resample/warp.h"

#include <inttypes.h>

#define refuse(error, ...) ct_fail(error, CTPIPE_ERROR_INPUT, __VA_ARGS__)

static ctpipe_status refuse_grid(const ct_record *record, const ct_scan *scan, bool has_position,
                                 ctpipe_error *error) {
    const ct_record_file *last = NULL;
    for (size_t i = 0; i < record->output_count; i++)
        if (record->outputs[i].is_volume && !(last && ct_grid_same_size(&last->grid, &scan->grid)))
            last = &record->outputs[i];
    if (!last)
        return refuse(error, "%s: the case %s wrote no volume, so there is no grid to restore from",
                      scan->path, record->name);
    const int64_t *size = scan->grid.size, *wanted = last->grid.size;
    if (!has_position)
        return refuse(error,
                      "%s: its shape (%" PRId64 ", %" PRId64 ", %" PRId64 ") is that of no output "
                      "of the case %s; %s has (%" PRId64 ", %" PRId64 ", %" PRId64
                      "), as (z, y, x)",
                      scan->path, size[2], size[1], size[0], record->name, last->facts.path,
                      wanted[2], wanted[1], wanted[0]);
    return refuse(error, "%s: its grid (%s) is that of no output of the case %s; %s is %s%s",
                  scan->path, ct_grid_describe(&scan->grid).text, record->name, last->facts.path,
                  ct_grid_describe(&last->grid).text,
                  ct_grid_same_size(&scan->grid, &last->grid)
                      ? ". Only the affine differs: save the result with that file's"
                      : "");
}

ctpipe_status ct_route_find(const ct_record *record, const ct_scan *scan, bool has_position,
                            ct_route *route, ctpipe_error *error) {
    const ct_record_file *image = ct_record_image(record), *found = NULL;
    for (size_t i = 0; image && i < record->output_count; i++) {
        const ct_record_file *output = &record->outputs[i];
        if (!output->is_volume || !ct_grid_same_size(&scan->grid, &output->grid) ||
            (has_position && !ct_grid_matches(&scan->grid, &output->grid)))
            continue;
        if (found && !has_position && !ct_grid_matches(&found->grid, &output->grid))
            return refuse(error,
                          "%s: its shape fits both %s and %s, which lie on different grids; save "
                          "it as NIfTI with the affine of the one it came from",
                          scan->path, found->facts.path, output->facts.path);
        if (!found || output->stage < found->stage)
            found = output;
    }
    if (!found)
        return refuse_grid(record, scan, has_position, error);

    *route = (ct_route){&found->grid, &image->grid, record->stages, 0};
    for (int i = 0; i < found->stage && (size_t)i < record->stage_count; i++) {
        if (!record->stages[i].has_run)
            return refuse(error, "the record of %s lacks the grid of stage %d", record->name,
                          i + 1);
        if (strcmp(record->stages[i].name, "project") == 0)
            return refuse(error, "%s: it lies on a projection, which cannot be undone", scan->path);
        route->stage_count++;
    }
    return CTPIPE_OK;
}

typedef struct cut_job {
    const ctpipe_volume *out;
    const int64_t *size; /* of the grid that cuts */
    double matrix[3][4];
    int32_t fill_key;
} cut_job;

/* A row crosses a grid in one run, whose ends follow from the three pairs of faces. */
static void cut_rows(void *context, int64_t begin, int64_t end, int thread) {
    const cut_job *job = context;
    int64_t nx = job->out->grid.size[0], ny = job->out->grid.size[1];
    for (int64_t row = begin; row < end; row++) {
        int64_t y = row % ny, z = row / ny;
        double first = 0, last = (double)(nx - 1);
        for (int axis = 0; axis < 3; axis++) {
            const double *m = job->matrix[axis];
            double start = m[1] * (double)y + m[2] * (double)z + m[3];
            double low = -CT_WARP_REACH - start;
            double high = (double)(job->size[axis] - 1) + CT_WARP_REACH - start;
            if (m[0] != 0) {
                first = fmax(first, (m[0] > 0 ? low : high) / m[0]);
                last = fmin(last, (m[0] > 0 ? high : low) / m[0]);
            } else if (low > 0 || high < 0) {
                last = -1;
            }
        }
        for (int64_t x = 0; x < nx && (double)x < first; x++)
            ct_store_key(job->out->voxels, job->out->type, row * nx + x, job->fill_key);
        for (int64_t x = nx - 1; x >= 0 && (double)x > last; x--)
            ct_store_key(job->out->voxels, job->out->type, row * nx + x, job->fill_key);
    }
}

ctpipe_status ct_route_follow(ct_exec *exec, const ct_route *route, const ctpipe_volume *in,
                              bool is_linear, double fill, const ctpipe_volume *out) {
    ct_view view = ct_view_of(in);
    ct_warp_settings settings = {.method = is_linear ? CT_LINEAR : CT_NEAREST, .fill = fill};
    ct_grid_transform(route->to, route->from, settings.matrix);
    CT_TRY(ct_warp(exec, &view, &settings, out));

    /* What was cut stays cut, even where a later stage padded it back. */
    const int64_t *size = out->grid.size;
    for (size_t i = 0; i < route->stage_count; i++) {
        const ctpipe_grid *grid = &route->stages[i].grid;
        if (ct_grid_matches(grid, i == 0 ? route->to : &route->stages[i - 1].grid) ||
            ct_grid_matches(grid, route->from))
            continue;
        cut_job job = {.out = out, .size = grid->size, .fill_key = ct_value_key(fill, out->type)};
        ct_grid_transform(route->to, grid, job.matrix);
        CT_TRY(ct_parallel(exec, size[1] * size[2], 4096, cut_rows, &job));
    }
    return CTPIPE_OK;
}
