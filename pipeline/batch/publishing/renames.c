#include "pipeline/batch/publishing/renames.h"

#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "pipeline/batch/publishing/publish.h"
#include "pipeline/batch/resume.h"
#include "pipeline/results/record/private.h"

#include <stdlib.h>
#include <string.h>

/* A record whose name no case has. */
typedef struct orphan {
    const char *path;   /* of its first image file, or of their folder if it failed before that */
    const char *name;   /* NULL once it has been given to a case */
    const char *series; /* its UID, or "" */
    int32_t acquisition;
} orphan;

typedef struct search {
    ct_arena arena;
    const ct_config *config;
    ct_case_list *list;
    orphan *orphans;
    size_t count;
    ctpipe_error *error;
} search;

static int to_case(const void *name, const void *item) {
    return strcmp(name, ((const ct_case_input *)item)->name);
}

static int by_path(const void *a, const void *b) {
    return strcmp(((const orphan *)a)->path, ((const orphan *)b)->path);
}

static bool is_superseded(const ct_record *record) {
    for (size_t i = 0; i < record->warning_count; i++)
        if (strcmp(record->warnings[i].code, "case_superseded") == 0)
            return true;
    return false;
}

static ctpipe_status note_record(search *self, ct_arena *scratch, const char *name) {
    ct_record record;
    ctpipe_error cause; /* the report tells of a record that cannot be read */
    if (ct_earlier_record(scratch, self->config->output, name, &record, &cause) != CTPIPE_OK)
        return cause.status == CTPIPE_ERROR_MEMORY ? ct_fail_memory(self->error) : CTPIPE_OK;
    if (record.input_count == 0 || is_superseded(&record))
        return CTPIPE_OK;
    const ct_record_file *image = record.inputs;
    const char *series =
        ct_arena_printf(&self->arena, self->error, "%s", image->series ? image->series : "");
    const char *path = ct_arena_printf(&self->arena, self->error, "%s", image->facts.path);
    self->orphans =
        ct_arena_grow(&self->arena, self->orphans, self->count, sizeof(orphan), self->error);
    if (!path || !series || !self->orphans)
        return CTPIPE_ERROR_MEMORY;
    self->orphans[self->count++] = (orphan){path, name, series, image->acquisition};
    return CTPIPE_OK;
}

static ctpipe_status find_orphans(search *self) {
    char **paths;
    size_t count;
    CT_TRY(ct_record_list(&self->arena, self->config->output, &paths, &count, self->error));
    for (size_t i = 0; i < count; i++) {
        paths[i][strlen(paths[i]) - strlen(CT_RECORD_EXTENSION)] = '\0';
        const char *name = ct_path_name(paths[i]);
        if (bsearch(name, self->list->cases, self->list->count, sizeof *self->list->cases, to_case))
            continue;
        ct_arena scratch = {0};
        ctpipe_status status = note_record(self, &scratch, name);
        ct_arena_free(&scratch);
        CT_TRY(status);
    }
    if (self->count > 0)
        qsort(self->orphans, self->count, sizeof(orphan), by_path);
    return CTPIPE_OK;
}

static ctpipe_status adopt(search *self, ct_case_input *item, const char *file, bool is_folder) {
    ct_arena *kept = &self->list->arena;
    orphan wanted = {.path = ct_path_absolute(&self->arena, file, self->error)};
    if (wanted.path && self->config->is_private)
        wanted.path = ct_private_path(&self->arena, wanted.path, self->error);
    if (!wanted.path)
        return CTPIPE_ERROR_MEMORY;
    orphan *hit = bsearch(&wanted, self->orphans, self->count, sizeof wanted, by_path);
    while (hit && hit > self->orphans && by_path(hit - 1, &wanted) == 0)
        hit--;
    for (; hit && hit < self->orphans + self->count && by_path(hit, &wanted) == 0; hit++) {
        /* The acquisitions of an enhanced series share its file. */
        int32_t own = item->image.series->acquisition;
        if (!hit->name || (own > 0 && hit->acquisition > 0 && own != hit->acquisition))
            continue;
        if (is_folder && (!*hit->series || strcmp(hit->series, item->image.series->uid) != 0))
            continue;
        item->former_names = ct_arena_grow(kept, item->former_names, item->former_name_count,
                                           sizeof(char *), self->error);
        if (!item->former_names || !(item->former_names[item->former_name_count++] =
                                         ct_arena_printf(kept, self->error, "%s", hit->name)))
            return CTPIPE_ERROR_MEMORY;
        hit->name = NULL;
    }
    return CTPIPE_OK;
}

static ctpipe_status find_names(search *self) {
    CT_TRY(find_orphans(self));
    for (size_t i = 0; i < self->list->count && self->count > 0; i++) {
        ct_case_input *item = &self->list->cases[i];
        for (size_t k = 0; item->image.series && k < item->image.series->file_count; k++)
            CT_TRY(adopt(self, item, item->image.series->files[k], false));
        if (item->image.series)
            CT_TRY(adopt(self, item, item->image.path, true));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_find_former_names(const ct_config *config, ct_case_list *list,
                                   ctpipe_error *error) {
    bool has_series = false;
    for (size_t i = 0; i < list->count; i++)
        has_series |= list->cases[i].image.series != NULL;
    if (!has_series || !config->output ||
        ct_record_check_folder(config->output, CTPIPE_ERROR_INPUT, &(ctpipe_error){0}) != CTPIPE_OK)
        return CTPIPE_OK;
    search self = {.config = config, .list = list, .error = error};
    ctpipe_status status = find_names(&self);
    ct_arena_free(&self.arena);
    return status;
}

static ctpipe_status withdraw(ct_staging *staging, const ct_case_list *list, const char *new_name) {
    ct_case *former = staging->item;
    ct_record earlier;
    CT_TRY(ct_earlier_record(&former->arena, staging->folder->path, former->input->name, &earlier,
                             staging->error));
    if (!earlier.name || is_superseded(&earlier))
        return CTPIPE_OK;
    ct_record record = earlier;
    record.status = CT_RECORD_SKIPPED;
    record.cause = record.thumbnail = NULL;
    record.output_count = 0;
    record.error =
        ct_arena_printf(&former->arena, staging->error, "its series is now the case %s", new_name);
    if (!record.error)
        return CTPIPE_ERROR_MEMORY;
    CT_TRY(ct_warn(&former->warnings, staging->error, "case_superseded", "%s", record.error));
    return ct_withdraw(staging, list, &earlier, &record);
}

ctpipe_status ct_withdraw_former_names(ctpipe_context *context, const ct_folder *folder,
                                       const ct_case_list *list, const ct_case_input *input,
                                       ctpipe_error *error) {
    for (size_t i = 0; i < input->former_name_count; i++) {
        const ct_case_input named = {.name = input->former_names[i]};
        bool granted;
        CT_TRY(ct_folder_lock(folder, named.name, &granted, error));
        if (!granted) /* another run has it, and the next will look again */
            continue;
        ct_case former = {.input = &named, .warnings.arena = &former.arena};
        ct_staging staging;
        ctpipe_status status = ct_staging_begin(&staging, folder, &former, error);
        if (status == CTPIPE_OK)
            status = withdraw(&staging, list, input->name);
        ct_staging_end(&staging);
        ct_folder_unlock(folder, named.name);
        ct_context_emit_warnings(context, named.name, &former.warnings);
        ct_arena_free(&former.arena);
        CT_TRY(status);
    }
    return CTPIPE_OK;
}
