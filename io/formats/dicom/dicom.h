/* DICOM series: finding them among files, and reading them. */
#ifndef CT_IO_FORMATS_DICOM_DICOM_H
#define CT_IO_FORMATS_DICOM_DICOM_H

#include "io/formats/scan.h"
#include "io/formats/tag.h"

typedef enum ct_dicom_object_kind {
    CT_DICOM_STRUCTURE_SET,
    CT_DICOM_SEGMENTATION,
    CT_DICOM_DOSE
} ct_dicom_object_kind;

/* A file that says something about another series. A UID is "" where it has none. */
typedef struct ct_dicom_object {
    ct_dicom_object_kind kind;
    const char *path, *instance_uid, *frame_uid, *referenced_uid;
    const struct ct_dicom_series *series; /* its own */
} ct_dicom_object;

typedef struct ct_dicom_series {
    const char *study_uid, *frame_uid, *sop_class;
    const char *uid, *modality, *description; /* "" where the files have none */
    int64_t number;
    /* Where a series repeats its positions, each pass is one of these, numbered from 1 in the
     * order of time. Otherwise 0. */
    int32_t acquisition;
    const char *patient;        /* the ID or, without one, the name */
    const char *foreign_syntax; /* the compression of its first file if GDCM lacks that, or "" */
    const ct_tag *tags;       /* for each of the query's keywords; NULL if no file could be read */
    double thickness, length; /* in mm, of a slice and from first to last; 0 if unknown */
    int64_t slice_count;      /* frames included */
    bool is_scout;            /* it holds only localizers and screen captures */
    const char *folder;       /* the deepest that holds all its files */
    const char **files;
    size_t file_count;
    size_t first_index;  /* of files[0] among those that were grouped */
    const char *problem; /* why reading it will fail, if that is known already; else NULL */
    ct_cause cause;      /* of the problem */
    bool is_damaged;     /* the problem is an unreadable file, so the counts may be short */
    const struct ct_dicom_stack *stack; /* NULL with a problem */
    ct_dicom_object *objects;           /* those of its own files that are such */
    size_t object_count;
    /* The objects of any scope that name this series or, naming none, share its frame of
     * reference. Copies of one object count once. */
    const ct_dicom_object **referrers;
    size_t referrer_count;
} ct_dicom_series;

/* False unless both are series that name their frames of reference. */
bool ct_dicom_frames_differ(const ct_dicom_series *a, const ct_dicom_series *b);

/* What to read of each header beyond the usual, and what is known already. */
typedef struct ct_dicom_query {
    const char **keywords; /* one that DICOM does not have is CTPIPE_ERROR_USAGE */
    size_t keyword_count;
    struct ct_dicom_cache *cache; /* see cache.h; may be NULL */
} ct_dicom_query;

/* By its first bytes, by the extension .dcm, or for a blank or very short file by its neighbours'
 * names. Works in a build without GDCM too. */
bool ct_dicom_detect(const char *path);
/* Groups files that ct_dicom_detect took, ordered by folder, series number and UID. A file that
 * cannot be read, or a build without GDCM, gives a series with a `problem` rather than an error.
 * Copies of a series in several folders stay apart; its parts in several folders are joined. */
ctpipe_status ct_dicom_group(ct_exec *exec, ct_arena *arena, const char *const *files,
                             size_t file_count, ct_dicom_series **series, size_t *series_count);
/* The same, where files whose `scopes` differ never share a series. */
ctpipe_status ct_dicom_group_within(ct_exec *exec, ct_arena *arena, const ct_dicom_query *query,
                                    const char *const *files, const char *const *scopes,
                                    size_t file_count, ct_dicom_series **series,
                                    size_t *series_count);

#endif
