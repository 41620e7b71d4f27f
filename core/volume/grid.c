#include "core/volume/grid.h"

#include "core/base/text.h"
#include "core/volume/volume.h"

#include <inttypes.h>
#include <stdio.h>

ctpipe_grid ct_grid_make(const int64_t size[3], const double spacing[3]) {
    ctpipe_grid grid = {.space_code = 1};
    for (int axis = 0; axis < 3; axis++) {
        grid.size[axis] = size[axis];
        grid.spacing[axis] = grid.affine[axis][axis] = spacing[axis];
    }
    return grid;
}

double ct_grid_cofactors(const ctpipe_grid *grid, double cofactors[3][3]) {
    const double(*m)[4] = grid->affine;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) {
            int r1 = (r + 1) % 3, r2 = (r + 2) % 3, c1 = (c + 1) % 3, c2 = (c + 2) % 3;
            cofactors[r][c] = m[r1][c1] * m[r2][c2] - m[r1][c2] * m[r2][c1];
        }
    }
    return m[0][0] * cofactors[0][0] + m[0][1] * cofactors[0][1] + m[0][2] * cofactors[0][2];
}

#define refuse(error, status, cause, ...)                                                          \
    (ct_set_error(error, status, __VA_ARGS__), ct_set_cause(error, cause), (status))

static ctpipe_status check_size(const int64_t size[3], ctpipe_status status, ctpipe_error *error) {
    bool fits = true;
    for (int axis = 0; axis < 3; axis++) {
        if (size[axis] < 1)
            return refuse(error, status, CT_CAUSE_BAD_GEOMETRY, "axis %d has %" PRId64 " voxels",
                          axis, size[axis]);
        fits &= size[axis] <= CT_MAX_AXIS;
    }
    if (!fits || size[0] * size[1] * size[2] > CT_MAX_VOXELS)
        return refuse(error, status, CT_CAUSE_PAST_LIMIT,
                      "%" PRId64 "x%" PRId64 "x%" PRId64 " voxels is past the limit of %" PRId64
                      " in a volume and %" PRId64 " along an axis",
                      size[0], size[1], size[2], CT_MAX_VOXELS, CT_MAX_AXIS);
    return CTPIPE_OK;
}

ctpipe_status ct_grid_check(const ctpipe_grid *grid, ctpipe_status status, ctpipe_error *error) {
    CT_TRY(check_size(grid->size, status, error));
    double box = 1, cofactors[3][3];
    for (int axis = 0; axis < 3; axis++) {
        box *= ct_grid_column_length(grid, axis);
        if (!isfinite(box) || !isfinite(grid->affine[axis][3]))
            return refuse(error, status, CT_CAUSE_BAD_GEOMETRY, "the affine is not finite");
    }
    if (!(fabs(ct_grid_cofactors(grid, cofactors)) > 1e-6 * box) || !isnormal(box))
        return refuse(error, status, CT_CAUSE_BAD_GEOMETRY,
                      "the affine is singular: its axes do not span a volume");
    for (int axis = 0; axis < 3; axis++)
        if (!(grid->spacing[axis] > 0) || !isfinite(grid->spacing[axis]))
            return refuse(error, status, CT_CAUSE_BAD_GEOMETRY,
                          "the spacing of axis %d is not a positive number", axis);
    return CTPIPE_OK;
}

bool ct_grid_same_size(const ctpipe_grid *a, const ctpipe_grid *b) {
    return memcmp(a->size, b->size, sizeof a->size) == 0;
}

double ct_grid_column_dot(const ctpipe_grid *grid, int a, int b) {
    const double(*m)[4] = grid->affine;
    return m[0][a] * m[0][b] + m[1][a] * m[1][b] + m[2][a] * m[2][b];
}

double ct_grid_column_length(const ctpipe_grid *grid, int axis) {
    return sqrt(ct_grid_column_dot(grid, axis, axis));
}

double ct_grid_voxel_volume(const ctpipe_grid *grid) {
    double cofactors[3][3], volume = fabs(ct_grid_cofactors(grid, cofactors));
    for (int axis = 0; axis < 3; axis++)
        volume *= grid->spacing[axis] / ct_grid_column_length(grid, axis);
    return volume;
}

static double apply_row(const double row[4], const double index[3]) {
    return row[0] * index[0] + row[1] * index[1] + row[2] * index[2] + row[3];
}

void ct_grid_world(const ctpipe_grid *grid, const double index[3], double world[3]) {
    for (int r = 0; r < 3; r++)
        world[r] = apply_row(grid->affine[r], index);
}

void ct_grid_transform(const ctpipe_grid *from, const ctpipe_grid *to, double matrix[3][4]) {
    double cofactors[3][3], determinant = ct_grid_cofactors(to, cofactors);
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 4; c++) {
            double sum = 0;
            for (int k = 0; k < 3; k++)
                sum += cofactors[k][r] * (from->affine[k][c] - (c == 3 ? to->affine[k][3] : 0));
            matrix[r][c] = sum / determinant;
        }
    }
}

static void corner_index(const ctpipe_grid *grid, int corner, double index[3]) {
    for (int axis = 0; axis < 3; axis++)
        index[axis] = corner >> axis & 1 ? (double)(grid->size[axis] - 1) : 0;
}

bool ct_grid_matches(const ctpipe_grid *a, const ctpipe_grid *b) {
    if (!ct_grid_same_size(a, b))
        return false;
    double matrix[3][4];
    ct_grid_transform(a, b, matrix);
    for (int corner = 0; corner < 8; corner++) {
        double index[3];
        corner_index(a, corner, index);
        for (int axis = 0; axis < 3; axis++)
            if (!(fabs(apply_row(matrix[axis], index) - index[axis]) <= 0.01))
                return false;
    }
    return true;
}

bool ct_grid_matches_in_thickness(const ctpipe_grid *a, const ctpipe_grid *b) {
    for (int axis = 0; axis < 3; axis++)
        if (a->size[axis] == 1 &&
            !(fabs(ct_grid_column_length(a, axis) / ct_grid_column_length(b, axis) - 1) <= 0.01))
            return false;
    return ct_grid_matches(a, b);
}

double ct_grid_distance(const ctpipe_grid *a, const ctpipe_grid *b) {
    double furthest = 0;
    for (int corner = 0; corner < 8; corner++) {
        double index[3], in_a[3], in_b[3];
        corner_index(a, corner, index);
        ct_grid_world(a, index, in_a);
        ct_grid_world(b, index, in_b);
        furthest =
            fmax(furthest, hypot(hypot(in_a[0] - in_b[0], in_a[1] - in_b[1]), in_a[2] - in_b[2]));
    }
    return furthest;
}

double ct_grid_shear(const ctpipe_grid *grid) {
    double worst = 0;
    for (int a = 0; a < 3; a++) {
        int b = (a + 1) % 3;
        double lengths = ct_grid_column_length(grid, a) * ct_grid_column_length(grid, b);
        worst = fmax(worst, fabs(ct_grid_column_dot(grid, a, b)) / lengths);
    }
    return worst;
}

double ct_grid_shear_degrees(const ctpipe_grid *grid) {
    double shear = ct_grid_shear(grid);
    return shear < 1e-4 ? 0 : asin(shear) * 180 / M_PI;
}

ct_grid_text ct_grid_describe(const ctpipe_grid *grid) {
    ct_grid_text result;
    char code[4];
    ct_grid_orientation(grid, code);
    snprintf(result.text, sizeof result.text,
             "%" PRId64 "x%" PRId64 "x%" PRId64 " at %sx%sx%s mm, %s", grid->size[0], grid->size[1],
             grid->size[2], ct_rounded(grid->spacing[0], 4).text,
             ct_rounded(grid->spacing[1], 4).text, ct_rounded(grid->spacing[2], 4).text, code);
    return result;
}
