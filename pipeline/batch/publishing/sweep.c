#include "pipeline/batch/publishing/sweep.h"

#include "io/file/path.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The name under which ct_outfile_replace writes. */
#define HALF_WRITTEN ".ctpipe-????????????????.tmp"

typedef void sweep_function(const ct_folder *folder, const char *path, ctpipe_error *ignored);

static int compare_name_with_case(const void *name, const void *item) {
    return strcmp(name, ((const ct_case_input *)item)->name);
}

static bool is_among(const ct_case_list *cases, const char *name) {
    return cases->count > 0 &&
           bsearch(name, cases->cases, cases->count, sizeof *cases->cases, compare_name_with_case);
}

/* Without locks there is no telling a dead run's files from a live one's. */
static void sweep(const ct_folder *folder, const char *area, const ct_case_list *only,
                  sweep_function *sweep_entry) {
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
        if (path && (!only || is_among(only, names[i])))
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

void ct_sweep_staging(const ct_folder *folder, const ct_case_list *only) {
    sweep(folder, CT_STAGING_FOLDER, only, remove_unless_held);
}

void ct_sweep_reports(const ct_folder *folder) {
    sweep(folder, ".", NULL, remove_if_half_written);
}
