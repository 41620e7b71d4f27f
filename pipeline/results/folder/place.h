/* Putting in place a file that no record lists, such as a report or a restored prediction, without
 * losing what was there.
 *
 * .ctpipe/written/ holds the checksum of each such file. An earlier file that has it, or that
 * equals the new one, is simply replaced. Any other is kept: see replaced.h.
 *
 * A file that is placed alone, in a folder of the user's, carries its checksum in an extended
 * attribute instead, so that nothing appears beside it until there is something to keep. */
#ifndef CT_PIPELINE_RESULTS_FOLDER_PLACE_H
#define CT_PIPELINE_RESULTS_FOLDER_PLACE_H

#include "core/exec/exec.h"
#include "pipeline/results/folder/replaced.h"

typedef struct ct_placement {
    const char *staged_path; /* write the new file here; it ends in the file's name */
    const char *final_path;

    /* Its own. */
    ct_arena arena;
    ct_folder folder;
    const char *name, *staging;
    ctpipe_error *error;
} ct_placement;

/* Makes `folder` if need be, and waits for other writers of the file `name` in it. It keeps both
 * pointers. Only a success needs ct_place_end. */
ctpipe_status ct_place_begin(ct_placement *placement, ct_exec *exec, const char *folder,
                             const char *name);
/* Puts the staged file in place if `status` is CTPIPE_OK, and removes it otherwise. Returns how it
 * went. */
ctpipe_status ct_place_end(ct_placement *placement, ctpipe_status status, ct_warnings *warnings);
/* Has `write_file` make the file `path` whole or not at all, under that name or a hidden one with
 * the same ending. */
typedef ctpipe_status ct_file_writer(ct_exec *exec, void *context, const char *path);
ctpipe_status ct_place_alone(ct_exec *exec, const char *path, ct_file_writer *write_file,
                             void *context, ct_warnings *warnings);
/* Removes the file `name` if it is as it was placed, and leaves any other. */
ctpipe_status ct_place_withdraw(ct_exec *exec, const char *folder, const char *name);

/* Whether the folder has the file `name` but no checksum of it, as when release 0.1.0 wrote it. */
bool ct_place_is_unlisted(const ct_folder *folder, const char *name);
/* Whether a file `name` was ever placed in the folder. It costs one system call. */
bool ct_place_was_used(const char *folder, const char *name);
/* Notes a file with this checksum as ctpipe's own. */
ctpipe_status ct_place_adopt(ct_exec *exec, const char *folder, const char *name,
                             const ct_checksum *checksum);

#endif
