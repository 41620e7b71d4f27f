/* The headers that an earlier run has read, so that an unchanged export costs a look at each
 * file's times and no more.
 *
 * A header is filed under its file's path, inode, size, and times of modification and of change.
 * No program can set the last of these back. A cache that is damaged, or was made by another
 * version or for other keywords, counts as empty. */
#ifndef CT_IO_FORMATS_DICOM_CACHE_H
#define CT_IO_FORMATS_DICOM_CACHE_H

#include "core/base/text.h"
#include "io/formats/dicom/stack.h"

typedef struct ct_dicom_key {
    uint64_t halves[2];
} ct_dicom_key;

/* A file as it was just before its header was read or recalled. */
typedef struct ct_dicom_stamp {
    ct_dicom_key key;
    bool is_settled; /* it has not changed so lately that another change could leave its times */
    bool was_known;
} ct_dicom_stamp;

/* Not thread-safe. */
typedef struct ct_dicom_cache {
    ct_arena arena;
    uint64_t seed; /* stands for the version and the keywords */
    struct ct_dicom_entry **table;
    size_t table_size;
    ct_text next; /* the headers that were asked for, in the file's form */
    bool has_news;
} ct_dicom_cache;

/* Never fails: a cache that cannot be had is empty. It needs ct_dicom_cache_free. */
void ct_dicom_cache_load(ct_dicom_cache *cache, const char *path, const ct_dicom_query *query);
/* Whether the file is known, and so is DICOM. This costs less than ct_dicom_detect. */
bool ct_dicom_cache_has(const ct_dicom_cache *cache, const char *path);
/* Gives a header that has its `path` the size and time of its file and, if this returns true, all
 * the rest, which lives as long as the cache. That may be NULL. */
bool ct_dicom_cache_recall(const ct_dicom_cache *cache, ct_dicom_header *header,
                           ct_dicom_stamp *stamp);
/* Keeps the sound ones for the next run. */
void ct_dicom_cache_note(ct_dicom_cache *cache, const ct_dicom_header *headers,
                         const ct_dicom_stamp *stamps, size_t count);
/* Writes what was noted, if any of it is new. */
ctpipe_status ct_dicom_cache_save(ct_dicom_cache *cache, const char *path, ctpipe_error *error);
void ct_dicom_cache_free(ct_dicom_cache *cache);

#endif
