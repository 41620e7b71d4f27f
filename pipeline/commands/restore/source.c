#include "pipeline/commands/restore/source.h"

#include "core/base/letter_case.h"
#include "core/volume/grid.h"
#include "io/file/path.h"
#include "io/formats/dicom/stack.h"
#include "pipeline/inputs/search.h"

#include <string.h>
#include <unistd.h>

#define refuse(error, ...) ct_fail_input(error, CT_CAUSE_MISSING_FILE, __VA_ARGS__)

typedef struct file_list {
    ct_arena *arena;
    ctpipe_error *error;
    const char **paths;
    size_t count;
} file_list;

static ctpipe_status add_path(file_list *files, const char *path) {
    files->paths =
        ct_arena_grow(files->arena, files->paths, files->count, sizeof path, files->error);
    if (!files->paths)
        return CTPIPE_ERROR_MEMORY;
    files->paths[files->count++] = path;
    return CTPIPE_OK;
}

static ctpipe_status add_if_dicom(void *files, const ct_match *file) {
    return ct_dicom_detect(file->path) ? add_path(files, file->path) : CTPIPE_OK;
}

ctpipe_status ct_source_list_read(ct_exec *exec, const char *path, ct_warnings *warnings,
                                  ct_source_list *list) {
    *list = (ct_source_list){.path = path};
    if (access(path, R_OK) != 0)
        return ct_fail_errno(exec->error, CTPIPE_ERROR_INPUT, "open", path);
    file_list files = {warnings->arena, .error = exec->error};
    ct_search search = {exec, warnings->arena, .warnings = warnings};
    const ct_match match = {.path = path, .is_folder = ct_is_folder(path)};
    CT_TRY(match.is_folder ? ct_search_folder(&search, &match, add_if_dicom, &files)
                           : add_if_dicom(&files, &match));
    if (files.count == 0)
        return refuse(exec->error,
                      "%s: it holds no DICOM files; give --source the folder of the "
                      "series, or of the whole export",
                      path);
    return ct_dicom_group(exec, files.arena, files.paths, files.count, &list->series, &list->count);
}

/* ---- A case that was read from the series ---- */

static bool is_of_image(const ct_record_file *file) {
    return file->role && strcmp(file->role, "image") == 0 && file->stage < 0;
}

static ctpipe_status list_recorded(ct_exec *exec, ct_arena *arena, const ct_record *record,
                                   ct_source_list *list) {
    if (record->is_private)
        return refuse(exec->error, "a private record does not say where its series is; give "
                                   "its folder, or the whole export, with --source");
    file_list files = {arena, .error = exec->error};
    for (const ct_record_file *file = record->inputs; file < record->inputs + record->input_count;
         file++) {
        if (!is_of_image(file))
            continue;
        if (access(file->facts.path, F_OK) != 0)
            return refuse(exec->error,
                          "%s: this file of the case's series is gone; say where the series is "
                          "now with --source",
                          file->facts.path);
        CT_TRY(add_path(&files, file->facts.path));
    }
    *list = (ct_source_list){
        .path = ct_path_folder(arena, ct_record_image(record)->facts.path, exec->error)};
    if (!list->path)
        return CTPIPE_ERROR_MEMORY;
    return ct_dicom_group(exec, arena, files.paths, files.count, &list->series, &list->count);
}

static bool is_recorded(const ct_record *record, const ct_checksum *checksum) {
    for (size_t i = 0; i < record->input_count; i++)
        if (strcmp(record->inputs[i].facts.checksum.text, checksum->text) == 0)
            return is_of_image(&record->inputs[i]);
    return false;
}

/* The sizes rule out nearly all other series of an export before a file is read. */
static ctpipe_status check_same_files(ct_exec *exec, const ct_record *record,
                                      const ct_dicom_series *series, bool *is_same) {
    *is_same = ct_grid_same_size(&series->stack->grid, &ct_record_image(record)->grid);
    uint64_t surplus_bytes = 0;
    for (size_t i = 0; *is_same && i < series->file_count; i++)
        surplus_bytes += (uint64_t)series->stack->storage[i].file_bytes;
    for (size_t i = 0; *is_same && i < record->input_count; i++)
        surplus_bytes -=
            is_of_image(&record->inputs[i]) ? (uint64_t)record->inputs[i].facts.bytes : 0;
    *is_same &= surplus_bytes == 0;
    for (size_t i = 0; *is_same && i < series->file_count; i++) {
        ct_file_facts facts;
        CT_TRY(ct_poll(exec));
        CT_TRY(ct_file_checksum(series->files[i], &facts, exec->error));
        *is_same = is_recorded(record, &facts.checksum);
    }
    return CTPIPE_OK;
}

static ctpipe_status refuse_all(const ct_source_list *list, const char *wanted,
                                ctpipe_error *error) {
    if (list->count == 1 && list->series->problem)
        return ct_fail_input(error, list->series->cause, "%s", list->series->problem);
    return refuse(error, "%s: no series there %s; give that series with --source", list->path,
                  wanted);
}

/* A series that was exported again has other bytes, but its UID and its slices. */
static bool is_exported_again(const ct_record_file *image, const ct_dicom_series *series) {
    return image->series && strcmp(image->series, series->uid) == 0 &&
           ct_grid_matches(&image->grid, &series->stack->grid);
}

static ctpipe_status find_same(ct_exec *exec, const ct_record *record, const ct_source_list *list,
                               const ct_dicom_series **series) {
    const ct_record_file *image = ct_record_image(record);
    *series = NULL;
    for (const ct_dicom_series *each = list->series; each < list->series + list->count; each++) {
        /* The acquisitions of a series may share a file. */
        if (!each->stack || (each->acquisition > 0 && each->acquisition != image->acquisition))
            continue;
        bool is_same;
        CT_TRY(check_same_files(exec, record, each, &is_same));
        if (is_same || (!*series && is_exported_again(image, each)))
            *series = each;
        if (is_same)
            break;
    }
    return *series ? CTPIPE_OK
                   : refuse_all(list, "is the one that the run read, with the same slices",
                                exec->error);
}

/* ---- A case that was read from a converted copy ---- */

/* Only the grid is left to go by, and two patients may share that. So it takes the user's word,
 * for each case by itself. */
static ctpipe_status find_original(const ct_record_file *image, const ct_source_list *list,
                                   const ct_dicom_series **series, ctpipe_error *error) {
    if (!list || list->is_shared)
        return refuse(error,
                      "%s: the case was not read from DICOM, so a SEG needs --source with the "
                      "series that this file was made from%s",
                      image->facts.path, list ? ", as a pattern such as \"export/{case}\"" : "");
    *series = NULL;
    for (const ct_dicom_series *each = list->series; each < list->series + list->count; each++) {
        if (!each->stack || each->object_count > 0 ||
            !ct_grid_axes_onto(&each->stack->grid, &image->grid, &(ct_axes){0}))
            continue;
        if (*series)
            return refuse(error,
                          "%s: series %lld and %lld both have the case's grid; give --source a "
                          "folder that holds only the right one",
                          list->path, (long long)(*series)->number, (long long)each->number);
        *series = each;
    }
    return *series ? CTPIPE_OK : refuse_all(list, "has the case's grid", error);
}

/* A private record has no file names to tell by, but it has the tag that every series gets. */
static bool was_read_from_series(const ct_record *record) {
    if (!record->is_private)
        return ct_scan_extension(ct_path_name(ct_record_image(record)->facts.path)) == 0;
    for (size_t i = 0; i < record->acquisition_count; i++)
        if (ct_same_word(record->acquisition[i].name, "contrast"))
            return true;
    return false;
}

ctpipe_status ct_source_find(ct_exec *exec, ct_arena *arena, const ct_record *record,
                             const ct_source_list *list, const ct_dicom_series **series,
                             bool *is_same_order) {
    const ct_record_file *image = ct_record_image(record);
    *is_same_order = was_read_from_series(record);
    if (!*is_same_order)
        return find_original(image, list, series, exec->error);
    ct_source_list recorded;
    if (!list)
        CT_TRY(list_recorded(exec, arena, record, &recorded));
    return find_same(exec, record, list ? list : &recorded, series);
}
