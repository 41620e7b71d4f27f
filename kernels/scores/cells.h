/* Where each voxel of the scan lies among a prediction's. The eight around it are its cell. */
#ifndef CT_KERNELS_SCORES_CELLS_H
#define CT_KERNELS_SCORES_CELLS_H

#include "kernels/resample/warp_voxel.h"

typedef struct ct_box {
    int32_t first[3], end[3];
} ct_box;

CT_SHARED int64_t ct_box_rows(const ct_box *box) {
    return (int64_t)(box->end[1] - box->first[1]) * (box->end[2] - box->first[2]);
}

/* Whatever has three parts here has one for each axis of the prediction. */
typedef struct ct_cells {
    ct_warp_job warp; /* its size, matrix and bounds */
    int nearest_axis; /* along which the nearest voxel stands for both; or -1 */
    /* Where each axis is parallel to one of the scan's, which is the rule, the brackets are looked
     * up by the scan's index along that one. */
    bool is_parallel;
    int along[3];
    const ct_bracket *tables[3];      /* where the kernels run */
    const ct_bracket *host_tables[3]; /* the same on the host */
    ct_box box;                       /* of the scan; no voxel beyond it is inside the prediction */
} ct_cells;

/* The tables are scratch. */
ctpipe_status ct_cells_find(ct_exec *exec, const ctpipe_grid *scan, const ctpipe_grid *prediction,
                            int nearest_axis, ct_cells *cells);
/* A part of cells->box that has every cell whose lower sides are in `lower`. With parallel axes it
 * has no others. */
ct_box ct_cells_box(const ct_cells *cells, const ct_box *lower);

/* A neighbour without weight is left out, so that it cannot make a cell look mixed. */
CT_SHARED ct_bracket ct_bracket_at(int32_t below, double fraction, int64_t size, bool is_nearest) {
    ct_bracket bracket = {below + (is_nearest && fraction >= 0.5), below + 1, fraction};
    if (is_nearest || fraction == 0 || below < 0 || below >= size - 1) {
        bracket.below = bracket.above = (int32_t)ct_clamp_index(bracket.below, size);
        bracket.fraction = 0;
    }
    return bracket;
}

CT_SHARED ct_bracket ct_cells_compute(const ct_cells *cells, int axis, int32_t x, int32_t y,
                                      int32_t z) {
    ct_place place = ct_warp_place(&cells->warp, axis, x, y, z);
    return ct_bracket_at(place.below, place.fraction, cells->warp.size[axis],
                         axis == cells->nearest_axis);
}

typedef struct ct_cell {
    ct_bracket axis[3];
} ct_cell;

CT_SHARED ct_cell ct_cell_at(const ct_cells *cells, int32_t x, int32_t y, int32_t z) {
    ct_cell cell;
    for (int axis = 0; axis < 3; axis++) {
        int along = cells->along[axis];
        cell.axis[axis] = cells->is_parallel ? cells->tables[axis][along == 0   ? x
                                                                   : along == 1 ? y
                                                                                : z]
                                             : ct_cells_compute(cells, axis, x, y, z);
    }
    return cell;
}

/* Where a cell's corners are in an array. Bit a of a corner's number is its side along axis a. */
CT_SHARED void ct_cell_corners(const ct_cell *cell, const int64_t strides[3], int64_t origin,
                               int64_t corners[8]) {
    int64_t steps[3];
    for (int axis = 0; axis < 3; axis++) {
        origin += cell->axis[axis].below * strides[axis];
        steps[axis] = cell->axis[axis].above > cell->axis[axis].below ? strides[axis] : 0;
    }
    for (int i = 0; i < 8; i++)
        corners[i] =
            origin + (i & 1 ? steps[0] : 0) + (i & 2 ? steps[1] : 0) + (i & 4 ? steps[2] : 0);
}

#endif
