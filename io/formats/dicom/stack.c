#include "io/formats/dicom/stack.h"

#include "core/base/text.h"
#include "core/volume/grid.h"
#include "core/volume/volume.h"
#include "io/file/path.h"
#include "io/voxels/block.h"

#include <stdio.h>
#include <stdlib.h>

/* Directions are written with few digits, so they are unit and square only so far. */
#define DIRECTION_SLACK 0.01
#define NIFTI_SCANNER_SPACE 1

typedef struct placed_frame {
    const ct_dicom_header *header;
    const ct_dicom_frame *tags;
    double height; /* along the slices' normal */
} placed_frame;

/* In LPS: where voxel 0 lies, and the step along each axis. */
typedef struct lattice {
    double origin[3], steps[3][3];
} lattice;

typedef struct frame_name {
    char text[300];
} frame_name;

static frame_name name_of(const placed_frame *frame) {
    frame_name name;
    const char *file = ct_path_name(frame->header->path);
    if (frame->header->storage.frame_count > 1)
        snprintf(name.text, sizeof name.text, "frame %td of %s",
                 frame->tags - frame->header->frames + 1, file);
    else
        snprintf(name.text, sizeof name.text, "%s", file);
    return name;
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static const char *pixel_fault(const ct_dicom_storage *storage) {
    const ct_dicom_layout *layout = &storage->layout;
    int bits = layout->bits_allocated;
    if (!(storage->flags & CT_DICOM_IS_GREY))
        return "is in colour";
    if (storage->flags & CT_DICOM_HAS_LOOKUP_TABLE)
        return "gives its values by a modality lookup table, which is not supported";
    if (layout->rows == 0 || layout->columns == 0)
        return "has no Rows or Columns";
    if (bits != 8 && bits != 16 && bits != 32)
        return "has a BitsAllocated other than 8, 16 or 32";
    /* GDCM and pydicom put the two halves of such a pixel together in opposite orders. */
    if (bits == 32 && (storage->flags & CT_DICOM_IS_BIG_ENDIAN))
        return "has 32-bit big-endian pixels, which are not supported";
    bool is_shifted = layout->high_bit + 1 > layout->bits_stored;
    if (layout->bits_stored == 0 || layout->high_bit >= bits ||
        layout->high_bit + 1 < layout->bits_stored ||
        (is_shifted && (storage->flags & CT_DICOM_NEEDS_DECODING)))
        return "has a BitsStored and HighBit that do not fit together";
    return NULL;
}

/* Each test fails for NaN. */
static const char *tag_fault(const ct_dicom_frame *tags) {
    const double *row = tags->orientation, *column = row + 3;
    if (!isfinite(dot(tags->position, tags->position)))
        return "has no valid ImagePositionPatient";
    if (!(fabs(dot(row, row) - 1) < DIRECTION_SLACK &&
          fabs(dot(column, column) - 1) < DIRECTION_SLACK &&
          fabs(dot(row, column)) < DIRECTION_SLACK))
        return "has no valid ImageOrientationPatient";
    if (!(tags->pixel_spacing[0] > 0 && tags->pixel_spacing[1] > 0))
        return "has no valid PixelSpacing";
    if (!(fabs(tags->slope) > 0) || isnan(tags->intercept))
        return "has a RescaleSlope of 0, or a slope or intercept that is not a number";
    return NULL;
}

static lattice plane_of(const ct_dicom_frame *tags) {
    lattice plane = {0};
    for (int i = 0; i < 3; i++) {
        plane.origin[i] = tags->position[i];
        plane.steps[0][i] = tags->orientation[i] * tags->pixel_spacing[1];
        plane.steps[1][i] = tags->orientation[3 + i] * tags->pixel_spacing[0];
    }
    return plane;
}

/* How far a frame's worst corner is from where `grid` would put it as slice `index`. */
static double misplacement(const placed_frame *frame, const lattice *grid, size_t index) {
    const ct_dicom_layout *layout = &frame->header->storage.layout;
    lattice own = plane_of(frame->tags);
    double worst = 0;
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? layout->columns - 1 : 0, y = corner & 2 ? layout->rows - 1 : 0;
        double gap[3];
        for (int i = 0; i < 3; i++)
            gap[i] = own.origin[i] - grid->origin[i] - (double)index * grid->steps[2][i] +
                     x * (own.steps[0][i] - grid->steps[0][i]) +
                     y * (own.steps[1][i] - grid->steps[1][i]);
        worst = fmax(worst, sqrt(dot(gap, gap)));
    }
    return worst;
}

static const char *difference(const placed_frame *frame, const placed_frame *first) {
    const ct_dicom_layout *a = &frame->header->storage.layout, *b = &first->header->storage.layout;
    if (a->rows != b->rows || a->columns != b->columns)
        return "mixed sizes";
    if (frame->tags->rescale_tags != first->tags->rescale_tags)
        return "a RescaleSlope or RescaleIntercept in only some";
    lattice plane = plane_of(first->tags);
    memcpy(plane.origin, frame->tags->position, sizeof plane.origin);
    if (misplacement(frame, &plane, 0) <= CT_DICOM_TOLERANCE)
        return NULL;
    const double *spacing = frame->tags->pixel_spacing, *expected = first->tags->pixel_spacing;
    return spacing[0] != expected[0] || spacing[1] != expected[1] ? "mixed pixel spacings"
                                                                  : "mixed orientations";
}

static ctpipe_status check_frames(const placed_frame *frames, size_t count, ctpipe_error *error) {
    for (size_t i = 0; i < count; i++) {
        const char *fault = pixel_fault(&frames[i].header->storage);
        if (fault || (fault = tag_fault(frames[i].tags)))
            return ct_fail_input(error, CT_CAUSE_BAD_HEADER, "%s %s", name_of(&frames[i]).text,
                                 fault);
        if ((fault = difference(&frames[i], &frames[0])))
            return ct_fail_input(error, CT_CAUSE_MIXED_SLICES,
                                 "its slices have %s: %s differs from %s", fault,
                                 name_of(&frames[i]).text, name_of(&frames[0]).text);
    }
    return CTPIPE_OK;
}

static void normal_of(const ct_dicom_frame *tags, double normal[3]) {
    const double *row = tags->orientation, *column = row + 3;
    for (int i = 0; i < 3; i++)
        normal[i] = row[(i + 1) % 3] * column[(i + 2) % 3] - row[(i + 2) % 3] * column[(i + 1) % 3];
}

static int by_height(const void *left, const void *right) {
    const placed_frame *a = left, *b = right;
    if (a->height != b->height)
        return a->height < b->height ? -1 : 1;
    if (a->header != b->header)
        return a->header < b->header ? -1 : 1;
    return (a->tags > b->tags) - (a->tags < b->tags);
}

/* The least-squares line through the positions, so that their rounding averages out. It is found
 * as a correction to the line between the ends, which leaves exact positions exact. */
static lattice fit_lattice(const placed_frame *frames, size_t count) {
    const ct_dicom_frame *first = frames[0].tags, *last = frames[count - 1].tags;
    lattice grid = plane_of(first);
    double n = (double)count, middle = (n - 1) / 2;
    if (count == 1) {
        normal_of(first, grid.steps[2]);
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

static double step_before(const placed_frame *frames, size_t index) {
    return frames[index].height - frames[index - 1].height;
}

/* Says why the slices do not lie on one lattice. `worst` is the one furthest from it. */
static ctpipe_status refuse_positions(const placed_frame *frames, size_t count, size_t worst,
                                      double distance, ctpipe_error *error) {
    size_t shortest = 1, longest = 1;
    for (size_t i = 2; i < count; i++) {
        shortest = step_before(frames, i) < step_before(frames, shortest) ? i : shortest;
        longest = step_before(frames, i) > step_before(frames, longest) ? i : longest;
    }
    double low = step_before(frames, shortest), high = step_before(frames, longest);
    if (high - low <= CT_DICOM_TOLERANCE)
        return ct_fail_input(error, CT_CAUSE_UNEVEN_SLICES,
                             "its slices do not lie on one even line: %s is %s mm off it",
                             name_of(&frames[worst]).text, ct_rounded(distance, 3).text);
    double multiple = round(high / low);
    bool has_gap = multiple >= 2 && fabs(high / low - multiple) < 0.1;
    return ct_fail_input(
        error, CT_CAUSE_UNEVEN_SLICES,
        "%suneven slice steps, %s mm between %s and %s but %s mm between %s and %s",
        has_gap ? "a slice seems to be missing: " : "", ct_rounded(high, 5).text,
        name_of(&frames[longest - 1]).text, name_of(&frames[longest]).text, ct_rounded(low, 5).text,
        name_of(&frames[shortest - 1]).text, name_of(&frames[shortest]).text);
}

static ctpipe_status check_positions(const placed_frame *frames, size_t count, const lattice *grid,
                                     ctpipe_error *error) {
    size_t worst = 0;
    double distance = 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && step_before(frames, i) < CT_DICOM_TOLERANCE / 10)
            return ct_fail_input(
                error, CT_CAUSE_DOUBLED_SLICES,
                "a slice is doubled: %s and %s lie at one position (a duplicate file, "
                "or several phases in one series)",
                name_of(&frames[i - 1]).text, name_of(&frames[i]).text);
        double own = misplacement(&frames[i], grid, i);
        if (own > distance) {
            distance = own;
            worst = i;
        }
    }
    return distance <= CT_DICOM_TOLERANCE ? CTPIPE_OK
                                          : refuse_positions(frames, count, worst, distance, error);
}

static ctpipe_grid grid_of(const lattice *lps, const placed_frame *first, size_t count) {
    const ct_dicom_layout *layout = &first->header->storage.layout;
    ctpipe_grid grid = {.size = {layout->columns, layout->rows, (int64_t)count},
                        .space_code = NIFTI_SCANNER_SPACE};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 4; axis++) {
            double value = axis < 3 ? lps->steps[axis][i] : lps->origin[i];
            grid.affine[i][axis] = i < 2 ? 0 - value : 0 + value; /* neither gives -0 */
        }
    for (int axis = 0; axis < 2; axis++)
        grid.spacing[axis] = ct_block_spacing(&grid, axis, first->tags->pixel_spacing[1 - axis]);
    grid.spacing[2] = ct_grid_column_length(&grid, 2);
    return grid;
}

static ctpipe_status arrange(placed_frame *frames, size_t count, ctpipe_grid *grid,
                             ctpipe_error *error) {
    CT_TRY(check_frames(frames, count, error));
    double normal[3];
    normal_of(frames[0].tags, normal);
    for (size_t i = 0; i < count; i++)
        frames[i].height = dot(frames[i].tags->position, normal);
    qsort(frames, count, sizeof *frames, by_height);
    lattice lps = fit_lattice(frames, count);
    CT_TRY(check_positions(frames, count, &lps, error));
    *grid = grid_of(&lps, &frames[0], count);
    return ct_grid_check(grid, CTPIPE_ERROR_INPUT, error);
}

static ctpipe_status keep_order(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                const placed_frame *frames, ct_dicom_stack *stack,
                                ctpipe_error *error) {
    size_t slice_count = (size_t)stack->grid.size[2];
    ct_dicom_storage *storage = ct_arena_alloc(arena, count, sizeof *storage, error);
    ct_dicom_slice *slices = ct_arena_alloc(arena, slice_count, sizeof *slices, error);
    if (!storage || !slices)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        storage[i] = headers[i].storage;
    for (size_t i = 0; i < slice_count; i++) {
        const placed_frame *frame = &frames[i];
        const char *uid = frame->header->instance_uid;
        slices[i] = (ct_dicom_slice){.file = (size_t)(frame->header - headers),
                                     .frame = frame->tags - frame->header->frames,
                                     .slope = frame->tags->slope,
                                     .intercept = frame->tags->intercept,
                                     .instance_uid = ct_arena_copy(arena, uid, strlen(uid), error)};
        if (!slices[i].instance_uid)
            return ct_failure(error);
        memcpy(slices[i].position, frame->tags->position, sizeof slices[i].position);
    }
    memcpy(stack->orientation, frames->tags->orientation, sizeof stack->orientation);
    memcpy(stack->pixel_spacing, frames->tags->pixel_spacing, sizeof stack->pixel_spacing);
    stack->thickness = frames->tags->thickness;
    stack->slice_count = slice_count;
    stack->storage = storage;
    stack->slices = slices;
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_stack_make(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                  ct_dicom_stack *stack, ctpipe_error *error) {
    size_t frame_count = 0;
    for (size_t i = 0; i < count; i++)
        frame_count += (size_t)headers[i].storage.frame_count;
    if (frame_count == 0)
        return ct_fail(error, CTPIPE_ERROR_INPUT, "it holds no images");
    placed_frame *frames = ct_alloc(frame_count, sizeof *frames, error), *next = frames;
    if (!frames)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        for (int64_t k = 0; k < headers[i].storage.frame_count; k++)
            *next++ = (placed_frame){&headers[i], &headers[i].frames[k], 0};
    ctpipe_status status = arrange(frames, frame_count, &stack->grid, error);
    if (status == CTPIPE_OK)
        status = keep_order(arena, headers, count, frames, stack, error);
    ct_free(frames);
    return status;
}
