#include "pipeline/results/cache/brief.h"

#include "io/file/path.h"
#include "pipeline/results/cache/cache_file.h"
#include "pipeline/results/json.h"
#include "pipeline/results/record/parse.h"

#include <string.h>

static uint64_t stamp_contents(uint64_t stamp, const ct_record_file *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        stamp = ct_stamp_text(stamp, files[i].facts.checksum.text);
    return stamp;
}

static uint64_t identity_of(const ct_record *record) {
    uint64_t stamp = ct_stamp_text(record->status, record->name);
    stamp = stamp_contents(stamp, record->inputs, record->input_count);
    stamp = stamp_contents(stamp, record->outputs, record->output_count);
    for (size_t i = 0; i < record->stage_count; i++) {
        const ct_record_stage *stage = &record->stages[i];
        for (size_t k = 0; k < stage->result_count; k++)
            stamp = ct_stamp_bytes(stamp, &stage->results[k].value, sizeof(double));
    }
    return ct_stamp_text(stamp, record->thumbnail);
}

/* ---- The manifest's cells ---- */

static ctpipe_status add_cell(ct_arena *arena, ct_brief *brief, const char *column,
                              const char *text, ctpipe_error *error) {
    ct_source_cell *cells =
        ct_arena_grow(arena, brief->sources, brief->source_count, sizeof *cells, error);
    if (!cells || !column || !text)
        return CTPIPE_ERROR_MEMORY;
    cells[brief->source_count++] = (ct_source_cell){column, text};
    brief->sources = cells;
    return CTPIPE_OK;
}

/* A scan goes by its first file, and a DICOM series by the deepest folder that holds them all. */
static const char *path_of_volume(ct_arena *arena, const ct_record_file *files, size_t count,
                                  ctpipe_error *error) {
    const char *first = files->facts.path;
    if (count == 1 || ct_scan_extension(ct_path_name(first)) > 0)
        return first;
    size_t length = (size_t)(ct_path_name(first) - first);
    for (size_t i = 1; i < count; i++)
        while (length > 1 &&
               (first[length - 1] != '/' || strncmp(first, files[i].facts.path, length) != 0))
            length--;
    return ct_arena_copy(arena, first, CT_MAX(length - 1, 1), error);
}

static bool is_same_role(const ct_record_file *a, const ct_record_file *b) {
    return b->stage < 0 && b->role && strcmp(a->role, b->role) == 0;
}

/* A record's roles are also the names of a manifest's columns. */
static ctpipe_status add_volume(ct_arena *arena, ct_brief *brief, const ct_record_file *files,
                                size_t count, ctpipe_error *error) {
    CT_TRY(add_cell(arena, brief, files->role, path_of_volume(arena, files, count, error), error));
    if (files->series)
        CT_TRY(add_cell(arena, brief, ct_arena_printf(arena, error, "%s:series", files->role),
                        files->series, error));
    if (files->acquisition == 0 || strcmp(files->role, "image") != 0)
        return CTPIPE_OK;
    return add_cell(arena, brief, "image:acquisition",
                    ct_arena_printf(arena, error, "%d", (int)files->acquisition), error);
}

/* Labels that are made of masks do not fit into one cell, so they are left to the config. */
static ctpipe_status add_volumes(ct_arena *arena, ct_brief *brief, bool labels_are_masks,
                                 ctpipe_error *error) {
    const ct_record_file *file = brief->record.inputs, *end = file + brief->record.input_count;
    for (size_t count; file < end; file += count) {
        count = 1;
        /* A private record has no paths. */
        if (file->stage >= 0 || !file->role || file->facts.path[0] != '/')
            continue;
        while (file + count < end && is_same_role(file, file + count))
            count++;
        if (!labels_are_masks || strcmp(file->role, "labels") != 0)
            CT_TRY(add_volume(arena, brief, file, count, error));
    }
    return CTPIPE_OK;
}

static ctpipe_status add_spacing(ct_arena *arena, ct_brief *brief, const json_t *spacing,
                                 ctpipe_error *error) {
    if (json_array_size(spacing) != 3)
        return CTPIPE_OK;
    ct_number_text mm[3];
    for (size_t axis = 0; axis < 3; axis++)
        mm[axis] = ct_number(json_number_value(json_array_get(spacing, axis)));
    return add_cell(arena, brief, "image:spacing",
                    ct_arena_printf(arena, error, "%s %s %s", mm[0].text, mm[1].text, mm[2].text),
                    error);
}

ctpipe_status ct_brief_complete(ct_arena *arena, ct_brief *brief, ctpipe_error *error) {
    const ct_record *record = &brief->record;
    brief->identity = identity_of(record);
    if (record->thumbnail)
        brief->picture = ct_stamp_text(ct_stamp_text(0, record->name), record->thumbnail);
    json_t *settings;
    CT_TRY(ct_parse_json(record->settings, strlen(record->settings), &settings, error));
    ctpipe_status status =
        add_volumes(arena, brief, json_object_get(settings, "label_values") != NULL, error);
    if (status == CTPIPE_OK)
        status = add_spacing(arena, brief, json_object_get(settings, "spacing"), error);
    json_decref(settings);
    return status;
}
