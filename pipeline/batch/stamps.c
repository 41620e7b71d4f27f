#include "pipeline/batch/stamps.h"

#include "io/file/path.h"
#include "pipeline/results/json.h"

#include <string.h>

#define CACHE_NAME "stamps"

/* The paths of all cases' outputs are in memory at once. */
enum { MAX_PATHS_BYTES = 4096 };

/* Paths may be relative, so the working folder counts too. */
static ctpipe_status stamp_run(ct_stamps *stamps, ctpipe_error *error) {
    const char *working_folder = ct_path_absolute(&stamps->arena, "here", error);
    if (!working_folder)
        return ct_failure(error);
    uint64_t stamp = ct_stamp_text(stamps->config->is_private, working_folder);
    for (size_t i = 0; i < stamps->config->step_count; i++) {
        const ct_step *step = &stamps->config->steps[i];
        json_t *value = ct_json_value(step->parameters);
        const char *parameters = ct_json_text(&stamps->arena, value, error);
        json_decref(value);
        if (!parameters)
            return CTPIPE_ERROR_MEMORY;
        stamp = ct_stamp_text(ct_stamp_text(stamp, step->stage->name), parameters);
        stamp = ct_stamp_text(stamp, step->plugin ? step->plugin->checksum.text : NULL);
    }
    stamps->of_run = stamp;
    return CTPIPE_OK;
}

ctpipe_status ct_stamps_load(ct_stamps *stamps, const ct_config *config, const ct_case_list *list,
                             ctpipe_error *error) {
    *stamps = (ct_stamps){.config = config, .list = list, .lock = PTHREAD_MUTEX_INITIALIZER};
    CT_TRY(stamp_run(stamps, error));
    stamps->entries = ct_arena_alloc(&stamps->arena, list->count, sizeof *stamps->entries, error);
    if (!stamps->entries)
        return CTPIPE_ERROR_MEMORY;
    ct_cache_reader earlier;
    ct_cache_open(&earlier, config->output, CACHE_NAME);
    for (size_t i = 0; i < list->count; i++)
        stamps->entries[i] = ct_cache_find(&earlier, list->cases[i].name, &stamps->arena);
    ct_cache_close(&earlier);
    return CTPIPE_OK;
}

/* ---- A case's stamp ---- */

static uint64_t stamp_facts(uint64_t stamp, const ct_file_facts *facts) {
    const int64_t numbers[] = {facts->bytes, facts->mtime_ns};
    return ct_stamp_bytes(stamp, numbers, sizeof numbers);
}

/* Finding the series took the sizes and times of its files. That is not enough to hide their paths,
 * so a private one has no stamp. */
static bool glance_at_series(const ct_stamps *stamps, ct_glance *glance, const char *role,
                             const ct_dicom_series *series) {
    if (!series->stack || stamps->config->is_private)
        return false;
    glance->stamp = ct_stamp_text(glance->stamp + (uint64_t)series->acquisition, role);
    for (size_t i = 0; i < series->file_count; i++) {
        const ct_dicom_storage *storage = &series->stack->storage[i];
        glance->files = stamp_facts(glance->files, &(ct_file_facts){.bytes = storage->file_bytes,
                                                                    .mtime_ns = storage->mtime_ns});
        glance->stamp = ct_stamp_text(glance->stamp, series->files[i]);
    }
    glance->stamp = ct_stamp_bytes(glance->stamp, &glance->files, sizeof glance->files);
    return true;
}

static bool glance_at_source(const ct_stamps *stamps, ct_glance *glance, const char *role,
                             const ct_source *source) {
    if (source->series && source->series->object_count == 0)
        return glance_at_series(stamps, glance, role, source->series);
    struct stat file;
    if (!source->path || stat(source->path, &file) != 0)
        return false;
    ct_file_facts facts;
    ct_file_facts_from(&file, &facts);
    glance->files = stamp_facts(glance->files, &facts);
    const uint64_t identity[] = {file.st_ino, file.st_mode, glance->files};
    glance->stamp = ct_stamp_text(ct_stamp_text(glance->stamp, role), source->path);
    glance->stamp = ct_stamp_bytes(glance->stamp, identity, sizeof identity);
    /* As in ct_private_path, this keeps anyone from finding the path by trying names. */
    if (stamps->config->is_private)
        glance->stamp = ct_stamp_bytes(glance->stamp, &file.st_ctim, sizeof file.st_ctim);
    return true;
}

static ct_glance glance_at(const ct_stamps *stamps, const ct_case_input *input, ct_arena *scratch) {
    ctpipe_error ignored;
    const char *settings = ct_record_settings(scratch, stamps->config, input, &ignored);
    ct_glance glance = {ct_stamp_text(stamps->of_run, settings), ct_stamp_text(0, settings), 0};
    for (const ct_tag *tag = input->tags; tag < input->tags + input->tag_count; tag++)
        glance.stamp = ct_stamp_text(ct_stamp_text(glance.stamp + tag->kind, tag->name), tag->text);
    bool is_seen = settings && !input->skip_reason && input->former_name_count == 0;
    is_seen = is_seen && glance_at_source(stamps, &glance, "image", &input->image);
    for (size_t i = 0; i < input->label_count; i++)
        is_seen = is_seen && !input->labels[i].fault &&
                  glance_at_source(stamps, &glance, "labels", &input->labels[i].source);
    for (size_t i = 0; i < input->channel_count; i++)
        is_seen =
            is_seen && !input->channels[i].fault &&
            glance_at_source(stamps, &glance, input->channels[i].name, &input->channels[i].source);
    return is_seen ? glance : (ct_glance){0};
}

static uint64_t stamp_record(const ct_stamps *stamps, size_t index, ct_arena *scratch,
                             uint64_t stamp) {
    ctpipe_error ignored;
    const char *path =
        ct_record_path(scratch, stamps->config->output, stamps->list->cases[index].name, &ignored);
    return path && stamp ? ct_stamp_file(stamp, path) : 0;
}

bool ct_stamps_check(ct_stamps *stamps, size_t index, ct_arena *scratch, ct_glance *glance) {
    ct_cache_entry *entry = &stamps->entries[index];
    *glance = glance_at(stamps, &stamps->list->cases[index], scratch);
    uint64_t stamp = entry->stamp ? stamp_record(stamps, index, scratch, glance->stamp) : 0;
    for (size_t at = 0; stamp && at < entry->size; at += strlen(entry->bytes + at) + 1) {
        ctpipe_error ignored;
        ct_file_facts facts;
        const char *path =
            ct_path_join(scratch, stamps->config->output, entry->bytes + at, &ignored);
        bool exists = path && ct_file_stat(path, &facts, &ignored) == CTPIPE_OK;
        stamp = exists ? stamp_facts(stamp, &facts) : 0;
    }
    if (stamp != entry->stamp)
        entry->stamp = 0;
    return entry->stamp != 0;
}

/* Not so where a header names a second file, or a stage reads one. */
static bool saw_everything(const ct_glance *glance, const ct_record *record) {
    for (size_t i = 0; i < record->stage_count; i++)
        if (record->stages[i].depends_on)
            return false;
    uint64_t files = 0;
    for (size_t i = 0; i < record->input_count; i++)
        files = stamp_facts(files, &record->inputs[i].facts);
    return files == glance->files && ct_stamp_text(0, record->settings) == glance->settings;
}

void ct_stamps_grant(ct_stamps *stamps, size_t index, ct_arena *scratch, const ct_glance *glance,
                     const ct_record *record) {
    if (!glance->stamp || !saw_everything(glance, record))
        return;
    uint64_t stamp = stamp_record(stamps, index, scratch, glance->stamp);
    char paths[MAX_PATHS_BYTES];
    size_t size = 0;
    for (size_t i = 0; stamp && i < record->output_count; i++) {
        const ct_file_facts *facts = &record->outputs[i].facts;
        size_t length = strlen(facts->path) + 1;
        if (size + length > sizeof paths)
            return;
        memcpy(paths + size, facts->path, length);
        size += length;
        stamp = stamp_facts(stamp, facts);
    }
    ctpipe_error ignored;
    pthread_mutex_lock(&stamps->lock);
    const char *kept = ct_arena_copy(&stamps->arena, paths, size, &ignored);
    pthread_mutex_unlock(&stamps->lock);
    ct_cache_entry *entry = &stamps->entries[index];
    *entry = (ct_cache_entry){entry->key, kept ? stamp : 0, kept, size};
}

/* ---- Saving ---- */

/* Of the cases that are not this run's, up to the name `until`, or else to the end. */
static void keep_others(ct_cache_reader *earlier, ct_cache_writer *newer, const char *until) {
    for (const ct_cache_entry *next = &earlier->next; next->key; ct_cache_advance(earlier)) {
        int order = until ? strcmp(next->key, until) : -1;
        if (order > 0)
            return;
        if (order == 0)
            continue;
        ct_arena arena = {0};
        ctpipe_error ignored;
        const char *record = ct_record_path(&arena, newer->folder->path, next->key, &ignored);
        if (record && ct_stamp_file(0, record))
            ct_cache_add(newer, next);
        ct_arena_free(&arena);
    }
}

void ct_stamps_save(const ct_stamps *stamps, const ct_folder *folder) {
    ct_cache_reader earlier;
    ct_cache_writer newer;
    ct_cache_open(&earlier, folder->path, CACHE_NAME);
    ct_cache_begin(&newer, folder, CACHE_NAME);
    for (size_t i = 0; i < stamps->list->count; i++) {
        keep_others(&earlier, &newer, stamps->entries[i].key);
        ct_cache_add(&newer, &stamps->entries[i]);
    }
    keep_others(&earlier, &newer, NULL);
    ct_cache_close(&earlier);
    ct_cache_end(&newer, true);
}

void ct_stamps_free(ct_stamps *stamps) {
    ct_arena_free(&stamps->arena);
}
