#include "pipeline/commands/compare/listing.h"

#include "core/base/text.h"
#include "io/file/path.h"
#include "pipeline/results/record/record.h"

#include <stdlib.h>
#include <string.h>

/* Deeper than this, links have most likely formed a loop. */
enum { MAX_DEPTH = 32 };

static ctpipe_status add_if_result(ct_arena *arena, ct_listed_file file, ct_listing *listing,
                                   ctpipe_error *error) {
    file.is_picture = ct_ends_with(file.path, ".png");
    if (!file.is_picture && !ct_scan_extension(file.path) && !ct_array_extension(file.path))
        return CTPIPE_OK;
    listing->files = ct_arena_grow(arena, listing->files, listing->count, sizeof file, error);
    if (!listing->files)
        return CTPIPE_ERROR_MEMORY;
    listing->files[listing->count++] = file;
    return CTPIPE_OK;
}

/* Unlike a search for scans it follows links, which a reference may well be made of. */
static ctpipe_status descend(ct_exec *exec, ct_arena *arena, ct_listed_file folder, int depth,
                             ct_listing *listing) {
    ctpipe_error *error = exec->error;
    if (depth > MAX_DEPTH)
        return ct_fail(error, CTPIPE_ERROR_INPUT,
                       "%s: it is past the limit of %d folders deep; remove any link that leads to "
                       "a folder above it",
                       folder.path, MAX_DEPTH);
    char **names;
    size_t count;
    CT_TRY(ct_poll(exec));
    CT_TRY(ct_list_folder(arena, folder.path, &names, &count, error));
    for (size_t i = 0; i < count; i++) {
        if (names[i][0] == '.' || (depth == 0 && strcmp(names[i], CT_RECORDS_FOLDER) == 0))
            continue;
        ct_listed_file entry = {.path = ct_path_join(arena, folder.path, names[i], error),
                                .relative = ct_path_join(arena, folder.relative, names[i], error)};
        if (!entry.path || !entry.relative)
            return CTPIPE_ERROR_MEMORY;
        CT_TRY(ct_is_folder(entry.path) ? descend(exec, arena, entry, depth + 1, listing)
                                        : add_if_result(arena, entry, listing, error));
    }
    return CTPIPE_OK;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const ct_listed_file *)a)->relative, ((const ct_listed_file *)b)->relative);
}

ctpipe_status ct_list_results(ct_exec *exec, ct_arena *arena, const char *folder,
                              ct_listing *listing) {
    CT_TRY(descend(exec, arena, (ct_listed_file){.path = folder, .relative = ""}, 0, listing));
    if (listing->count > 0)
        qsort(listing->files, listing->count, sizeof *listing->files, by_path);
    return CTPIPE_OK;
}

static ctpipe_status mark_outputs(void *context, const ct_record *record, ctpipe_error *error) {
    ct_listing *listing = context;
    for (size_t i = 0; i < record->output_count; i++) {
        const ct_record_file *output = &record->outputs[i];
        if (!output->role || (strcmp(output->role, ct_role_name(CTPIPE_LABELS)) != 0 &&
                              strcmp(output->role, ct_role_name(CTPIPE_MASK)) != 0))
            continue;
        ct_listed_file *file = bsearch(&(ct_listed_file){.relative = output->facts.path},
                                       listing->files, listing->count, sizeof *file, by_path);
        if (file && !file->is_picture)
            file->is_labels = listing->has_labels = true;
    }
    return CTPIPE_OK;
}

ctpipe_status ct_mark_labels(const char *folder, ct_listing *listing, ctpipe_error *error) {
    /* A folder without records is an error to ct_record_each. */
    ctpipe_error cause;
    if (listing->count > 0 &&
        ct_record_each(folder, mark_outputs, listing, &cause) == CTPIPE_ERROR_MEMORY)
        return ct_fail_memory(error);
    return CTPIPE_OK;
}
