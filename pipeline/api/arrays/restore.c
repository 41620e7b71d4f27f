/* The way back to a scan's grid, for a prediction in memory and for points. */
#include "pipeline/api/arrays/array.h"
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
