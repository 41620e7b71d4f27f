/* The part of core/volume/grid.h that deals with storage orders. */
#include "core/base/letter_case.h"
#include "core/volume/grid.h"

#include <math.h>
#include <string.h>

/* For each world axis, the letter of its positive and of its negative direction. */
static const char letters[] = "RLAPSI";

/* The orthogonal factor of the affine with unit columns, by Newton's iteration. */
static ctpipe_grid without_shear(const ctpipe_grid *grid) {
    ctpipe_grid rotation = *grid;
    for (int c = 0; c < 3; c++)
        for (int r = 0; r < 3; r++)
            rotation.affine[r][c] /= ct_grid_column_length(grid, c);
    for (int step = 0; step < 64 && ct_grid_shear(&rotation) > 1e-14; step++) {
        double cofactors[3][3], determinant = ct_grid_cofactors(&rotation, cofactors);
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                rotation.affine[r][c] = (rotation.affine[r][c] + cofactors[r][c] / determinant) / 2;
    }
    return rotation;
}

/* The row not yet taken with the column's largest entry. */
static int strongest_row(const ctpipe_grid *rotation, int column, const bool taken[3]) {
    int best = taken[0] ? (taken[1] ? 2 : 1) : 0;
    for (int r = best + 1; r < 3; r++)
        if (!taken[r] && fabs(rotation->affine[r][column]) > fabs(rotation->affine[best][column]))
            best = r;
    return best;
}

/* Each storage axis's index into `letters`. As in nibabel, the axis that lies closest to a world
 * axis chooses first. */
static void find_directions(const ctpipe_grid *grid, int directions[3]) {
    ctpipe_grid rotation = without_shear(grid);
    bool taken[3] = {false}, chosen[3] = {false};
    double strength[3];
    for (int c = 0; c < 3; c++)
        strength[c] = fabs(rotation.affine[strongest_row(&rotation, c, taken)][c]);
    for (int turn = 0; turn < 3; turn++) {
        int axis = chosen[0] ? (chosen[1] ? 2 : 1) : 0;
        for (int c = axis + 1; c < 3; c++)
            if (!chosen[c] && strength[c] > strength[axis])
                axis = c;
        int row = strongest_row(&rotation, axis, taken);
        directions[axis] = 2 * row + (rotation.affine[row][axis] < 0);
        chosen[axis] = taken[row] = true;
    }
}

void ct_grid_orientation(const ctpipe_grid *grid, char code[4]) {
    int directions[3] = {0};
    find_directions(grid, directions);
    for (int axis = 0; axis < 3; axis++)
        code[axis] = letters[directions[axis]];
    code[3] = '\0';
}

static bool is_permutation(const ct_axes *axes) {
    return (1 << axes->from[0] | 1 << axes->from[1] | 1 << axes->from[2]) == 7;
}

bool ct_grid_axes_to(const ctpipe_grid *grid, const char *code, ct_axes *axes) {
    if (strlen(code) != 3)
        return false;
    int directions[3] = {0};
    find_directions(grid, directions);
    *axes = (ct_axes){0};
    for (int axis = 0; axis < 3; axis++) {
        const char *letter = strchr(letters, ct_capital(code[axis]));
        if (!letter)
            return false;
        int wanted = (int)(letter - letters);
        for (int old = 0; old < 3; old++) {
            if (directions[old] / 2 == wanted / 2) {
                axes->from[axis] = old;
                axes->flip[axis] = directions[old] != wanted;
            }
        }
    }
    return is_permutation(axes);
}

bool ct_grid_axes_onto(const ctpipe_grid *grid, const ctpipe_grid *target, ct_axes *axes) {
    double matrix[3][4];
    ct_grid_transform(grid, target, matrix);
    for (int axis = 0; axis < 3; axis++) {
        int best = 0;
        for (int old = 1; old < 3; old++)
            if (fabs(matrix[axis][old]) > fabs(matrix[axis][best]))
                best = old;
        axes->from[axis] = best;
        axes->flip[axis] = matrix[axis][best] < 0;
    }
    if (!is_permutation(axes))
        return false;
    ctpipe_grid permuted = ct_grid_permuted(grid, axes);
    return ct_grid_matches(&permuted, target);
}

bool ct_axes_are_identity(const ct_axes *axes) {
    for (int axis = 0; axis < 3; axis++)
        if (axes->from[axis] != axis || axes->flip[axis])
            return false;
    return true;
}

ctpipe_grid ct_grid_permuted(const ctpipe_grid *grid, const ct_axes *axes) {
    ctpipe_grid result = *grid;
    double first[3] = {0}, origin[3];
    for (int axis = 0; axis < 3; axis++) {
        int old = axes->from[axis];
        result.size[axis] = grid->size[old];
        result.spacing[axis] = grid->spacing[old];
        first[old] = axes->flip[axis] ? (double)(grid->size[old] - 1) : 0;
        /* Subtracting from zero, unlike negating, never gives -0. */
        for (int r = 0; r < 3; r++)
            result.affine[r][axis] =
                axes->flip[axis] ? 0.0 - grid->affine[r][old] : grid->affine[r][old];
    }
    ct_grid_world(grid, first, origin);
    for (int r = 0; r < 3; r++)
        result.affine[r][3] = origin[r];
    return result;
}

int ct_grid_plane_axis(const ctpipe_grid *grid, ct_plane plane) {
    int directions[3] = {0}, world_axis = 2 - (int)plane;
    find_directions(grid, directions);
    return directions[0] / 2 == world_axis ? 0 : directions[1] / 2 == world_axis ? 1 : 2;
}
