#include "io/voxels/planes.h"

#include <math.h>

ct_planes ct_planes_of_grid(const ctpipe_grid *grid) {
    /* A grid whose indices are LPS coordinates in mm. */
    static const ctpipe_grid patient = {
        .size = {1, 1, 1}, .spacing = {1, 1, 1}, .affine = {{-1}, {0, -1}, {0, 0, 1}}};
    ct_planes planes = {.grid = *grid, .count = grid->size[2]};
    ct_grid_transform(&patient, grid, planes.from_lps);
    return planes;
}

void ct_planes_index(const ct_planes *planes, const double lps[3], double index[3]) {
    for (int axis = 0; axis < 3; axis++) {
        const double *m = planes->from_lps[axis];
        index[axis] = m[0] * lps[0] + m[1] * lps[1] + m[2] * lps[2] + m[3];
    }
}

double ct_planes_height(const ct_planes *planes, int64_t plane) {
    return planes->heights ? planes->heights[plane] : (double)plane;
}

int64_t ct_planes_find(const ct_planes *planes, double height) {
    int64_t low = 0, high = planes->count - 1;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        double border =
            (ct_planes_height(planes, middle) + ct_planes_height(planes, middle + 1)) / 2;
        if (height > border)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double ct_planes_step(const ct_planes *planes, int64_t plane) {
    const double *heights = planes->heights;
    if (!heights || planes->count == 1)
        return 1;
    return fmin(plane > 0 ? heights[plane] - heights[plane - 1] : INFINITY,
                plane + 1 < planes->count ? heights[plane + 1] - heights[plane] : INFINITY);
}

bool ct_planes_show(const ct_planes *planes, int64_t plane) {
    double height = ct_planes_height(planes, plane), last = (double)planes->grid.size[2] - 1;
    return ct_plane_of_slice(planes, (int64_t)fmin(fmax(floor(height), 0), last)) == plane ||
           ct_plane_of_slice(planes, (int64_t)fmin(fmax(ceil(height), 0), last)) == plane;
}
