#include "io/formats/dicom/labels/frames.h"

#include "core/base/memory.h"
#include "core/volume/volume.h"

#include <math.h>
#include <stdlib.h>

/* In voxels: as for any labels within a slice, and as for contours across the slices. */
#define PIXEL_TOLERANCE 0.1
#define SLICE_TOLERANCE 0.25
/* In mm: frames that are closer lie in one slice. */
#define SAME_HEIGHT 0.01
/* Without a stated step, the smallest gap between frames is tried as up to this many steps. */
#define MOST_STEPS_IN_A_GAP 8
#define NIFTI_SCANNER_SPACE 1

static void index_of_pixel(const ct_dicom_segmentation *layout, const ct_planes *planes,
                           const double position[3], int64_t column, int64_t row, double index[3]) {
    double lps[3];
    for (int i = 0; i < 3; i++)
        lps[i] = position[i] + (double)column * layout->orientation[i] * layout->pixel_spacing[1] +
                 (double)row * layout->orientation[3 + i] * layout->pixel_spacing[0];
    ct_planes_index(planes, lps, index);
}

void ct_frame_corner(const ct_dicom_segmentation *layout, const ct_planes *planes,
                     const double position[3], int corner, double index[3]) {
    index_of_pixel(layout, planes, position, corner & 1 ? layout->columns - 1 : 0,
                   corner & 2 ? layout->rows - 1 : 0, index);
}

/* What a step along the frames' rows, and along their columns, is in x and y: one voxel along
 * each, in either direction. */
static bool find_moves(const ct_dicom_segmentation *layout, const ct_planes *planes,
                       double moves[2][2]) {
    const double origin[3] = {0};
    double start[3], next[3];
    index_of_pixel(layout, planes, origin, 0, 0, start);
    for (int k = 0; k < 2; k++) {
        index_of_pixel(layout, planes, origin, k == 0, k == 1, next);
        moves[k][0] = rint(next[0] - start[0]);
        moves[k][1] = rint(next[1] - start[1]);
        if (fabs(moves[k][0]) + fabs(moves[k][1]) != 1)
            return false;
    }
    return fabs(moves[0][0]) != fabs(moves[1][0]);
}

static bool place_frame(const ct_dicom_segmentation *layout, const ct_planes *planes,
                        double moves[2][2], const double position[3], ct_placed_frame *placed) {
    double start[3], index[3];
    index_of_pixel(layout, planes, position, 0, 0, start);
    placed->plane = ct_planes_find(planes, start[2]);
    for (int corner = 0; corner < 4; corner++) {
        int64_t column = corner & 1 ? layout->columns - 1 : 0;
        int64_t row = corner & 2 ? layout->rows - 1 : 0;
        index_of_pixel(layout, planes, position, column, row, index);
        if (!(fabs(index[2] - ct_planes_height(planes, placed->plane)) <=
              SLICE_TOLERANCE * ct_planes_step(planes, placed->plane)))
            return false;
        for (int axis = 0; axis < 2; axis++) {
            double voxel =
                rint(start[axis]) + (double)column * moves[0][axis] + (double)row * moves[1][axis];
            if (!(fabs(index[axis] - voxel) <= PIXEL_TOLERANCE && voxel >= 0 &&
                  voxel < (double)planes->grid.size[axis]))
                return false;
        }
    }
    placed->first = (int64_t)rint(start[1]) * planes->grid.size[0] + (int64_t)rint(start[0]);
    return true;
}

static int compare_places(const void *left, const void *right) {
    const ct_placed_frame *a = left, *b = right;
    if (a->segment != b->segment)
        return a->segment < b->segment ? -1 : 1;
    if (a->plane != b->plane)
        return a->plane < b->plane ? -1 : 1;
    return (a->frame > b->frame) - (a->frame < b->frame);
}

/* Frames of thicker slices can each lie on one of ours, and would leave the others empty. */
static bool skips_slices(const ct_dicom_segmentation *layout, const ct_frame_places *places) {
    double stride = rint(layout->slice_step / places->planes.grid.spacing[2]);
    if (places->planes.heights || !(stride >= 2 && stride <= (double)CT_MAX_AXIS))
        return false;
    bool has_two_planes = false;
    for (int64_t i = 0; i < layout->frame_count; i++) {
        int64_t apart = places->frames[i].plane - places->frames[0].plane;
        if (apart % (int64_t)stride != 0)
            return false;
        has_two_planes |= apart != 0;
    }
    return has_two_planes;
}

bool ct_place_frames(const ct_dicom_segmentation *layout, const ct_dicom_segment_frame *frames,
                     ct_frame_places *places) {
    double moves[2][2];
    if (!find_moves(layout, &places->planes, moves))
        return false;
    for (int k = 0; k < 2; k++)
        places->steps[k] =
            (int64_t)moves[k][0] + (int64_t)moves[k][1] * places->planes.grid.size[0];
    for (int64_t i = 0; i < layout->frame_count; i++) {
        places->frames[i] = (ct_placed_frame){.segment = frames[i].segment, .frame = i};
        if (!place_frame(layout, &places->planes, moves, frames[i].position, &places->frames[i]))
            return false;
    }
    qsort(places->frames, (size_t)layout->frame_count, sizeof *places->frames, compare_places);
    return !skips_slices(layout, places);
}

/* ---- A grid of their own ---- */

/* The frames along their normal. */
typedef struct extent {
    double normal[3];
    const double *lowest, *highest; /* positions */
    double length, smallest_gap;    /* the gap is 0 if all lie in one slice */
} extent;

static double height_of(const extent *all, const double position[3]) {
    return all->normal[0] * position[0] + all->normal[1] * position[1] +
           all->normal[2] * position[2];
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static ctpipe_status measure(const ct_dicom_segmentation *layout,
                             const ct_dicom_segment_frame *frames, extent *all,
                             ctpipe_error *error) {
    const double *row = layout->orientation, *column = row + 3;
    *all = (extent){.lowest = frames->position, .highest = frames->position};
    for (int i = 0; i < 3; i++)
        all->normal[i] =
            row[(i + 1) % 3] * column[(i + 2) % 3] - row[(i + 2) % 3] * column[(i + 1) % 3];
    size_t count = (size_t)layout->frame_count;
    double *heights = ct_alloc(count, sizeof *heights, error);
    if (!heights)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        heights[i] = height_of(all, frames[i].position);
        if (heights[i] < height_of(all, all->lowest))
            all->lowest = frames[i].position;
        if (heights[i] > height_of(all, all->highest))
            all->highest = frames[i].position;
    }
    qsort(heights, count, sizeof *heights, compare_doubles);
    all->length = heights[count - 1] - heights[0];
    for (size_t i = 1; i < count; i++) {
        double gap = heights[i] - heights[i - 1];
        if (gap > SAME_HEIGHT && (all->smallest_gap == 0 || gap < all->smallest_gap))
            all->smallest_gap = gap;
    }
    ct_free(heights);
    return CTPIPE_OK;
}

/* The slices follow the line from the lowest frame to the highest, which a tilt leaves slanted. */
static bool try_step(const ct_dicom_segmentation *layout, const ct_dicom_segment_frame *frames,
                     const extent *all, double step, ct_frame_places *places) {
    double steps = step > 0 ? rint(all->length / step) : NAN;
    if (!(steps < (double)CT_MAX_AXIS) || (steps == 0 && all->smallest_gap > 0))
        return false;
    ctpipe_grid grid = {.size = {layout->columns, layout->rows, (int64_t)steps + 1},
                        .space_code = NIFTI_SCANNER_SPACE};
    for (int i = 0; i < 3; i++) {
        double lps[4] = {layout->orientation[i] * layout->pixel_spacing[1],
                         layout->orientation[3 + i] * layout->pixel_spacing[0],
                         steps > 0 ? (all->highest[i] - all->lowest[i]) / steps
                                   : all->normal[i] * step,
                         all->lowest[i]};
        for (int axis = 0; axis < 4; axis++)
            grid.affine[i][axis] = i < 2 ? 0 - lps[axis] : 0 + lps[axis]; /* neither gives -0 */
    }
    for (int axis = 0; axis < 3; axis++)
        grid.spacing[axis] = ct_grid_column_length(&grid, axis);
    if (ct_grid_check(&grid, CTPIPE_ERROR_INPUT, &(ctpipe_error){0}) != CTPIPE_OK)
        return false;
    places->planes = ct_planes_of_grid(&grid);
    return ct_place_frames(layout, frames, places);
}

ctpipe_status ct_place_frames_alone(const ct_dicom_segmentation *layout,
                                    const ct_dicom_segment_frame *frames, ct_frame_places *places,
                                    ctpipe_error *error) {
    extent all;
    CT_TRY(measure(layout, frames, &all, error));
    if (try_step(layout, frames, &all, layout->slice_step, places))
        return CTPIPE_OK;
    double gap = all.smallest_gap;
    if (gap == 0)
        gap = layout->thickness > 0 ? layout->thickness : 1;
    for (int parts = 1; parts <= MOST_STEPS_IN_A_GAP; parts++)
        if (try_step(layout, frames, &all, gap / parts, places))
            return CTPIPE_OK;
    return ct_fail_input(
        error, CT_CAUSE_BAD_STRUCTURE,
        "its frames lie neither on the image's slices nor on an even grid of their own; "
        "give it as the labels of the series that it was drawn on");
}
