/* Structure sets, segmentations and doses, and the series that each refers to. */
#include "io/formats/dicom/stack.h"

#include <stdlib.h>
#include <string.h>

static const char *keep(ct_arena *arena, const char *text, ctpipe_error *error) {
    return ct_arena_copy(arena, text, strlen(text), error);
}

ctpipe_status ct_dicom_list_objects(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                    ct_dicom_series *series, ctpipe_error *error) {
    for (const ct_dicom_header *header = headers; header < headers + count; header++) {
        uint32_t flags = header->storage.flags;
        if (!(flags & (CT_DICOM_IS_STRUCTURE_SET | CT_DICOM_IS_SEGMENTATION | CT_DICOM_IS_DOSE)))
            continue;
        ct_dicom_object object = {.kind = flags & CT_DICOM_IS_STRUCTURE_SET ? CT_DICOM_STRUCTURE_SET
                                          : flags & CT_DICOM_IS_DOSE        ? CT_DICOM_DOSE
                                                                            : CT_DICOM_SEGMENTATION,
                                  .path = header->path,
                                  .instance_uid = keep(arena, header->instance_uid, error),
                                  .frame_uid = keep(arena, header->frame_uid, error),
                                  .referenced_uid = keep(arena, header->referenced_uid, error)};
        series->objects =
            ct_arena_grow(arena, series->objects, series->object_count, sizeof object, error);
        if (!series->objects || !object.instance_uid || !object.frame_uid || !object.referenced_uid)
            return ct_failure(error);
        series->objects[series->object_count++] = object;
    }
    return CTPIPE_OK;
}

/* An object under the UID by which it refers to a series: the series' own, or its frame's. */
typedef struct reference {
    const char *uid;
    const ct_dicom_object *object;
} reference;

static int by_uid(const void *left, const void *right) {
    const reference *a = left, *b = right;
    int order = strcmp(a->uid, b->uid);
    if (order == 0)
        order = strcmp(a->object->instance_uid, b->object->instance_uid);
    return order ? order : strcmp(a->object->path, b->object->path);
}

static bool is_same(const ct_dicom_object *a, const ct_dicom_object *b) {
    return strcmp(a->path, b->path) == 0 ||
           (*a->instance_uid && strcmp(a->instance_uid, b->instance_uid) == 0);
}

static ctpipe_status add_referrers(ct_arena *arena, const reference *all, size_t count,
                                   const char *uid, ct_dicom_series *series, ctpipe_error *error) {
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = (first + end) / 2;
        if (strcmp(all[middle].uid, uid) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first; *uid && i < count && strcmp(all[i].uid, uid) == 0; i++) {
        if (i > first && is_same(all[i - 1].object, all[i].object))
            continue;
        series->referrers =
            ct_arena_grow(arena, series->referrers, series->referrer_count, sizeof(void *), error);
        if (!series->referrers)
            return ct_failure(error);
        series->referrers[series->referrer_count++] = all[i].object;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_dicom_link_objects(ct_arena *arena, ct_dicom_series *series, size_t count,
                                    ctpipe_error *error) {
    reference *all = NULL;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < series[i].object_count; k++) {
            ct_dicom_object *object = &series[i].objects[k];
            object->series = &series[i];
            if (!(all = ct_arena_grow(arena, all, total, sizeof *all, error)))
                return ct_failure(error);
            all[total++] = (reference){
                *object->referenced_uid ? object->referenced_uid : object->frame_uid, object};
        }
    if (total == 0)
        return CTPIPE_OK;
    qsort(all, total, sizeof *all, by_uid);
    for (size_t i = 0; i < count; i++) {
        if (series[i].object_count > 0)
            continue;
        CT_TRY(add_referrers(arena, all, total, series[i].uid, &series[i], error));
        if (strcmp(series[i].uid, series[i].frame_uid) != 0)
            CT_TRY(add_referrers(arena, all, total, series[i].frame_uid, &series[i], error));
    }
    return CTPIPE_OK;
}

bool ct_dicom_frames_differ(const ct_dicom_series *a, const ct_dicom_series *b) {
    return a && b && *a->frame_uid && *b->frame_uid && strcmp(a->frame_uid, b->frame_uid) != 0;
}
