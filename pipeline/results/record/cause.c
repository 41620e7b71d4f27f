/* The cause of a record that is not ok. Release 0.1.0 recorded none, but its messages will never
 * change, so for its records the cause is told from their wording. */
#include "pipeline/results/record/record.h"

#include <string.h>

/* The first that fits counts. New errors do not belong here: they name their cause themselves. */
static const struct {
    const char *words;
    ct_cause cause;
} first_release_wordings[] = {
    {"cannot open: No such file", CT_CAUSE_MISSING_FILE},
    {"and the .img is missing", CT_CAUSE_MISSING_FILE},
    {": cannot open: ", CT_CAUSE_CANNOT_READ},
    {": cannot read: ", CT_CAUSE_CANNOT_READ},
    {", not a file", CT_CAUSE_CANNOT_READ},
    {": changed while it was ", CT_CAUSE_FILE_CHANGING},
    {" its header was read", CT_CAUSE_FILE_CHANGING},
    {": the file is empty", CT_CAUSE_UNKNOWN_FORMAT},
    {": not NIfTI or MetaImage", CT_CAUSE_UNKNOWN_FORMAT},
    {": the file is cut short", CT_CAUSE_CUT_SHORT},
    {": the compressed data is corrupt", CT_CAUSE_CORRUPT_DATA},
    {": it is 4D, with ", CT_CAUSE_FRAME_NEEDED},
    {": it has no frame ", CT_CAUSE_FRAME_NEEDED},
    {"set the input's non_finite", CT_CAUSE_NON_FINITE},
    {"too large for float32", CT_CAUSE_NON_FINITE},
    {", but labels must ", CT_CAUSE_BAD_LABELS},
    {": has no labels (", CT_CAUSE_NO_LABELS},
    {") is not the image's (", CT_CAUSE_GRID_MISMATCH},
    {"uneven slice steps, ", CT_CAUSE_UNEVEN_SLICES},
    {"its slices do not lie on one even line", CT_CAUSE_UNEVEN_SLICES},
    {": a slice is doubled: ", CT_CAUSE_DOUBLED_SLICES},
    {": its slices have ", CT_CAUSE_MIXED_SLICES},
    {": DICOM series ", CT_CAUSE_BAD_HEADER},
    {": it is cut short", CT_CAUSE_UNREADABLE_SLICE},
    {": it is empty", CT_CAUSE_UNREADABLE_SLICE},
    {": it has no series UID", CT_CAUSE_UNREADABLE_SLICE},
    {" pixel data ", CT_CAUSE_UNREADABLE_SLICE},
    {"transfer syntax", CT_CAUSE_UNREADABLE_SLICE},
    {"GDCM", CT_CAUSE_UNREADABLE_SLICE},
    {": the affine is ", CT_CAUSE_BAD_GEOMETRY},
    {": the spacing of axis ", CT_CAUSE_BAD_GEOMETRY},
    {": its qform is no rotation", CT_CAUSE_BAD_GEOMETRY},
    {": nothing to crop to", CT_CAUSE_EMPTY_REGION},
    {": no voxel is above ", CT_CAUSE_EMPTY_REGION},
    {": there is no voxel ", CT_CAUSE_EMPTY_REGION},
    {"out of memory", CT_CAUSE_OUT_OF_MEMORY},
    {" of memory, and ", CT_CAUSE_OUT_OF_MEMORY},
    {" of GPU memory, and ", CT_CAUSE_OUT_OF_MEMORY},
    {"CUDA cannot ", CT_CAUSE_GPU_FAILED},
    {": cannot write: ", CT_CAUSE_CANNOT_WRITE},
    {": cannot create: ", CT_CAUSE_CANNOT_WRITE},
    {": cannot sync: ", CT_CAUSE_CANNOT_WRITE},
    {": cannot move: ", CT_CAUSE_CANNOT_WRITE},
    {": cannot make ", CT_CAUSE_CANNOT_WRITE},
    {": not NIfTI: ", CT_CAUSE_BAD_HEADER},
    {"not supported", CT_CAUSE_BAD_HEADER},
    {": its ", CT_CAUSE_BAD_HEADER},
};

/* A stage's failure reads "<scan>: <stage>: <reason>". */
static bool blames_a_stage(const ct_record *record) {
    for (const char *at = record->error; (at = strstr(at, ": ")); at++)
        for (size_t i = 0; i < record->stage_count; i++) {
            size_t length = strlen(record->stages[i].name);
            if (strncmp(at + 2, record->stages[i].name, length) == 0 && at[2 + length] == ':')
                return true;
        }
    return false;
}

static ct_cause cause_from_wording(const ct_record *record) {
    for (size_t i = 0; i < CT_COUNT(first_release_wordings); i++)
        if (strstr(record->error, first_release_wordings[i].words))
            return first_release_wordings[i].cause;
    if (blames_a_stage(record))
        return CT_CAUSE_STAGE_FAILED;
    return strstr(record->error, " past the limit of ") ? CT_CAUSE_PAST_LIMIT : CT_CAUSE_BAD_INPUT;
}

const char *ct_record_cause(const ct_record *record) {
    if (record->status == CT_RECORD_OK || record->status == CT_RECORD_SKIPPED)
        return NULL;
    if (record->cause)
        return record->cause;
    if (record->status == CT_RECORD_INCOMPLETE)
        return ct_cause_code(record->error ? CT_CAUSE_SHARED_OUTPUT : CT_CAUSE_INTERRUPTED);
    return ct_cause_code(record->error ? cause_from_wording(record) : CT_CAUSE_BAD_INPUT);
}
