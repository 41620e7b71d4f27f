/* Signs that a series which makes a sound volume is not the scan that was meant. */
#include "core/base/text.h"
#include "io/formats/dicom/geometry/frames.h"

#include <stdlib.h>
#include <string.h>

/* Steps of this many thicknesses leave a third of the body unseen. */
#define WIDE_STEP 1.5

/* Numbers that do not follow the positions say nothing. Nor do those of one pass among several,
 * which may start anywhere and alternate with the others'. */
static ctpipe_status doubt_numbers(const ct_placed_frame *frames, size_t count,
                                   ct_dicom_stack *stack, ctpipe_error *error) {
    int64_t first = frames->header->instance_number,
            last = frames[count - 1].header->instance_number;
    if (count < 3 || frames->header->acquisitions)
        return CTPIPE_OK;
    for (size_t i = 1; i < count; i++) {
        int64_t step =
            (int64_t)frames[i].header->instance_number - frames[i - 1].header->instance_number;
        if (step == 0 || (step > 0) != (last > first))
            return CTPIPE_OK;
    }
    int64_t low = CT_MIN(first, last), high = CT_MAX(first, last);
    if (high - CT_MIN(low, 1) < (int64_t)(count + stack->scouts_left_out))
        return CTPIPE_OK;
    return ct_warn(&stack->doubts, error, "dicom_incomplete",
                   "slices may be missing: there are %zu, with instance numbers from %lld to %lld",
                   count, (long long)low, (long long)high);
}

static ctpipe_status doubt_count(const ct_placed_frame *frames, size_t count, ct_dicom_stack *stack,
                                 ctpipe_error *error) {
    int32_t expected = frames->header->images_in_acquisition;
    if (frames->header->acquisitions || expected <= (int64_t)(count + stack->scouts_left_out))
        return CTPIPE_OK;
    return ct_warn(&stack->doubts, error, "dicom_incomplete",
                   "slices may be missing: there are %zu, and ImagesInAcquisition is %d", count,
                   expected);
}

static ctpipe_status doubt_step(const ct_placed_frame *frames, size_t count, ct_dicom_stack *stack,
                                ctpipe_error *error) {
    if (count < 2 || stack->blends)
        return CTPIPE_OK;
    double step = (frames[count - 1].height - frames->height) / (double)(count - 1);
    double thickness = frames->tags->thickness;
    if (!(thickness > 0 && step > WIDE_STEP * thickness))
        return CTPIPE_OK;
    return ct_warn(&stack->doubts, error, "dicom_gaps",
                   "its slices are %s mm apart but only %s mm thick; some may have been left out",
                   ct_rounded(step, 4).text, ct_rounded(thickness, 4).text);
}

/* A scan in several slabs goes through its acquisition numbers once, in one direction or another.
 * Two passes that fill each other's gaps go back and forth. */
static ctpipe_status doubt_order(const ct_placed_frame *frames, size_t count, ct_dicom_stack *stack,
                                 ctpipe_error *error) {
    const ct_dicom_frame *current = frames->tags, *before = NULL;
    for (size_t i = 1; i < count; i++) {
        const ct_dicom_frame *next = frames[i].tags;
        if (next->acquisition == current->acquisition)
            continue;
        if (before && before->acquisition == next->acquisition)
            return ct_warn(&stack->doubts, error, "dicom_interleaved",
                           "its slices alternate between the acquisitions %d and %d, so "
                           "neighbours may differ in breath or contrast",
                           next->acquisition, current->acquisition);
        before = current;
        current = next;
    }
    return CTPIPE_OK;
}

/* Doses, masks and corrected PET are derived by nature. */
static ctpipe_status doubt_type(const ct_dicom_header *header, ct_dicom_stack *stack,
                                ctpipe_error *error) {
    const char *type = header->image_type;
    bool is_derived =
        strstr(type, "DERIVED") == type || strstr(type, "MIP") || strstr(type, "MINIP");
    if (!is_derived || (strcmp(header->modality, "CT") != 0 && strcmp(header->modality, "MR") != 0))
        return CTPIPE_OK;
    return ct_warn(
        &stack->doubts, error, "dicom_derived",
        "it was computed from other images, as a MIP or a reformat is: its ImageType is %s", type);
}

ctpipe_status ct_frames_doubt(const ct_placed_frame *frames, size_t count, ct_dicom_stack *stack,
                              ctpipe_error *error) {
    CT_TRY(doubt_numbers(frames, count, stack, error));
    CT_TRY(doubt_count(frames, count, stack, error));
    CT_TRY(doubt_step(frames, count, stack, error));
    CT_TRY(doubt_order(frames, count, stack, error));
    return doubt_type(frames->header, stack, error);
}
