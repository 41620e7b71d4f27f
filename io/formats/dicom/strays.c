/* A file that does not tell its series may be the first or last slice of any in its folder, whose
 * loss would leave no gap to notice. So it spoils them all. */
#include "io/formats/dicom/stack.h"

#include <string.h>

static bool is_slice(const ct_dicom_header *header) {
    return ct_dicom_has_position(header) && !(header->storage.flags & CT_DICOM_IS_LOCALIZER);
}

/* Damage that begins within the UID leaves its start, and takes the series number that follows. */
static bool has_cut_uid(const ct_dicom_header *header, const ct_dicom_header *folder,
                        size_t count) {
    size_t length = strlen(header->uid);
    if (!header->problem || header->number != 0 || length == 0)
        return false;
    for (size_t i = 0; i < count; i++)
        if (strncmp(folder[i].uid, header->uid, length) == 0 && folder[i].uid[length])
            return true;
    return false;
}

/* Anonymising takes the UID from all of a series or from none. */
static bool has_lost_uid(const ct_dicom_header *header, const ct_dicom_header *folder,
                         size_t count) {
    if (header->problem || *header->uid || !is_slice(header))
        return false;
    for (size_t i = 0; i < count; i++)
        if (folder[i].number == header->number && *folder[i].uid && is_slice(&folder[i]))
            return true;
    return false;
}

static bool any_has_uid(const ct_dicom_header *folder, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (*folder[i].uid)
            return true;
    return false;
}

static ctpipe_status mark_strays(ct_arena *arena, ct_dicom_header *folder, size_t count,
                                 ctpipe_error *error) {
    if (!any_has_uid(folder, count)) /* or each slice would search them all in vain */
        return CTPIPE_OK;
    for (ct_dicom_header *header = folder; header < folder + count; header++) {
        if (has_cut_uid(header, folder, count))
            header->uid = "";
        if (!has_lost_uid(header, folder, count))
            continue;
        header->problem = ct_arena_printf(
            arena, error, "%s: it has no series UID, unlike other slices of its series number",
            header->path);
        if (!header->problem)
            return ct_failure(error);
    }
    return CTPIPE_OK;
}

static bool is_stray(const ct_dicom_header *header) {
    return header->problem && !*header->uid;
}

ctpipe_status ct_dicom_spread_damage(ct_arena *arena, ct_dicom_header *folder, size_t count,
                                     bool *is_spread, ctpipe_error *error) {
    CT_TRY(mark_strays(arena, folder, count, error));
    size_t stray = 0, sound = 0;
    while (stray < count && !is_stray(&folder[stray]))
        stray++;
    while (sound < count && is_stray(&folder[sound]))
        sound++;
    *is_spread = stray < count && sound < count;
    if (!*is_spread)
        return CTPIPE_OK;
    const char *problem =
        ct_arena_printf(arena, error, "%s; it may be a slice of this series, so mend or remove it",
                        folder[stray].problem);
    for (size_t i = 0; i < count; i++)
        if (!folder[i].problem)
            folder[i].problem = problem;
    return problem ? CTPIPE_OK : ct_failure(error);
}
