/* The output folder: its locks, and changes that cannot reach outside it.
 *
 * Paths are relative to the folder and may come from a record. They are walked one name at a time,
 * and neither ".." nor a symbolic link is followed. All but open and close are for any thread. */
#ifndef CT_PIPELINE_RESULTS_FOLDER_FOLDER_H
#define CT_PIPELINE_RESULTS_FOLDER_FOLDER_H

#include "core/exec/exec.h"

#include <sys/stat.h>

#define CT_STAGING_FOLDER ".ctpipe/staging"
#define CT_STALE_FOLDER ".ctpipe/stale"
#define CT_REPLACED_FOLDER ".ctpipe/replaced"
#define CT_WRITTEN_FOLDER ".ctpipe/written"

typedef struct ct_folder {
    const char *path;
    int root, lock_file;
    bool has_locks; /* false on a file system without them, where every lock is granted */
} ct_folder;

/* Makes what is missing. Keeps the pointer `path`. */
ctpipe_status ct_folder_open(ct_folder *folder, const char *path, ctpipe_error *error);
/* The same for a folder that is no run's, such as that of restored predictions. */
ctpipe_status ct_folder_open_without_records(ct_folder *folder, const char *path,
                                             ctpipe_error *error);
/* Makes nothing, and has no locks. */
ctpipe_status ct_folder_open_as_it_is(ct_folder *folder, const char *path, ctpipe_error *error);
void ct_folder_close(ct_folder *folder);

/* Keeps other runs, not this one's threads, from the case `name`. It does not wait, and the lock
 * ends with the process. */
ctpipe_status ct_folder_lock(const ct_folder *folder, const char *name, bool *granted,
                             ctpipe_error *error);
/* The same, but it waits, until a cancel. */
ctpipe_status ct_folder_await_lock(const ct_folder *folder, const char *name, ct_exec *exec);
void ct_folder_unlock(const ct_folder *folder, const char *name);
/* Sleeps before another try for a lock. */
void ct_folder_pause(void);

/* Like lstat, with an `st_mode` of 0 if there is nothing at `path`. */
ctpipe_status ct_folder_look(const ct_folder *folder, const char *path, struct stat *facts,
                             ctpipe_error *error);
/* Whether a new file could go to `path`: nothing is there, and no file is where a folder must be.
 */
ctpipe_status ct_folder_is_free(const ct_folder *folder, const char *path, bool *is_free,
                                ctpipe_error *error);
/* Whether `path` is a regular file inside the folder. */
ctpipe_status ct_folder_find_file(const ct_folder *folder, const char *path, struct stat *facts,
                                  bool *found, ctpipe_error *error);
/* Makes an empty folder, in place of whatever is there. */
ctpipe_status ct_folder_make_empty(const ct_folder *folder, const char *path, ctpipe_error *error);
/* Replaces `to` at once, and makes the folders above it. */
ctpipe_status ct_folder_move(const ct_folder *folder, const char *from, const char *to,
                             ctpipe_error *error);
/* The same, but it fails if `to` exists. */
ctpipe_status ct_folder_move_to_new(const ct_folder *folder, const char *from, const char *to,
                                    ctpipe_error *error);
/* Removes a file, or a folder with all in it. One that is not there is no error. */
ctpipe_status ct_folder_remove(const ct_folder *folder, const char *path, ctpipe_error *error);
/* Removes the folders above `path` that are empty. */
void ct_folder_prune(const ct_folder *folder, const char *path);

#endif
