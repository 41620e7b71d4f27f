#include "pipeline/batch/sweep.h"

#include "io/file/path.h"

#include <fnmatch.h>

/* The name under which ct_outfile_replace writes. */
#define HALF_WRITTEN ".ctpipe-????????????????.tmp"

typedef void sweep_function(const ct_folder *folder, const char *path, ctpipe_error *ignored);

/* Without locks there is no telling a dead run's files from a live one's. */
static void sweep(const ct_folder *folder, const char *area, sweep_function *sweep_entry) {
    ct_arena arena = {0};
    ctpipe_error ignored;
    char **names = NULL;
    size_t count = 0;
    const char *listed = ct_path_join(&arena, folder->path, area, &ignored);
    if (!folder->has_locks || !listed ||
        ct_list_folder(&arena, listed, &names, &count, &ignored) != CTPIPE_OK)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        const char *path = ct_path_join(&arena, area, names[i], &ignored);
        if (path)
            sweep_entry(folder, path, &ignored);
    }
    ct_arena_free(&arena);
}

static void remove_unless_held(const ct_folder *folder, const char *path, ctpipe_error *ignored) {
    bool granted;
    if (ct_folder_lock(folder, ct_path_name(path), &granted, ignored) != CTPIPE_OK || !granted)
        return;
    (void)ct_folder_remove(folder, path, ignored);
    ct_folder_unlock(folder, ct_path_name(path));
}

static void remove_if_half_written(const ct_folder *folder, const char *path,
                                   ctpipe_error *ignored) {
    if (fnmatch(HALF_WRITTEN, path, 0) == 0)
        (void)ct_folder_remove(folder, path, ignored);
}

void ct_sweep_staging(const ct_folder *folder) {
    sweep(folder, CT_STAGING_FOLDER, remove_unless_held);
}

void ct_sweep_reports(const ct_folder *folder) {
    sweep(folder, ".", remove_if_half_written);
}
