/* RT structure sets. Opening one lists its structures; their points are fetched when it is read. */
#include "io/formats/dicom/labels/object.h"
#include "io/voxels/contours.h"

#include <math.h>

_Static_assert(CT_DICOM_MAX_STRUCTURES == CT_MAX_STRUCTURES, "the helper refuses what we would");

/* Of each point: in the helper as text and as numbers, and here. */
#define POINT_BYTES 128

static bool probe(const ct_opening *opening) {
    return ct_dicom_holds_object(opening, CT_DICOM_STRUCTURE_SET);
}

/* A converted scan may be stored in any order, and does not say which axis ran across its slices.
 * The contours do: each structure votes for the axis that its normal is nearest to. */
static void turn_to_slices(const ct_dicom_structure *listed, size_t count, ct_planes *planes) {
    const ctpipe_grid *grid = &planes->grid;
    int64_t votes[3] = {0};
    for (const ct_dicom_structure *each = listed; each < listed + count; each++) {
        int nearest = 2;
        double best = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double *m = planes->from_lps[axis], *n = each->normal;
            double along =
                fabs(m[0] * n[0] + m[1] * n[1] + m[2] * n[2]) / hypot(hypot(m[0], m[1]), m[2]);
            nearest = along > best ? axis : nearest;
            best = fmax(best, along);
        }
        votes[nearest] += best > 0;
    }
    int across = 2;
    for (int axis = 0; axis < 2; axis++)
        across = votes[axis] > votes[across] ? axis : across;
    const ct_axes axes = {{across == 0, across == 2 ? 1 : 2, across}, {false}};
    const ctpipe_grid turned = ct_grid_permuted(grid, &axes);
    *planes = ct_planes_of_grid(&turned);
}

static ctpipe_status open_set(const ct_opening *opening, ct_scan *scan, ctpipe_error *error) {
    if (!opening->image_grid)
        return ct_fail_input(
            error, CT_CAUSE_UNKNOWN_FORMAT,
            "%s: it is an RT structure set, which has no voxels of its own; give it as "
            "the labels of the series that it was drawn on",
            scan->path);
    ct_dicom_call call = {.kind = CT_DICOM_ASK_STRUCTURES};
    CT_TRY(ct_dicom_open_object(opening, scan, &call, error));
    ct_planes *planes = ct_arena_alloc(scan->warnings->arena, 1, sizeof *planes, error);
    if (!planes || !ct_structures_of(scan, error))
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_dicom_image_planes(opening, scan->warnings->arena, planes, error));
    ct_dicom_structure *listed = call.payload;
    size_t count = call.payload_bytes / sizeof *listed;
    if (!opening->image_series)
        turn_to_slices(listed, count, planes);
    scan->grid = planes->grid;
    scan->stored_type = "contours";
    scan->format_state = planes;
    scan->structures->are_drawn = true;
    for (size_t i = 0; i < count; i++) {
        ct_dicom_structure *each = &listed[i];
        each->name[sizeof each->name - 1] = each->frame_uid[sizeof each->frame_uid - 1] = '\0';
        ct_structure structure = {.name = each->name,
                                  .number = (int32_t)each->number,
                                  .has_no_volume = each->contour_count == 0,
                                  .problem = ct_dicom_frame_problem(opening, each->frame_uid)};
        CT_TRY(ct_structure_add(scan, structure, error));
        scan->peak_bytes += POINT_BYTES * CT_MIN((size_t)each->point_count, CT_DICOM_MAX_POINTS);
    }
    return CTPIPE_OK;
}

static ctpipe_status fetch_and_paint(ct_exec *exec, ct_scan *scan, ct_arena *arena,
                                     const ct_voxel_observer *observer, ctpipe_volume *volume) {
    const ct_structures *all = scan->structures;
    char *wanted = ct_arena_alloc(arena, all->count + 1, 1, exec->error);
    if (!wanted)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < all->stroke_count; i++)
        wanted[all->strokes[i].structure] = 1;
    ct_dicom_call call = {CT_DICOM_ASK_CONTOURS, .argument = wanted, .argument_bytes = all->count};
    CT_TRY(ct_dicom_read_object(exec, scan, arena, &call));

    ct_contour *contours = NULL;
    size_t count = 0;
    for (size_t at = 0; at + sizeof(ct_dicom_contour) <= call.payload_bytes; count++) {
        ct_dicom_contour *head = (void *)((char *)call.payload + at);
        ct_contour contour = {(size_t)head->structure, (void *)(head + 1),
                              (size_t)head->point_count};
        at += sizeof *head;
        if (contour.structure >= all->count ||
            contour.count > (call.payload_bytes - at) / sizeof *contour.points)
            return ct_dicom_refuse_answer(scan, exec->error);
        at += contour.count * sizeof *contour.points;
        if (!(contours = ct_arena_grow(arena, contours, count, sizeof contour, exec->error)))
            return CTPIPE_ERROR_MEMORY;
        contours[count] = contour;
    }
    return ct_paint_contours(exec, scan, scan->format_state, contours, count, observer, volume);
}

static ctpipe_status read_set(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                              ctpipe_volume *volume) {
    ct_arena arena = {0};
    ctpipe_status status = fetch_and_paint(exec, scan, &arena, observer, volume);
    ct_arena_free(&arena);
    return status;
}

const ct_format ct_structure_set_format = {
    .name = "RTSTRUCT",
    .holds_only_labels = true,
    .probe = probe,
    .open = open_set,
    .read = read_set,
};
