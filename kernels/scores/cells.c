#include "kernels/scores/cells.h"

#include "core/volume/grid.h"
#include "kernels/resample/sampling.h"

/* In voxels. Positions that are this close differ only by the rounding of affines. */
#define ROUNDING 1e-6

/* The one axis of the scan that moves the position that `row` gives, or -1. */
static int parallel_axis(const double row[4], const int64_t scan_size[3]) {
    int along = 0;
    for (int axis = 1; axis < 3; axis++)
        if (fabs(row[axis]) > fabs(row[along]))
            along = axis;
    for (int axis = 0; axis < 3; axis++)
        if (axis != along && fabs(row[axis]) * (double)scan_size[axis] > ROUNDING)
            return -1;
    return along;
}

/* Where the prediction's outer faces are those of a run of the scan's voxels, as after nnU-Net's
 * crop and resampling, positions are worked out from the two sizes alone, in SciPy's arithmetic.
 * One that is half way between two slices on paper then falls to the side that it does there. */
static void use_extent(const ct_cells *cells, int axis, int64_t scan_size, ct_bracket *table) {
    const double *row = cells->warp.matrix[axis];
    int64_t size = cells->warp.size[axis];
    double step = row[cells->along[axis]];
    double faces[2] = {(-0.5 - row[3]) / step + 0.5, ((double)size - 0.5 - row[3]) / step + 0.5};
    for (int i = 0; i < 2; i++) {
        if (fabs(faces[i] - round(faces[i])) > ROUNDING)
            return;
        faces[i] = round(faces[i]);
    }
    double count = fabs(faces[1] - faces[0]);
    if (count < 1 || fmin(faces[0], faces[1]) < 0 || fmax(faces[0], faces[1]) > (double)scan_size)
        return;
    ct_sampling extent = {size, (int64_t)count, 0.5, (double)size / count, 1, -0.5, CT_LINEAR};
    for (int64_t j = 0; j < extent.out_size; j++) {
        double position = ct_sampling_position(&extent, j);
        if (axis == cells->nearest_axis)
            position = floor(position + 0.5);
        double below = floor(position);
        table[(int64_t)faces[0] + (step > 0 ? j : -1 - j)] =
            ct_bracket_at((int32_t)below, position - below, size, false);
    }
}

static ctpipe_status tabulate(ct_exec *exec, const int64_t scan_size[3], ct_cells *cells) {
    size_t bytes = (size_t)(scan_size[0] + scan_size[1] + scan_size[2]) * sizeof(ct_bracket);
    ct_bracket *table = ct_host_scratch(exec, bytes);
    if (!table)
        return ct_failure(exec->error);
    for (int axis = 0; axis < 3; axis++) {
        int along = cells->along[axis];
        const double *row = cells->warp.matrix[axis];
        int32_t at[3] = {0}, first = (int32_t)scan_size[along], end = 0;
        for (; at[along] < scan_size[along]; at[along]++) {
            table[at[along]] = ct_cells_compute(cells, axis, at[0], at[1], at[2]);
            double position = row[along] * at[along] + row[3];
            if (position >= -1 && position <= (double)cells->warp.size[axis]) {
                first = CT_MIN(first, at[along]);
                end = at[along] + 1;
            }
        }
        use_extent(cells, axis, scan_size[along], table);
        cells->box.first[along] = CT_MIN(first, end);
        cells->box.end[along] = end;
        cells->host_tables[axis] = table;
        table += scan_size[along];
    }
    const ct_bracket *sent = ct_table(exec, cells->host_tables[0], bytes);
    if (!sent)
        return ct_failure(exec->error);
    for (int axis = 0; axis < 3; axis++)
        cells->tables[axis] = sent + (cells->host_tables[axis] - cells->host_tables[0]);
    return CTPIPE_OK;
}

ctpipe_status ct_cells_find(ct_exec *exec, const ctpipe_grid *scan, const ctpipe_grid *prediction,
                            int nearest_axis, ct_cells *cells) {
    *cells = (ct_cells){.warp.first = -CT_WARP_REACH, .nearest_axis = nearest_axis};
    ct_grid_transform(scan, prediction, cells->warp.matrix);
    unsigned axes_met = 0;
    for (int axis = 0; axis < 3; axis++) {
        cells->warp.size[axis] = prediction->size[axis];
        cells->warp.last[axis] = (double)(prediction->size[axis] - 1) + CT_WARP_REACH;
        cells->box.end[axis] = (int32_t)scan->size[axis];
        cells->along[axis] = parallel_axis(cells->warp.matrix[axis], scan->size);
        axes_met |= cells->along[axis] < 0 ? 0 : 1U << cells->along[axis];
    }
    cells->is_parallel = axes_met == 7;
    return cells->is_parallel ? tabulate(exec, scan->size, cells) : CTPIPE_OK;
}

ct_box ct_cells_box(const ct_cells *cells, const ct_box *lower) {
    ct_box box = cells->box;
    for (int axis = 0; axis < 3 && cells->is_parallel; axis++) {
        const ct_bracket *table = cells->host_tables[axis];
        int32_t first = lower->first[axis], end = lower->end[axis];
        int32_t *from = &box.first[cells->along[axis]], *to = &box.end[cells->along[axis]];
        while (*from < *to && (table[*from].below < first || table[*from].below >= end))
            ++*from;
        while (*from < *to && (table[*to - 1].below < first || table[*to - 1].below >= end))
            --*to;
    }
    return box;
}
