#include "pipeline/batch/publishing/publish.h"

#include "io/file/path.h"
#include "pipeline/batch/preflight.h"
#include "pipeline/results/folder/replaced.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define STAGED_INCOMPLETE "incomplete.json"
#define STAGED_EARLIER "earlier.json"
#define STAGED_FINAL "final.json"

static const char *below(const ct_staging *staging, const char *folder, const char *name) {
    return ct_arena_printf(&staging->item->arena, staging->error, "%s/%s", folder, name);
}

static const char *full_path(const ct_staging *staging, const char *relative) {
    return ct_path_join(&staging->item->arena, staging->folder->path, relative, staging->error);
}

ctpipe_status ct_staging_begin(ct_staging *staging, const ct_folder *folder, ct_case *item,
                               ctpipe_error *error) {
    *staging = (ct_staging){.folder = folder, .item = item, .error = error};
    staging->relative = below(staging, CT_STAGING_FOLDER, item->input->name);
    staging->path = staging->relative ? full_path(staging, staging->relative) : NULL;
    if (!staging->path)
        return CTPIPE_ERROR_MEMORY;
    return ct_folder_make_empty(folder, staging->relative, error);
}

void ct_staging_end(ct_staging *staging) {
    ctpipe_error ignored; /* the next sweep tries again */
    if (staging->relative)
        (void)ct_folder_remove(staging->folder, staging->relative, &ignored);
    *staging = (ct_staging){0};
}

/* ---- Records ---- */

static ctpipe_status stage_record(ct_staging *staging, const ct_record *record, const char *name) {
    ctpipe_error *error = staging->error;
    const char *path = below(staging, staging->path, name);
    const char *shown =
        ct_record_path(&staging->item->arena, staging->folder->path, record->name, error);
    if (!path || !shown)
        return CTPIPE_ERROR_MEMORY;
    char *text;
    CT_TRY(ct_record_format(record, &text, error));
    ct_outfile *file;
    ctpipe_status status =
        strlen(text) <= CT_MAX_RECORD_BYTES
            ? ct_outfile_create(path, shown, &file, error)
            : ct_fail(error, CTPIPE_ERROR_OUTPUT,
                      "%s: it would be past the limit of %zu MiB: write fewer files for each case",
                      shown, CT_MAX_RECORD_BYTES / CT_MIB);
    if (status == CTPIPE_OK)
        status = ct_outfile_finish(file, ct_outfile_append(file, text, strlen(text), error), NULL,
                                   error);
    ct_free(text);
    return status;
}

static ctpipe_status sync_record(ct_staging *staging, const char *name) {
    const char *path = below(staging, staging->path, name);
    return path ? ct_file_sync(path, staging->error) : CTPIPE_ERROR_MEMORY;
}

static ctpipe_status install_record(ct_staging *staging, const ct_record *record,
                                    const char *name) {
    const char *from = below(staging, staging->relative, name);
    const char *to = ct_record_path(&staging->item->arena, ".", record->name, staging->error);
    return from && to ? ct_folder_move(staging->folder, from, to, staging->error)
                      : CTPIPE_ERROR_MEMORY;
}

ctpipe_status ct_replace_record(ct_staging *staging, const ct_record *record) {
    CT_TRY(stage_record(staging, record, STAGED_FINAL));
    CT_TRY(sync_record(staging, STAGED_FINAL));
    return install_record(staging, record, STAGED_FINAL);
}

/* ---- Earlier outputs ---- */

typedef struct file_list {
    ct_record_file *files;
    size_t count;
} file_list;

/* The outputs of `earlier` that are there and that a writer could have made, with tidy paths, and
 * with room for `spare` more. */
static ctpipe_status find_earlier_outputs(ct_staging *staging, const ct_record *earlier,
                                          size_t spare, file_list *list) {
    ct_arena *arena = &staging->item->arena;
    *list = (file_list){.files = ct_arena_alloc(arena, earlier->output_count + spare + 1,
                                                sizeof *list->files, staging->error)};
    if (!list->files)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < earlier->output_count; i++) {
        ct_record_file file = earlier->outputs[i];
        char *path = ct_arena_copy(arena, file.facts.path, strlen(file.facts.path), staging->error);
        if (!path)
            return CTPIPE_ERROR_MEMORY;
        file.facts.path = path;
        ctpipe_error ignored;
        struct stat present;
        bool found = false;
        if (ct_output_path_check(path, &ignored) == CTPIPE_OK)
            CT_TRY(ct_folder_find_file(staging->folder, path, &present, &found, staging->error));
        if (found)
            list->files[list->count++] = file;
    }
    return CTPIPE_OK;
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const ct_record_file *)a)->facts.path, ((const ct_record_file *)b)->facts.path);
}

/* One run's output may have become the next one's input. And a file that is no longer the one
 * recorded may be another case's, or the user's own. */
static ctpipe_status may_take_away(ct_staging *staging, const ct_case_list *cases,
                                   const ct_file_facts *recorded, bool *may) {
    struct stat present;
    CT_TRY(ct_folder_find_file(staging->folder, recorded->path, &present, may, staging->error));
    *may = *may && !ct_case_list_reads(cases, &present) && present.st_size == recorded->bytes;
    if (!*may)
        return CTPIPE_OK;
    ct_occupant occupant;
    CT_TRY(ct_find_occupant(staging->folder, recorded->path, &occupant, staging->error));
    *may = ct_occupant_is(&occupant, &recorded->checksum);
    return CTPIPE_OK;
}

static ctpipe_status remove_output(ct_staging *staging, const ct_case_list *cases,
                                   const ct_file_facts *recorded) {
    bool may;
    CT_TRY(may_take_away(staging, cases, recorded, &may));
    if (!may)
        return CTPIPE_OK;
    CT_TRY(ct_folder_remove(staging->folder, recorded->path, staging->error));
    ct_folder_prune(staging->folder, recorded->path);
    return CTPIPE_OK;
}

/* The list's spare room holds the new outputs. */
static ctpipe_status remove_superseded(ct_staging *staging, const ct_case_list *cases,
                                       file_list old, size_t new_count) {
    ct_record_file *new_files = old.files + old.count;
    qsort(new_files, new_count, sizeof *new_files, by_path);
    for (size_t i = 0; i < old.count; i++)
        if (!bsearch(&old.files[i], new_files, new_count, sizeof *new_files, by_path))
            CT_TRY(remove_output(staging, cases, &old.files[i].facts));
    return CTPIPE_OK;
}

/* The paths of those that may be taken away, each once, with room for one more. */
static ctpipe_status list_movable(ct_staging *staging, const ct_case_list *cases, file_list old,
                                  const char ***paths, size_t *count) {
    *count = 0;
    *paths = ct_arena_alloc(&staging->item->arena, old.count + 1, sizeof **paths, staging->error);
    if (!*paths)
        return CTPIPE_ERROR_MEMORY;
    qsort(old.files, old.count, sizeof *old.files, by_path);
    for (size_t i = 0; i < old.count; i++) {
        const char *path = old.files[i].facts.path;
        bool may;
        CT_TRY(may_take_away(staging, cases, &old.files[i].facts, &may));
        if (may && (*count == 0 || strcmp((*paths)[*count - 1], path) != 0))
            (*paths)[(*count)++] = path;
    }
    return CTPIPE_OK;
}

typedef ctpipe_status move_function(const ct_folder *folder, const char *from, const char *to,
                                    ctpipe_error *error);

static ctpipe_status move_below(ct_staging *staging, const char *folder, const char **paths,
                                size_t count, move_function *move) {
    for (size_t i = 0; i < count; i++) {
        const char *to = below(staging, folder, paths[i]);
        if (!to)
            return CTPIPE_ERROR_MEMORY;
        CT_TRY(move(staging->folder, paths[i], to, staging->error));
        ct_folder_prune(staging->folder, paths[i]);
    }
    return CTPIPE_OK;
}

/* ---- Whole cases ---- */

/* Everything is written and synced before the first rename, so that a full disk changes nothing.
 * No folder is synced: a rename that a power cut undoes shows as a changed output, which is redone.
 * For the same reason the `incomplete` record need only last if it lists earlier files. */
static ctpipe_status stage_records(ct_staging *staging, const ct_record *record, file_list old) {
    for (size_t i = 0; i < record->output_count; i++)
        old.files[old.count + i] = record->outputs[i];
    ct_record final = *record;
    final.warnings = staging->item->warnings.items;
    final.warning_count = staging->item->warnings.count;
    ct_record incomplete = final;
    incomplete.status = CT_RECORD_INCOMPLETE;
    incomplete.thumbnail = NULL;
    incomplete.outputs = old.files;
    incomplete.output_count = old.count + record->output_count;
    CT_TRY(stage_record(staging, &incomplete, STAGED_INCOMPLETE));
    CT_TRY(stage_record(staging, &final, STAGED_FINAL));
    if (old.count > 0)
        CT_TRY(sync_record(staging, STAGED_INCOMPLETE));
    return sync_record(staging, STAGED_FINAL);
}

typedef struct sync_job {
    const ct_case_output *outputs;
    atomic_bool has_failed;
    ctpipe_error error;
} sync_job;

static void sync_range(void *context, int64_t begin, int64_t end, int thread) {
    sync_job *job = context;
    ctpipe_error error;
    for (int64_t i = begin; i < end; i++)
        if (ct_file_sync(job->outputs[i].staged_path, &error) != CTPIPE_OK &&
            !atomic_exchange(&job->has_failed, true))
            job->error = error;
}

/* Side by side, since the disk serves the syncs that are waiting with one flush. syncfs would also
 * wait for whatever else is being written to the file system. */
static ctpipe_status sync_outputs(ct_staging *staging, ct_exec *exec) {
    sync_job job = {.outputs = staging->item->outputs};
    CT_TRY(ct_parallel(exec, (int64_t)staging->item->output_count, 4, sync_range, &job));
    if (!atomic_load(&job.has_failed))
        return CTPIPE_OK;
    *staging->error = job.error;
    return job.error.status;
}

static ctpipe_status install_outputs(ct_staging *staging) {
    size_t folder_length = strlen(staging->path) - strlen(staging->relative);
    for (size_t i = 0; i < staging->item->output_count; i++) {
        const ct_case_output *output = &staging->item->outputs[i];
        CT_TRY(ct_folder_move(staging->folder, output->staged_path + folder_length,
                              output->facts.path, staging->error));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_publish(ct_staging *staging, ct_exec *exec, const ct_case_list *cases,
                         const ct_record *earlier, const ct_record *record) {
    const char *stale = below(staging, CT_STALE_FOLDER, record->name);
    if (!stale)
        return CTPIPE_ERROR_MEMORY;
    file_list old;
    CT_TRY(find_earlier_outputs(staging, earlier, record->output_count, &old));
    CT_TRY(stage_records(staging, record, old));
    CT_TRY(sync_outputs(staging, exec));
    CT_TRY(install_record(staging, record, STAGED_INCOMPLETE));
    CT_TRY(install_outputs(staging));
    CT_TRY(remove_superseded(staging, cases, old, record->output_count));
    CT_TRY(ct_folder_remove(staging->folder, stale, staging->error));
    return install_record(staging, record, STAGED_FINAL);
}

ctpipe_status ct_withdraw(ct_staging *staging, const ct_case_list *cases, const ct_record *earlier,
                          const ct_record *record) {
    file_list old;
    CT_TRY(find_earlier_outputs(staging, earlier, 0, &old));
    const char *stale = below(staging, CT_STALE_FOLDER, record->name), **paths;
    size_t count;
    CT_TRY(stale ? list_movable(staging, cases, old, &paths, &count) : CTPIPE_ERROR_MEMORY);
    if (count > 0)
        CT_TRY(ct_warn(&staging->item->warnings, staging->error, "outputs_set_aside",
                       "its earlier results are now below %s/%s, until it next succeeds",
                       staging->folder->path, stale));
    CT_TRY(stage_records(staging, record, old));
    if (count > 0)
        CT_TRY(install_record(staging, record, STAGED_INCOMPLETE));
    CT_TRY(move_below(staging, stale, paths, count, ct_folder_move));
    return install_record(staging, record, STAGED_FINAL);
}

ctpipe_status ct_retire(ct_staging *staging, const ct_case_list *cases, const ct_record *earlier,
                        const char **kept) {
    ct_arena *arena = &staging->item->arena;
    file_list old;
    const char **paths;
    size_t count;
    *kept = NULL;
    CT_TRY(find_earlier_outputs(staging, earlier, 0, &old));
    CT_TRY(list_movable(staging, cases, old, &paths, &count));
    if (count == 0)
        return CTPIPE_OK;
    paths[count] = ct_record_path(arena, ".", earlier->name, staging->error);
    *kept = paths[count]
                ? ct_replaced_folder(staging->folder, arena, paths, count + 1, staging->error)
                : NULL;
    const char *copy = below(staging, staging->relative, STAGED_EARLIER);
    const char *copy_to = *kept ? below(staging, *kept, paths[count]) : NULL;
    if (!copy || !copy_to)
        return ct_failure(staging->error);
    CT_TRY(stage_record(staging, earlier, STAGED_EARLIER));
    ct_record incomplete = *earlier;
    incomplete.status = CT_RECORD_INCOMPLETE;
    CT_TRY(ct_replace_record(staging, &incomplete));
    CT_TRY(move_below(staging, *kept, paths, count, ct_folder_move_to_new));
    return ct_folder_move_to_new(staging->folder, copy, copy_to, staging->error);
}
