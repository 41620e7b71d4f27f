/* Keeping files that stand in the way of new ones. They go to .ctpipe/replaced/N/, under the paths
 * that they had, where N counts from 1 and is the first under which none of them is taken. */
#ifndef CT_PIPELINE_RESULTS_FOLDER_REPLACED_H
#define CT_PIPELINE_RESULTS_FOLDER_REPLACED_H

#include "core/base/warnings.h"
#include "io/file/file.h"
#include "pipeline/results/folder/folder.h"

/* What stands at a path that is about to be written. */
typedef struct ct_occupant {
    bool exists;          /* false for a folder too, which no file can replace */
    ct_checksum checksum; /* empty for a link, or a file that may not be read */
} ct_occupant;

/* Reads the whole file, since an edit can leave size and time as they were. */
ctpipe_status ct_find_occupant(const ct_folder *folder, const char *path, ct_occupant *occupant,
                               ctpipe_error *error);
bool ct_occupant_is(const ct_occupant *occupant, const ct_checksum *checksum);

/* The folder that has room for all of `paths`, relative to the output folder; NULL on failure. */
const char *ct_replaced_folder(const ct_folder *folder, ct_arena *arena, const char *const *paths,
                               size_t count, ctpipe_error *error);
/* Moves the files there, with the warning `replaced_file`. */
ctpipe_status ct_keep_replaced(const ct_folder *folder, const char *const *paths, size_t count,
                               ct_warnings *warnings, ctpipe_error *error);

#endif
