#include "io/formats/dicom/geometry/frames.h"

#include "io/file/path.h"

#include <stdio.h>
#include <string.h>

/* Directions are written with few digits, so they are unit and square only so far. */
#define DIRECTION_SLACK 0.01

ct_frame_name ct_frame_name_of(const ct_placed_frame *frame) {
    ct_frame_name name;
    const char *file = ct_path_name(frame->header->path);
    if (frame->header->storage.frame_count > 1)
        snprintf(name.text, sizeof name.text, "frame %td of %s",
                 frame->tags - frame->header->frames + 1, file);
    else
        snprintf(name.text, sizeof name.text, "%s", file);
    return name;
}

void ct_frame_normal(const ct_dicom_frame *tags, double normal[3]) {
    const double *row = tags->orientation, *column = row + 3;
    for (int i = 0; i < 3; i++)
        normal[i] = row[(i + 1) % 3] * column[(i + 2) % 3] - row[(i + 2) % 3] * column[(i + 1) % 3];
}

ct_lattice ct_frame_plane(const ct_dicom_frame *tags) {
    ct_lattice plane = {0};
    for (int i = 0; i < 3; i++) {
        plane.origin[i] = tags->position[i];
        plane.steps[0][i] = tags->orientation[i] * tags->pixel_spacing[1];
        plane.steps[1][i] = tags->orientation[3 + i] * tags->pixel_spacing[0];
    }
    return plane;
}

double ct_dicom_height(const ct_dicom_frame *frame, const ct_dicom_frame *reference) {
    double normal[3];
    ct_frame_normal(reference, normal);
    return ct_dot(frame->position, normal);
}

bool ct_frame_fits(const ct_placed_frame *frame, const ct_lattice *grid, double index, double step,
                   double *distance) {
    const ct_dicom_layout *layout = &frame->header->storage.layout;
    ct_lattice own = ct_frame_plane(frame->tags);
    double normal[3];
    ct_frame_normal(frame->tags, normal);
    bool is_rounded = true;
    *distance = 0;
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? layout->columns - 1 : 0, y = corner & 2 ? layout->rows - 1 : 0;
        double gap[3];
        for (int i = 0; i < 3; i++)
            gap[i] = own.origin[i] - grid->origin[i] - index * grid->steps[2][i] +
                     x * (own.steps[0][i] - grid->steps[0][i]) +
                     y * (own.steps[1][i] - grid->steps[1][i]);
        *distance = fmax(*distance, sqrt(ct_dot(gap, gap)));
        /* On a tilted grid, a slice that is off along the table is off within its plane too. */
        double across = ct_dot(gap, normal), rise = ct_dot(grid->steps[2], normal);
        is_rounded &= fabs(across) <= CT_DICOM_ROUNDING * step;
        for (int axis = 0; axis < 2; axis++) {
            const double *pixel = grid->steps[axis];
            double slant = rise > 0 ? across / rise * ct_dot(grid->steps[2], pixel) : 0;
            is_rounded &=
                fabs(ct_dot(gap, pixel) - slant) <= CT_DICOM_ROUNDING * ct_dot(pixel, pixel);
        }
    }
    return is_rounded || *distance <= CT_DICOM_TOLERANCE;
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
    if (!isfinite(ct_dot(tags->position, tags->position)))
        return "has no valid ImagePositionPatient";
    if (!(fabs(ct_dot(row, row) - 1) < DIRECTION_SLACK &&
          fabs(ct_dot(column, column) - 1) < DIRECTION_SLACK &&
          fabs(ct_dot(row, column)) < DIRECTION_SLACK))
        return "has no valid ImageOrientationPatient";
    if (!(tags->pixel_spacing[0] > 0 && tags->pixel_spacing[1] > 0))
        return "has no valid PixelSpacing";
    if (!(fabs(tags->slope) > 0) || isnan(tags->intercept))
        return "has a RescaleSlope of 0, or a slope or intercept that is not a number";
    return NULL;
}

static const char *difference(const ct_placed_frame *frame, const ct_placed_frame *first) {
    const ct_dicom_layout *a = &frame->header->storage.layout, *b = &first->header->storage.layout;
    if (a->rows != b->rows || a->columns != b->columns)
        return "mixed sizes";
    if (frame->tags->rescale_tags != first->tags->rescale_tags)
        return "a RescaleSlope or RescaleIntercept in only some";
    ct_lattice plane = ct_frame_plane(first->tags);
    memcpy(plane.origin, frame->tags->position, sizeof plane.origin);
    double distance, pixel = fmin(first->tags->pixel_spacing[0], first->tags->pixel_spacing[1]);
    if (ct_frame_fits(frame, &plane, 0, pixel, &distance))
        return NULL;
    const double *spacing = frame->tags->pixel_spacing, *expected = first->tags->pixel_spacing;
    return spacing[0] != expected[0] || spacing[1] != expected[1] ? "mixed pixel spacings"
                                                                  : "mixed orientations";
}

static size_t count_unlike(const ct_placed_frame *frames, size_t count,
                           const ct_placed_frame *model, const ct_placed_frame **first_unlike) {
    size_t unlike = 0;
    for (size_t i = 0; i < count; i++)
        if (difference(&frames[i], model) && unlike++ == 0)
            *first_unlike = &frames[i];
    return unlike;
}

ctpipe_status ct_frames_check(const ct_placed_frame *frames, size_t count, ctpipe_error *error) {
    for (const ct_placed_frame *frame = frames; frame < frames + count; frame++) {
        if (*frame->header->foreign_syntax)
            return ct_fail_input(
                error, CT_CAUSE_UNREADABLE_SLICE,
                "%s has the transfer syntax %s, which GDCM cannot decode; export it uncompressed",
                ct_frame_name_of(frame).text, frame->header->foreign_syntax);
        const char *fault = pixel_fault(&frame->header->storage);
        if (fault || (fault = tag_fault(frame->tags)))
            return ct_fail_input(error, CT_CAUSE_BAD_HEADER, "%s %s", ct_frame_name_of(frame).text,
                                 fault);
    }
    const ct_placed_frame *model = frames, *odd = frames, *other = frames;
    size_t unlike = count_unlike(frames, count, model, &odd);
    if (unlike == 0)
        return CTPIPE_OK;
    /* The first frame may itself be the odd one. */
    size_t unlike_odd = count_unlike(frames, count, odd, &other);
    if (unlike_odd > 0 && unlike_odd < unlike) {
        model = odd;
        odd = other;
        unlike = unlike_odd;
    }
    return ct_fail_input(error, CT_CAUSE_MIXED_SLICES, "its slices have %s: %s differs from %s",
                         difference(odd, model), ct_frame_name_of(odd).text,
                         unlike == 1 && count > 2 ? "all the others"
                                                  : ct_frame_name_of(model).text);
}
