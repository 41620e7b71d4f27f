/* Finding the DICOM series among a folder's files. */
#ifndef CT_IO_DICOM_H
#define CT_IO_DICOM_H

#include "core/exec.h"

typedef struct ct_dicom_series {
    const char *uid, *modality, *description; /* "" where the files have none */
    int64_t number;
    int64_t slice_count; /* frames included */
    const char **files;
    size_t file_count;
    const char *problem; /* why reading it will fail, if that is known already; else NULL */
} ct_dicom_series;

/* By its first bytes. Works in a build without GDCM too. */
bool ct_dicom_detect(const char *path);
/* Groups files that ct_dicom_detect took, ordered by series number and then UID. A file that
 * cannot be read, or a build without GDCM, gives a series with a `problem` rather than an error. */
ctpipe_status ct_dicom_group(ct_exec *exec, ct_arena *arena, const char *const *files,
                             size_t file_count, ct_dicom_series **series, size_t *series_count);

#endif
