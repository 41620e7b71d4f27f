/* Which of an export's structure sets and segmentations gives a case its labels. */
#include "core/volume/grid.h"
#include "io/formats/dicom/dicom.h"
#include "io/voxels/structures.h"
#include "pipeline/inputs/finding.h"

#include <string.h>

typedef enum closeness { NO_LABELS, UNRELATED, SAME_FRAME, DRAWN_ON_IT } closeness;

static closeness closeness_of(const ct_dicom_object *object, const ct_dicom_series *image) {
    if (object->kind == CT_DICOM_DOSE)
        return NO_LABELS;
    if (image && *image->uid && strcmp(object->referenced_uid, image->uid) == 0)
        return DRAWN_ON_IT;
    return image && *image->frame_uid && strcmp(object->frame_uid, image->frame_uid) == 0
               ? SAME_FRAME
               : UNRELATED;
}

static bool is_copy(const ct_dicom_object *a, const ct_dicom_object *b) {
    return *a->instance_uid && strcmp(a->instance_uid, b->instance_uid) == 0;
}

/* Keeps those that are closest to the image, each once, and gives how many they are. */
static size_t keep_closest(const ct_dicom_object **objects, size_t count,
                           const ct_dicom_series *image) {
    closeness best = UNRELATED;
    for (size_t i = 0; i < count; i++)
        best = CT_MAX(best, closeness_of(objects[i], image));
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_kept = closeness_of(objects[i], image) == best;
        for (size_t k = 0; k < kept && is_kept; k++)
            is_kept = !is_copy(objects[k], objects[i]);
        if (is_kept)
            objects[kept++] = objects[i];
    }
    return kept;
}

/* True of a file that cannot be opened, since it may be the right one. */
static bool may_hold_segments(const ct_dicom_object *object, const ct_segments *segments) {
    ct_arena arena = {0};
    ct_warnings warnings = {.arena = &arena};
    const ct_segments any = {segments->entries, segments->count, .allows_missing = true};
    const ctpipe_grid anywhere = ct_grid_make((int64_t[]){1, 1, 1}, (double[]){1, 1, 1});
    /* Only the names matter. A structure set needs some grid, and a segmentation has its own. */
    ct_read_settings settings = {.as_labels = true,
                                 .image_grid =
                                     object->kind == CT_DICOM_STRUCTURE_SET ? &anywhere : NULL,
                                 .segments = &any};
    ct_scan scan;
    bool may_hold = ct_scan_open(&(ct_source){object->path, object->series}, &settings, &warnings,
                                 &scan, &(ctpipe_error){0}) != CTPIPE_OK ||
                    scan.structures->stroke_count > 0;
    ct_arena_free(&arena);
    return may_hold;
}

/* If none has any of the names, the first is left to say which it has. */
static ctpipe_status keep_named(ct_exec *exec, const ct_dicom_object **objects, size_t *count,
                                const ct_segments *segments) {
    size_t kept = 0;
    for (size_t i = 0; i < *count && kept < 2; i++) {
        CT_TRY(ct_poll(exec));
        if (may_hold_segments(objects[i], segments))
            objects[kept++] = objects[i];
    }
    *count = CT_MAX(kept, 1);
    return CTPIPE_OK;
}

static ctpipe_status tell_of_none(ct_search *search, const ct_companion *labels,
                                  const char *fault) {
    *labels->fault =
        ct_arena_printf(search->arena, search->exec->error, "%s: %s", labels->source->path, fault);
    return *labels->fault ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_choose_drawn_labels(ct_search *search, const ct_companion *labels,
                                     const ct_dicom_object **objects, size_t count,
                                     bool *is_found) {
    count = keep_closest(objects, count, labels->image);
    *is_found = count > 0;
    if (count > 1 && labels->image && closeness_of(objects[0], labels->image) == UNRELATED)
        return tell_of_none(search, labels,
                            "no structure set or SEG in it refers to the case's series or to its "
                            "frame of reference; export the one that was drawn on it");
    if (count > 1 && labels->segments)
        CT_TRY(keep_named(search->exec, objects, &count, labels->segments));
    if (count == 1)
        *labels->source = (ct_source){objects[0]->path, objects[0]->series};
    if (count <= 1)
        return CTPIPE_OK;
    *labels->fault = ct_arena_printf(
        search->arena, search->exec->error,
        "%s: the labels could be %s or %s; name one of these files as the case's labels",
        labels->source->path, objects[0]->path, objects[1]->path);
    return *labels->fault ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_find_referring_labels(ct_search *search, const ct_companion *labels) {
    const ct_dicom_series *image = labels->image;
    ctpipe_error *error = search->exec->error;
    bool is_found = false;
    if (image && image->referrer_count > 0) {
        size_t bytes = image->referrer_count * sizeof(void *);
        const ct_dicom_object **objects = ct_arena_alloc(search->arena, bytes, 1, error);
        if (!objects)
            return CTPIPE_ERROR_MEMORY;
        memcpy((void *)objects, (const void *)image->referrers, bytes);
        CT_TRY(ct_choose_drawn_labels(search, labels, objects, image->referrer_count, &is_found));
    }
    if (is_found)
        return CTPIPE_OK;
    return tell_of_none(
        search, labels,
        image
            ? "no structure set or SEG among the inputs refers to this series, so "
              "'segments' has nothing to choose from; give the file or its folder as 'labels'"
            : "it is no DICOM series, so 'segments' cannot find its labels; give them as 'labels'");
}
