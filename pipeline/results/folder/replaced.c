#include "pipeline/results/folder/replaced.h"

#include "io/file/path.h"

#include <string.h>
#include <unistd.h>

ctpipe_status ct_find_occupant(const ct_folder *folder, const char *path, ct_occupant *occupant,
                               ctpipe_error *error) {
    *occupant = (ct_occupant){0};
    struct stat status;
    CT_TRY(ct_folder_look(folder, path, &status, error));
    occupant->exists = status.st_mode != 0 && !S_ISDIR(status.st_mode);
    if (!S_ISREG(status.st_mode))
        return CTPIPE_OK;
    ct_arena arena = {0};
    ct_file_facts facts = {0};
    const char *full = ct_path_join(&arena, folder->path, path, error);
    ctpipe_status result = full ? CTPIPE_OK : CTPIPE_ERROR_MEMORY;
    if (full && access(full, R_OK) == 0)
        result = ct_file_checksum(full, &facts, error);
    occupant->checksum = facts.checksum;
    ct_arena_free(&arena);
    return result;
}

bool ct_occupant_is(const ct_occupant *occupant, const ct_checksum *checksum) {
    return checksum->text[0] && strcmp(occupant->checksum.text, checksum->text) == 0;
}

const char *ct_replaced_folder(const ct_folder *folder, ct_arena *arena, const char *const *paths,
                               size_t count, ctpipe_error *error) {
    struct stat top;
    if (ct_folder_look(folder, CT_REPLACED_FOLDER, &top, error) != CTPIPE_OK)
        return NULL;
    if (top.st_mode != 0 && !S_ISDIR(top.st_mode)) {
        ct_set_error(error, CTPIPE_ERROR_OUTPUT,
                     "%s/" CT_REPLACED_FOLDER
                     ": a file or link stands where replaced files are kept; move it away",
                     folder->path);
        return NULL;
    }
    for (size_t number = 1;; number++) {
        const char *candidate = ct_arena_printf(arena, error, CT_REPLACED_FOLDER "/%zu", number);
        if (!candidate)
            return NULL;
        bool is_free = true;
        for (size_t i = 0; is_free && i < count; i++) {
            const char *path = ct_path_join(arena, candidate, paths[i], error);
            if (!path || ct_folder_is_free(folder, path, &is_free, error) != CTPIPE_OK)
                return NULL;
        }
        if (is_free)
            return candidate;
    }
}

static ctpipe_status warn_of_kept(const ct_folder *folder, const char *kept, const char *first,
                                  size_t count, ct_warnings *warnings, ctpipe_error *error) {
    if (count == 1)
        return ct_warn(warnings, error, "replaced_file",
                       "%s/%s was in the way, and is not ctpipe's own untouched result: "
                       "it is now %s/%s/%s",
                       folder->path, first, folder->path, kept, first);
    return ct_warn(warnings, error, "replaced_file",
                   "%s/%s and %zu more were in the way, and are not ctpipe's own untouched "
                   "results: they are now below %s/%s",
                   folder->path, first, count - 1, folder->path, kept);
}

ctpipe_status ct_keep_replaced(const ct_folder *folder, const char *const *paths, size_t count,
                               ct_warnings *warnings, ctpipe_error *error) {
    if (count == 0)
        return CTPIPE_OK;
    const char *kept = ct_replaced_folder(folder, warnings->arena, paths, count, error);
    if (!kept)
        return error->status;
    /* The warning comes first, so that no failure can leave a file moved without it. */
    size_t earlier_warnings = warnings->count;
    CT_TRY(warn_of_kept(folder, kept, paths[0], count, warnings, error));
    for (size_t i = 0; i < count; i++) {
        const char *to = ct_path_join(warnings->arena, kept, paths[i], error);
        if (to && ct_folder_move_to_new(folder, paths[i], to, error) == CTPIPE_OK)
            continue;
        if (i == 0)
            warnings->count = earlier_warnings;
        return error->status;
    }
    return CTPIPE_OK;
}
