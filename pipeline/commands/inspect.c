#include "pipeline/commands/inspect.h"

#include "core/volume/volume.h"
#include "io/file/path.h"
#include "io/formats/dicom/dicom.h"
#include "io/voxels/stored.h"

static ctpipe_status find_series(ct_exec *exec, ct_arena *arena, const char *folder,
                                 ct_dicom_series **series, size_t *count) {
    char **paths;
    size_t name_count, file_count = 0;
    CT_TRY(ct_list_folder(arena, folder, &paths, &name_count, exec->error));
    for (size_t i = 0; i < name_count; i++) {
        if (paths[i][0] == '.')
            continue;
        char *path = ct_path_join(arena, folder, paths[i], exec->error);
        if (!path)
            return CTPIPE_ERROR_MEMORY;
        if (!ct_is_folder(path) && ct_dicom_detect(path))
            paths[file_count++] = path;
    }
    *count = 0;
    if (file_count > 0)
        CT_TRY(ct_dicom_group(exec, arena, (const char *const *)paths, file_count, series, count));
    if (*count == 0)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "%s: a folder must hold the files of a DICOM series, and this one has none; "
                       "name the series' own folder, or a scan's file",
                       folder);
    return CTPIPE_OK;
}

/* A segmentation or a dose is whole in one file, which a slice of a series is not. */
static ctpipe_status find_object(ct_exec *exec, ct_arena *arena, const char *path,
                                 ct_dicom_series **series) {
    size_t count = 0;
    if (ct_scan_extension(path) == 0 && ct_dicom_detect(path))
        CT_TRY(ct_dicom_group(exec, arena, &path, 1, series, &count));
    if (count != 1 || (*series)->object_count == 0)
        *series = NULL;
    return CTPIPE_OK;
}

ctpipe_status ct_inspect_find(ct_exec *exec, ct_arena *arena, const char *path, ct_source **sources,
                              size_t *count) {
    ct_dicom_series *series = NULL;
    *count = 1;
    CT_TRY(ct_is_folder(path) ? find_series(exec, arena, path, &series, count)
                              : find_object(exec, arena, path, &series));
    *sources = ct_arena_alloc(arena, *count, sizeof **sources, exec->error);
    if (!*sources)
        return CTPIPE_ERROR_MEMORY;
    for (size_t i = 0; i < *count; i++)
        (*sources)[i] = (ct_source){path, series ? &series[i] : NULL};
    return CTPIPE_OK;
}

ctpipe_status ct_inspect_read(ct_exec *exec, const ct_source *source, ct_warnings *warnings,
                              ct_inspected *inspected) {
    const ct_read_settings settings = {
        .has_frame = true, .keeps_non_finite = true, .takes_arrays = true};
    *inspected = (ct_inspected){0};
    CT_TRY(ct_scan_open(source, &settings, warnings, &inspected->scan, exec->error));
    return ct_scan_read_frames(exec, &inspected->scan, &inspected->volume);
}

int ct_inspected_channels(const ct_inspected *inspected) {
    ctpipe_type type = inspected->volume.type;
    return ct_type_is_colour(type) ? (int)ct_type_size(type) : 1;
}

int64_t ct_inspected_count(const ct_inspected *inspected) {
    return ct_voxel_count(&inspected->volume.grid) * ct_inspected_channels(inspected);
}

int64_t ct_inspected_values(const ct_exec *exec, const ct_inspected *inspected, int64_t first,
                            double values[CT_INSPECT_TILE]) {
    const ctpipe_volume *volume = &inspected->volume;
    ctpipe_type type = ct_type_is_colour(volume->type) ? CTPIPE_UINT8 : volume->type;
    ct_encoding encoding = {.type = ct_stored_type_of(type), .slope = 1};
    int64_t count = CT_MIN(ct_inspected_count(inspected) - first, CT_INSPECT_TILE);
    ct_stored_decode(exec->simd, &encoding,
                     (const char *)volume->voxels + (size_t)first * ct_type_size(type), count,
                     values);
    return count;
}
