/* It goes by the records and not by the folder, since scans and results may lie side by side. */
#include "pipeline/inputs/old_outputs.h"

#include "io/file/path.h"
#include "pipeline/results/folder/place.h"
#include "pipeline/results/record/record.h"

#include <stdlib.h>
#include <string.h>

typedef struct old_output {
    const char *path, *folder; /* absolute */
} old_output;

typedef struct sieve {
    ct_arena arena;
    ctpipe_error *error;
    const char *written; /* absolute, and followed by a slash */
    const char *folder;  /* whose records are being read */
    old_output *outputs;
    size_t count;
} sieve;

static ctpipe_status add_output(sieve *self, const char *path, const char *folder) {
    self->outputs =
        ct_arena_grow(&self->arena, self->outputs, self->count, sizeof(old_output), self->error);
    if (!self->outputs)
        return CTPIPE_ERROR_MEMORY;
    self->outputs[self->count++] = (old_output){path, folder};
    return CTPIPE_OK;
}

static ctpipe_status add_record(void *context, const ct_record *record, ctpipe_error *error) {
    sieve *self = context;
    for (size_t i = 0; i < record->output_count; i++) {
        const char *path =
            ct_path_join(&self->arena, self->folder, record->outputs[i].facts.path, error);
        CT_TRY(path ? add_output(self, path, self->folder) : CTPIPE_ERROR_MEMORY);
    }
    return CTPIPE_OK;
}

/* Looks into the folders above `path`, but for those that are above `previous` or `written` too. */
static ctpipe_status read_folders_above(sieve *self, const char *path, const char *previous) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        size_t length = (size_t)(slash - path);
        if (strncmp(path, previous, length + 1) == 0 ||
            strncmp(path, self->written, length + 1) == 0)
            continue;
        self->folder = ct_arena_copy(&self->arena, path, length, self->error);
        ctpipe_error cause;
        /* Most folders have no records, which is an error to ct_record_each. */
        if (!self->folder ||
            ct_record_each(self->folder, add_record, self, &cause) == CTPIPE_ERROR_MEMORY)
            return ct_fail_memory(self->error);
    }
    return CTPIPE_OK;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const old_output *)a)->path, ((const old_output *)b)->path);
}

/* A batch of `restore` leaves no records, but notes each file in the folder that holds it. */
static ctpipe_status add_if_restored(sieve *self, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    size_t length = (size_t)(name - path);
    if (strncmp(path, self->written, length) == 0)
        return CTPIPE_OK;
    const char *folder = ct_arena_copy(&self->arena, path, length - 1, self->error);
    if (!folder)
        return CTPIPE_ERROR_MEMORY;
    return ct_place_was_used(folder, name) ? add_output(self, path, folder) : CTPIPE_OK;
}

/* Sets the `folder` of each of `found` that is an output, and counts them. */
static ctpipe_status mark_outputs(sieve *self, const ct_found_scan *scans, size_t count,
                                  old_output *found, size_t *marked) {
    for (size_t i = 0; i < count; i++) {
        found[i].path = ct_path_absolute(&self->arena, scans[i].source.path, self->error);
        if (!found[i].path)
            return ct_failure(self->error);
        CT_TRY(read_folders_above(self, found[i].path, i > 0 ? found[i - 1].path : ""));
        CT_TRY(add_if_restored(self, found[i].path));
    }
    if (self->count == 0)
        return CTPIPE_OK;
    qsort(self->outputs, self->count, sizeof *self->outputs, by_path);
    for (size_t i = 0; i < count; i++) {
        const old_output *output =
            bsearch(&found[i], self->outputs, self->count, sizeof *output, by_path);
        found[i].folder = output ? output->folder : NULL;
        *marked += output != NULL;
    }
    return CTPIPE_OK;
}

static ctpipe_status drop(sieve *self, ct_warnings *warnings, const char *written,
                          bool has_other_scans, ct_found_scan *scans, size_t *count) {
    const char *absolute = ct_path_absolute(&self->arena, written, self->error);
    self->written = absolute ? ct_arena_printf(&self->arena, self->error, "%s/", absolute) : NULL;
    old_output *found = ct_arena_alloc(&self->arena, *count, sizeof *found, self->error);
    if (!self->written || !found)
        return ct_failure(self->error);
    size_t marked = 0, kept = 0;
    CT_TRY(mark_outputs(self, scans, *count, found, &marked));
    if (marked == *count && !has_other_scans)
        return CTPIPE_OK;
    for (size_t i = 0; i < *count; i++) {
        if (!found[i].folder)
            scans[kept++] = scans[i];
        else if (i == 0 || !found[i - 1].folder ||
                 strcmp(found[i].folder, found[i - 1].folder) != 0)
            CT_TRY(ct_warn(warnings, self->error, "old_outputs",
                           "%s is the output folder of an earlier run, whose results are left "
                           "out; to read them, name that folder as an input",
                           found[i].folder));
    }
    *count = kept;
    return CTPIPE_OK;
}

ctpipe_status ct_drop_old_outputs(ct_search *search, const char *written, bool has_other_scans,
                                  ct_found_scan *scans, size_t *count) {
    sieve self = {.error = search->exec->error};
    ctpipe_status status = drop(&self, search->warnings, written, has_other_scans, scans, count);
    ct_arena_free(&self.arena);
    return status;
}
