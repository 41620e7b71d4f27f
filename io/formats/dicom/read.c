#include "core/base/text.h"
#include "io/formats/dicom/interpolate.h"
#include "io/formats/dicom/slices.h"
#include "io/formats/format.h"
#include "io/voxels/values.h"

static ctpipe_status plan_values(const ct_dicom_stack *stack, ct_scan *scan, ctpipe_error *error) {
    if (stack->blends && !scan->settings.as_labels)
        return ct_dicom_plan_interpolation(scan, error);
    size_t count = stack->slice_count;
    ct_encoding *encodings = ct_alloc(count, sizeof *encodings, error);
    if (!encodings)
        return ct_failure(error);
    for (size_t i = 0; i < count; i++)
        encodings[i] = ct_dicom_encoding(stack, &stack->slices[i]);
    ctpipe_status status = ct_values_plan(encodings, count, scan, error);
    ct_free(encodings);
    return status;
}

static ctpipe_status warn(const ct_dicom_stack *stack, uint32_t flags, ct_scan *scan,
                          ctpipe_error *error) {
    for (size_t i = 0; i < stack->doubts.count && !scan->settings.as_labels; i++)
        CT_TRY(ct_warn(scan->warnings, error, stack->doubts.items[i].code, "%s: %s", scan->path,
                       stack->doubts.items[i].message));
    if (stack->blends)
        CT_TRY(ct_warn(
            scan->warnings, error, "slices_interpolated",
            "%s: its %zu uneven slices became %lld, %s mm apart; the largest gap was %s mm",
            scan->path, stack->slice_count, (long long)stack->grid.size[2],
            ct_rounded(stack->grid.spacing[2], 5).text, ct_rounded(stack->largest_gap, 5).text));
    if (flags & CT_DICOM_IS_LOSSY)
        CT_TRY(ct_warn(scan->warnings, error, "dicom_lossy",
                       "%s: the series has been through lossy compression", scan->path));
    if (stack->scouts_left_out == 0)
        return CTPIPE_OK;
    return ct_warn(scan->warnings, error, "dicom_scout",
                   "%s: left out %zu scout view or screen capture%s among the series' slices",
                   scan->path, stack->scouts_left_out, stack->scouts_left_out == 1 ? "" : "s");
}

static ctpipe_status open_series(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    const ct_dicom_series *series = opening->source->series;
    const ct_dicom_stack *stack = series->stack;
    if (series->problem)
        return ct_fail_input(error, series->cause, "%s", series->problem);
    if (stack->blends && !scan->settings.interpolates_uneven)
        return ct_fail_input(
            error, CT_CAUSE_UNEVEN_SLICES,
            "%s: DICOM series %lld: %s; `uneven: interpolate` in %s puts it on an even grid",
            series->folder, (long long)series->number, stack->unevenness,
            ct_place_of_keys(&scan->settings));
    scan->grid = stack->grid;
    scan->format_state = stack;
    scan->files =
        ct_arena_alloc(scan->warnings->arena, series->file_count, sizeof *scan->files, error);
    if (!scan->files)
        return ct_failure(error);
    uint32_t flags = 0;
    for (size_t i = 0; i < series->file_count; i++) {
        CT_TRY(ct_file_stat(series->files[i], &scan->files[i], error));
        CT_TRY(ct_dicom_check_unchanged(&scan->files[i], &stack->storage[i], error));
        scan->file_count++;
        flags |= stack->storage[i].flags;
    }
    scan->compressed = flags & CT_DICOM_NEEDS_DECODING;
    CT_TRY(plan_values(stack, scan, error));
    scan->peak_bytes += ct_dicom_reading_bytes(scan);
    return warn(stack, flags, scan, error);
}

/* Files become a series before anything is opened: see ct_dicom_group. */
static bool probe(const ct_opening *opening) {
    return opening->source->series != NULL;
}

const ct_format ct_dicom_format = {
    .name = "DICOM",
    .probe = probe,
    .open = open_series,
    .read = ct_dicom_read_slices,
};
