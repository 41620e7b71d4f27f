#include "pipeline/engine/align.h"

#include "core/base/text.h"
#include "kernels/resample/gather.h"
#include "kernels/resample/warp.h"
#include "kernels/statistics/range.h"

/* In voxels. Tools that round an origin or a spacing leave grids this far apart. */
#define MOST_OFFSET 0.1

static const ct_axes unchanged = {{0, 1, 2}, {false}};

ctpipe_grid ct_grid_respaced(const ctpipe_grid *grid, const double spacing[3]) {
    ctpipe_grid respaced = *grid;
    for (int axis = 0; axis < 3; axis++) {
        double length = ct_grid_column_length(grid, axis);
        respaced.spacing[axis] = spacing[axis];
        for (int row = 0; row < 3; row++)
            respaced.affine[row][axis] = grid->affine[row][axis] / length * spacing[axis];
    }
    return respaced;
}

/* The index of one of the eight corner voxels. */
static void corner_index(const ctpipe_grid *grid, int corner, double index[3]) {
    for (int axis = 0; axis < 3; axis++)
        index[axis] = corner >> axis & 1 ? (double)(grid->size[axis] - 1) : 0;
}

/* ---- On the image's own lattice ---- */

/* Where `box`, in the image's storage order, would be pasted, and how far that moves a voxel at
 * most. Infinite if it would not lie wholly inside. */
static double offset_of_box(const ctpipe_grid *box, const ctpipe_grid *image, int64_t corner[3]) {
    double matrix[3][4], offset = 0;
    ct_grid_transform(box, image, matrix);
    for (int axis = 0; axis < 3; axis++) {
        const double *m = matrix[axis];
        double start = rint(m[3]);
        if (!(start >= 0 && start + (double)box->size[axis] <= (double)image->size[axis]))
            return INFINITY;
        corner[axis] = (int64_t)start;
        for (int k = 0; k < 8; k++) {
            double at[3];
            corner_index(box, k, at);
            double lands = m[0] * at[0] + m[1] * at[1] + m[2] * at[2] + m[3];
            offset = fmax(offset, fabs(lands - start - at[axis]));
        }
    }
    return offset;
}

/* Tries the 48 storage orders. Only labels may be smaller than the image. */
static bool find_on_lattice(const ctpipe_grid *grid, const ctpipe_grid *image,
                            ct_alignment *alignment) {
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    ct_alignment best = {alignment->is_labels, .grid = *grid};
    if (!ct_grid_axes_onto(grid, image, &best.axes))
        best.offset = INFINITY;
    for (int i = 0; i < 48 && best.offset > MOST_OFFSET; i++) {
        const int *order = orders[i / 8];
        best.axes = (ct_axes){{order[0], order[1], order[2]}, {i & 1, i & 2, i & 4}};
        ctpipe_grid box = ct_grid_permuted(grid, &best.axes);
        if (best.is_labels || ct_grid_same_size(&box, image))
            best.offset = offset_of_box(&box, image, best.corner);
    }
    if (best.offset <= MOST_OFFSET)
        *alignment = best;
    return best.offset <= MOST_OFFSET;
}

/* With `input.spacing`, the volume's header may be wrong as the image's is, right, or wrong in a
 * way of its own. */
static bool find_on_either_lattice(const ctpipe_grid *grid, const ct_image_grids *image,
                                   ct_alignment *alignment) {
    if (find_on_lattice(grid, &image->header, alignment))
        return true;
    if (ct_grid_matches(&image->header, &image->corrected))
        return false;
    ctpipe_grid respaced = ct_grid_respaced(grid, image->corrected.spacing);
    return find_on_lattice(grid, &image->corrected, alignment) ||
           (ct_grid_same_size(grid, &image->corrected) &&
            find_on_lattice(&respaced, &image->corrected, alignment));
}

/* ---- On a grid of its own ---- */

/* Two boxes are apart if, and only if, a plane that is parallel to two of their edges parts them.
 * This works in the volume's indices, where it is an upright box. */
static bool overlaps(const ctpipe_grid *grid, const ctpipe_grid *image) {
    double matrix[3][4], edges[6][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, reach[6], apart[3];
    ct_grid_transform(image, grid, matrix);
    for (int axis = 0; axis < 3; axis++) {
        reach[axis] = (double)(grid->size[axis] - 1) / 2 + CT_WARP_REACH;
        reach[3 + axis] = (double)(image->size[axis] - 1) / 2;
    }
    for (int row = 0; row < 3; row++) {
        apart[row] = matrix[row][3] - (double)(grid->size[row] - 1) / 2;
        for (int axis = 0; axis < 3; axis++) {
            edges[3 + axis][row] = matrix[row][axis];
            apart[row] += matrix[row][axis] * reach[3 + axis];
        }
    }
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < i; j++) {
            const double *a = edges[i], *b = edges[j];
            double n[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                           a[0] * b[1] - a[1] * b[0]};
            double gap = fabs(n[0] * apart[0] + n[1] * apart[1] + n[2] * apart[2]);
            for (int k = 0; k < 6; k++)
                gap -=
                    reach[k] * fabs(n[0] * edges[k][0] + n[1] * edges[k][1] + n[2] * edges[k][2]);
            if (gap > 0)
                return false;
        }
    }
    return true;
}

/* In mm: the furthest that a corner of `a` is from the nearest corner of `b`. */
static double corner_distance(const ctpipe_grid *a, const ctpipe_grid *b) {
    double furthest = 0;
    for (int i = 0; i < 8; i++) {
        double index[3], here[3], there[3], nearest = INFINITY;
        corner_index(a, i, index);
        ct_grid_world(a, index, here);
        for (int k = 0; k < 8; k++) {
            corner_index(b, k, index);
            ct_grid_world(b, index, there);
            nearest = fmin(
                nearest, hypot(hypot(here[0] - there[0], here[1] - there[1]), here[2] - there[2]));
        }
        furthest = fmax(furthest, nearest);
    }
    return furthest;
}

static ctpipe_status refuse(const ct_scan *scan, const char *name, const ctpipe_grid *image,
                            ctpipe_error *error) {
    bool can_resample = overlaps(&scan->grid, image);
    bool can_pair = ct_grid_same_size(&scan->grid, image);
    double distance =
        fmax(corner_distance(&scan->grid, image), corner_distance(image, &scan->grid));
    return ct_fail_input(
        error, CT_CAUSE_GRID_MISMATCH,
        "%s: the grid of the %s%s (%s) is not the image's (%s): their corners are up to %s mm "
        "apart. In %s%s, 'align: resample' %s, and 'align: voxels' %s%s",
        scan->path, strcmp(name, "labels") == 0 ? "" : "channel ", name,
        ct_grid_describe(&scan->grid).text, ct_grid_describe(image).text,
        ct_rounded(distance, 3).text, ct_place_of_keys(&scan->settings),
        scan->settings.is_from_config ? "" : ", or as an argument in Python",
        can_resample ? "interpolates by world position" : "cannot help, as the two do not overlap",
        can_pair ? "ignores this header and pairs them voxel by voxel"
                 : "cannot help, as their sizes differ",
        can_resample || can_pair ? "" : "; check that the file belongs to this scan");
}

ctpipe_status ct_find_alignment(const ct_scan *scan, const char *name, ct_align align,
                                const ct_image_grids *image, ct_alignment *alignment,
                                ctpipe_error *error) {
    *alignment = (ct_alignment){strcmp(name, "labels") == 0, .grid = scan->grid, .axes = unchanged};
    if (align == CT_ALIGN_VOXELS ? ct_grid_same_size(&scan->grid, &image->corrected)
                                 : find_on_either_lattice(&scan->grid, image, alignment))
        return CTPIPE_OK;
    if (align != CT_ALIGN_RESAMPLE || !overlaps(&scan->grid, &image->corrected))
        return refuse(scan, name, &image->corrected, error);
    if (ct_type_is_colour(scan->type))
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s: a channel in colour cannot be interpolated; write it through "
                       "grayscale first",
                       scan->path);
    alignment->is_interpolated = true;
    return CTPIPE_OK;
}

/* ---- The voxels ---- */

ctpipe_type ct_aligned_type(const ct_alignment *alignment, ctpipe_type type) {
    return alignment->is_interpolated && !alignment->is_labels ? CTPIPE_FLOAT32 : type;
}

static ctpipe_status fill_grid(ct_exec *exec, const ct_alignment *alignment, const ct_view *in,
                               const ctpipe_volume *out) {
    const int64_t *corner = alignment->corner;
    if (!alignment->is_interpolated)
        return ct_gather_box(exec, in, (int64_t[]){-corner[0], -corner[1], -corner[2]}, 0, out);
    ct_warp_settings settings = {.method = alignment->is_labels ? CT_NEAREST : CT_LINEAR,
                                 .fill = alignment->is_labels ? 0 : in->min};
    ct_grid_transform(&out->grid, &alignment->grid, settings.matrix);
    return ct_warp(exec, in, &settings, out);
}

ctpipe_status ct_align_volume(ct_exec *exec, const ct_alignment *alignment, const ctpipe_grid *grid,
                              ct_held_volume *held) {
    if (!alignment->is_interpolated) {
        ctpipe_grid ordered = ct_grid_permuted(&alignment->grid, &alignment->axes);
        bool is_whole = ct_grid_same_size(&ordered, grid);
        CT_TRY(ct_held_permute(exec, &alignment->axes, is_whole ? grid : &ordered, held));
        if (is_whole)
            return CTPIPE_OK;
    }
    ct_held_volume placed;
    CT_TRY(ct_held_new(exec, grid, ct_aligned_type(alignment, held->view.type), &placed));
    ctpipe_status status = fill_grid(exec, alignment, &held->view, &placed.view.stored);
    ct_held_replace(held, &placed);
    return status == CTPIPE_OK ? ct_find_range(exec, &held->view) : status;
}
