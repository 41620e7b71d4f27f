#include "pipeline/batch/publishing/owners.h"

#include "pipeline/batch/resume.h"

#include <stdlib.h>
#include <string.h>

typedef struct owner {
    const char *name;
    bool is_settled; /* its record needs no further look, for whichever of its files */
} owner;

typedef struct ct_owned_file {
    const char *path;
    owner *owner;
} owned_file;

static int by_path(const void *a, const void *b) {
    return strcmp(((const owned_file *)a)->path, ((const owned_file *)b)->path);
}

static ctpipe_status add_record(void *context, const ct_record *record, ctpipe_error *error) {
    ct_owners *owners = context;
    const char *name = ct_arena_printf(&owners->arena, error, "%s", record->name);
    owner *one = ct_arena_alloc(&owners->arena, 1, sizeof *one, error);
    if (!name || !one)
        return CTPIPE_ERROR_MEMORY;
    one->name = name;
    for (size_t i = 0; record->status == CT_RECORD_OK && i < record->output_count; i++) {
        const char *path =
            ct_arena_printf(&owners->arena, error, "%s", record->outputs[i].facts.path);
        owners->files =
            ct_arena_grow(&owners->arena, owners->files, owners->count, sizeof(owned_file), error);
        if (!path || !owners->files)
            return CTPIPE_ERROR_MEMORY;
        owners->files[owners->count++] = (owned_file){path, one};
    }
    return CTPIPE_OK;
}

static ctpipe_status load(ct_owners *owners, const char *folder, ctpipe_error *error) {
    owners->files = NULL;
    owners->count = 0;
    CT_TRY(ct_record_each(folder, add_record, owners, error));
    if (owners->count > 0)
        qsort(owners->files, owners->count, sizeof *owners->files, by_path);
    owners->is_loaded = true;
    return CTPIPE_OK;
}

static bool is_among(const ct_case_list *cases, const char *name) {
    for (size_t i = 0; i < cases->count; i++)
        if (strcmp(cases->cases[i].name, name) == 0)
            return true;
    return false;
}

/* The record is read again, since it may have changed since it was indexed. It goes on listing its
 * files, so that its next run knows those that are left as its own. */
static ctpipe_status disown(ct_staging *staging, const owned_file *file) {
    ct_case *item = staging->item;
    ct_record other;
    CT_TRY(ct_earlier_record(&item->arena, staging->folder->path, file->owner->name, &other,
                             staging->error));
    bool lists_it = false;
    for (size_t i = 0; i < other.output_count; i++)
        lists_it |= strcmp(other.outputs[i].facts.path, file->path) == 0;
    file->owner->is_settled = other.status != CT_RECORD_OK;
    if (other.status != CT_RECORD_OK || !lists_it)
        return CTPIPE_OK;
    other.status = CT_RECORD_INCOMPLETE;
    other.error = ct_arena_printf(&item->arena, staging->error,
                                  "the case \"%s\" has since written its output \"%s\"; put {case} "
                                  "in that path, and run both again",
                                  item->input->name, file->path);
    if (!other.error)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_replace_record(staging, &other));
    return ct_warn(&item->warnings, staging->error, "shared_output",
                   "\"%s\" was an output of the case \"%s\", which is now incomplete; put {case} "
                   "in that path, and run both again",
                   file->path, other.name);
}

static ctpipe_status take_over(ct_owners *owners, ct_staging *staging, const ct_case_list *cases,
                               const char *path) {
    if (!owners->is_loaded)
        CT_TRY(load(owners, staging->folder->path, staging->error));
    const owned_file wanted = {path, NULL};
    const owned_file *file =
        owners->count > 0 ? bsearch(&wanted, owners->files, owners->count, sizeof wanted, by_path)
                          : NULL;
    if (!file || file->owner->is_settled)
        return CTPIPE_OK;
    if ((file->owner->is_settled = is_among(cases, file->owner->name)))
        return CTPIPE_OK;
    /* Another run that holds the case is about to write its record anyway. */
    bool granted;
    CT_TRY(ct_folder_lock(staging->folder, file->owner->name, &granted, staging->error));
    if (!granted)
        return CTPIPE_OK;
    ctpipe_status status = disown(staging, file);
    ct_folder_unlock(staging->folder, file->owner->name);
    return status;
}

ctpipe_status ct_take_over(ct_owners *owners, ct_staging *staging, const ct_case_list *cases,
                           const char *path) {
    pthread_mutex_lock(&owners->lock);
    ctpipe_status status = take_over(owners, staging, cases, path);
    pthread_mutex_unlock(&owners->lock);
    return status;
}

void ct_owners_free(ct_owners *owners) {
    ct_arena_free(&owners->arena);
    pthread_mutex_destroy(&owners->lock);
}
