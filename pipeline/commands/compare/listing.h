/* The volumes and pictures in a folder of results. */
#ifndef CT_PIPELINE_COMMANDS_COMPARE_LISTING_H
#define CT_PIPELINE_COMMANDS_COMPARE_LISTING_H

#include "core/exec/exec.h"

typedef struct ct_listed_file {
    const char *path, *relative;
    bool is_picture;
    bool is_labels; /* a record says that it holds labels or a mask */
} ct_listed_file;

/* Starts as {0}. */
typedef struct ct_listing {
    ct_listed_file *files; /* sorted by `relative` */
    size_t count;
    bool has_labels;
} ct_listing;

/* Fails if any part of the folder cannot be read, since that could hide a difference. */
ctpipe_status ct_list_results(ct_exec *exec, ct_arena *arena, const char *folder,
                              ct_listing *listing);
/* Sets `is_labels` and `has_labels` from the folder's records, if it has any. */
ctpipe_status ct_mark_labels(const char *folder, ct_listing *listing, ctpipe_error *error);

#endif
