/* The lattice on which a series' slices lie, or why there is none. */
#include "core/base/text.h"
#include "core/volume/grid.h"
#include "io/formats/dicom/geometry/frames.h"

#include <stdlib.h>
#include <string.h>

/* The least-squares line through the positions, so that their rounding averages out. It is found
 * as a correction to the line between the ends, which leaves exact positions exact. */
static ct_lattice fit_lattice(const ct_placed_frame *frames, size_t count) {
    const ct_dicom_frame *first = frames[0].tags, *last = frames[count - 1].tags;
    ct_lattice grid = ct_frame_plane(first);
    double n = (double)count, middle = (n - 1) / 2;
    if (count == 1) {
        ct_frame_normal(first, grid.steps[2]);
        for (int i = 0; i < 3; i++)
            grid.steps[2][i] *= first->thickness > 0 ? first->thickness : 1;
        return grid;
    }
    for (int i = 0; i < 3; i++) {
        double step = (last->position[i] - first->position[i]) / (n - 1), sum = 0, moment = 0;
        for (size_t k = 0; k < count; k++) {
            double residual = frames[k].tags->position[i] - first->position[i] - (double)k * step;
            sum += residual;
            moment += residual * ((double)k - middle);
        }
        double tilt = moment / (n * (n * n - 1) / 12);
        grid.origin[i] += sum / n - tilt * middle;
        grid.steps[2][i] = step + tilt;
    }
    return grid;
}

static double step_before(const ct_placed_frame *frames, size_t index) {
    return frames[index].height - frames[index - 1].height;
}

/* How many frames do not fit an even `grid`, and which is furthest from it. */
typedef struct misfit {
    size_t count, worst;
    double distance;
} misfit;

static misfit find_misfit(const ct_placed_frame *frames, size_t count, const ct_lattice *grid) {
    double normal[3];
    ct_frame_normal(frames->tags, normal);
    misfit found = {0};
    for (size_t i = 0; i < count; i++) {
        double distance;
        found.count +=
            !ct_frame_fits(&frames[i], grid, (double)i, ct_dot(grid->steps[2], normal), &distance);
        if (distance > found.distance) {
            found.distance = distance;
            found.worst = i;
        }
    }
    return found;
}

/* The lattice that has frames `first` and `last` at their own indices. */
static ct_lattice lattice_through(const ct_placed_frame *frames, size_t first, size_t last) {
    ct_lattice grid = ct_frame_plane(frames[first].tags);
    for (int i = 0; i < 3; i++) {
        grid.steps[2][i] =
            (frames[last].tags->position[i] - grid.origin[i]) / (double)(last - first);
        grid.origin[i] -= (double)first * grid.steps[2][i];
    }
    return grid;
}

/* One of the two pairs is free of the odd slice, if there is only one. */
static bool find_odd_slice(const ct_placed_frame *frames, size_t count, misfit *odd) {
    for (size_t skipped = 0; skipped < 2 && count > 3; skipped++) {
        ct_lattice grid = lattice_through(frames, skipped, count - 1 - skipped);
        *odd = find_misfit(frames, count, &grid);
        if (odd->count == 1)
            return true;
    }
    return false;
}

/* Says, in `cause`, why the slices do not lie on one even lattice. */
static void explain(const ct_placed_frame *frames, size_t count, misfit furthest,
                    ctpipe_error *cause) {
    size_t shortest = 1, longest = 1;
    for (size_t i = 2; i < count; i++) {
        shortest = step_before(frames, i) < step_before(frames, shortest) ? i : shortest;
        longest = step_before(frames, i) > step_before(frames, longest) ? i : longest;
    }
    double low = step_before(frames, shortest), high = step_before(frames, longest);
    double multiple = round(high / low);
    size_t wide_steps = 0; /* a run of them is a part with thicker slices, and no gap */
    for (size_t i = CT_MAX(longest - 1, 1); i <= longest + 1 && i < count; i++)
        wide_steps += step_before(frames, i) > (low + high) / 2;
    bool has_gap = wide_steps == 1 && multiple >= 2 && fabs(high / low - multiple) < 0.1;
    misfit odd;
    bool is_one = find_odd_slice(frames, count, &odd);
    if (is_one && !(has_gap && (odd.worst == 0 || odd.worst == count - 1)))
        ct_set_error(cause, CTPIPE_ERROR_INPUT, "%s is %s mm off the even line of the other slices",
                     ct_frame_name_of(&frames[odd.worst]).text, ct_rounded(odd.distance, 3).text);
    else if (high - low <= CT_DICOM_ROUNDING * low)
        ct_set_error(
            cause, CTPIPE_ERROR_INPUT, "its slices do not lie on one even line: %s is %s mm off it",
            ct_frame_name_of(&frames[furthest.worst]).text, ct_rounded(furthest.distance, 3).text);
    else
        ct_set_error(cause, CTPIPE_ERROR_INPUT,
                     "%suneven slice steps, %s mm between %s and %s but %s mm between %s and %s",
                     has_gap ? "a slice seems to be missing: " : "", ct_rounded(high, 5).text,
                     ct_frame_name_of(&frames[longest - 1]).text,
                     ct_frame_name_of(&frames[longest]).text, ct_rounded(low, 5).text,
                     ct_frame_name_of(&frames[shortest - 1]).text,
                     ct_frame_name_of(&frames[shortest]).text);
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The smallest step that occurs twice, since one that occurs once may be an accident of overlap.
 * Where none does, the median. */
static ctpipe_status choose_step(const ct_placed_frame *frames, size_t count, double *step,
                                 double *largest, ctpipe_error *error) {
    double *steps = ct_alloc(--count, sizeof *steps, error);
    if (!steps)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        steps[i] = step_before(frames, i + 1);
    qsort(steps, count, sizeof *steps, by_size);
    size_t next = 1;
    while (next < count && steps[next] - steps[next - 1] > CT_DICOM_TOLERANCE)
        next++;
    *step = steps[next < count ? next - 1 : (count - 1) / 2];
    *largest = steps[count - 1];
    ct_free(steps);
    return CTPIPE_OK;
}

/* An even lattice from the first slice along the line of the positions. CTPIPE_ERROR_INPUT if they
 * form no line. */
static ctpipe_status place_unevenly(ct_arena *arena, const ct_placed_frame *frames, size_t count,
                                    ct_lattice *grid, int64_t *slice_count, ct_dicom_stack *stack,
                                    ctpipe_error *error) {
    double step, largest, distance, length = frames[count - 1].height - frames->height;
    CT_TRY(choose_step(frames, count, &step, &largest, error));
    *grid = ct_frame_plane(frames->tags);
    for (int i = 0; i < 3; i++)
        grid->steps[2][i] = (frames[count - 1].tags->position[i] - grid->origin[i]) / length * step;
    for (size_t i = 0; i < count; i++)
        if (!ct_frame_fits(&frames[i], grid, (frames[i].height - frames->height) / step, step,
                           &distance))
            return CTPIPE_ERROR_INPUT;
    double last = floor((length + CT_DICOM_TOLERANCE) / step);
    if (!(last < CT_MAX_AXIS))
        return CTPIPE_ERROR_INPUT;
    *slice_count = (int64_t)last + 1;
    ct_dicom_blend *blends = ct_arena_alloc(arena, (size_t)*slice_count, sizeof *blends, error);
    if (!blends)
        return ct_failure(error);
    size_t below = 0;
    for (int64_t z = 0; z < *slice_count; z++) {
        double height = frames->height + (double)z * step;
        while (below + 1 < count && frames[below + 1].height <= height + CT_DICOM_TOLERANCE)
            below++;
        double rise = height - frames[below].height;
        bool is_between = below + 1 < count && rise > CT_DICOM_TOLERANCE;
        blends[z] = (ct_dicom_blend){below, is_between ? rise / step_before(frames, below + 1) : 0};
    }
    stack->blends = blends;
    stack->largest_gap = largest / step * sqrt(ct_dot(grid->steps[2], grid->steps[2]));
    return CTPIPE_OK;
}

ctpipe_status ct_frames_place(ct_arena *arena, const ct_placed_frame *frames, size_t count,
                              ct_lattice *grid, int64_t *slice_count, ct_dicom_stack *stack,
                              ctpipe_error *error) {
    for (size_t i = 1; i < count; i++)
        if (step_before(frames, i) < CT_DICOM_TOLERANCE / 10)
            return ct_fail_input(
                error, CT_CAUSE_DOUBLED_SLICES,
                "a slice is doubled: %s and %s lie at one position, and are neither "
                "copies of one file nor parts of two acquisitions; remove one",
                ct_frame_name_of(&frames[i - 1]).text, ct_frame_name_of(&frames[i]).text);
    *grid = fit_lattice(frames, count);
    *slice_count = (int64_t)count;
    misfit found = find_misfit(frames, count, grid);
    if (found.count == 0 && found.distance <= CT_DICOM_TOLERANCE)
        return CTPIPE_OK;
    if (found.count == 0)
        return ct_warn(&stack->doubts, error, "slices_rounded",
                       "its slices lie up to %s mm from the even grid that they were put on",
                       ct_rounded(found.distance, 2).text);
    ctpipe_error cause;
    explain(frames, count, found, &cause);
    ctpipe_status status = place_unevenly(arena, frames, count, grid, slice_count, stack, error);
    if (status == CTPIPE_ERROR_INPUT)
        return ct_fail_input(error, CT_CAUSE_UNEVEN_SLICES, "%s", cause.message);
    CT_TRY(status);
    stack->unevenness = ct_arena_copy(arena, cause.message, strlen(cause.message), error);
    return stack->unevenness ? CTPIPE_OK : ct_failure(error);
}
