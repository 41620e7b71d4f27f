#include "pipeline/batch/publishing/make_room.h"

#include "core/volume/grid.h"
#include "pipeline/results/folder/replaced.h"

#include <stdlib.h>
#include <string.h>

/* ---- Another scan under the same name ---- */

static bool is_image_file(const ct_record_file *file) {
    return file->stage < 0 && file->role && strcmp(file->role, "image") == 0;
}

/* A scan of several files is known by its largest, since two patients can have equal headers. NULL
 * if none of its files was found. */
static const ct_file_facts *largest_image_file(const ct_record *record) {
    const ct_file_facts *largest = NULL;
    for (const ct_record_file *file = record->inputs; file < record->inputs + record->input_count;
         file++)
        if (is_image_file(file) && file->facts.bytes > (largest ? largest->bytes : 0))
            largest = &file->facts;
    return largest;
}

typedef enum scan_change { SAME_SCAN, OTHER_SCAN_AT_SAME_PATH, OTHER_SCAN_ELSEWHERE } scan_change;

/* A scan that has moved is the same one, and so is one whose voxels were corrected in place. */
static scan_change compare_scans(const ct_file_facts *old, const ct_record *earlier,
                                 const ct_record *record) {
    bool has_path = false;
    for (size_t i = 0; i < record->input_count; i++) {
        const ct_file_facts *file = &record->inputs[i].facts;
        if (!is_image_file(&record->inputs[i]))
            continue;
        /* A case that failed may not have read the file to its end. */
        if (file->bytes == old->bytes &&
            (!file->checksum.text[0] || strcmp(file->checksum.text, old->checksum.text) == 0))
            return SAME_SCAN;
        has_path |= strcmp(ct_recorded_path(&record->inputs[i]), old->path) == 0;
    }
    if (!has_path)
        return OTHER_SCAN_ELSEWHERE;
    const ct_record_file *before = ct_record_image(earlier), *now = ct_record_image(record);
    bool has_other_grid = before && now && strcmp(earlier->settings, record->settings) == 0 &&
                          !ct_grid_matches(&before->grid, &now->grid);
    return has_other_grid ? OTHER_SCAN_AT_SAME_PATH : SAME_SCAN;
}

static ctpipe_status check_same_scan(ct_staging *staging, const ct_case_list *cases,
                                     const ct_record *earlier, const ct_record *record) {
    if (earlier->output_count == 0)
        return CTPIPE_OK;
    const ct_file_facts *old = largest_image_file(earlier), *now = largest_image_file(record);
    scan_change change = old && now ? compare_scans(old, earlier, record) : SAME_SCAN;
    if (change == SAME_SCAN)
        return CTPIPE_OK;
    ct_warnings *warnings = &staging->item->warnings;
    const char *kept = NULL;
    if (change == OTHER_SCAN_ELSEWHERE)
        CT_TRY(ct_retire(staging, cases, earlier, &kept));
    if (!kept)
        return ct_warn(warnings, staging->error, "input_changed",
                       "%s is another scan than the %s that this case was made from before",
                       now->path, old->path);
    return ct_warn(
        warnings, staging->error, "input_changed",
        "this name belonged to %s, and now to %s. The earlier results and their record "
        "are below %s/%s. To have both, capture what tells them apart, as in \"{case}/ct.nii.gz\"",
        old->path, now->path, staging->folder->path, kept);
}

/* ---- Files in the way ---- */

ctpipe_status ct_make_room_for_record(ct_staging *staging, const ct_case_list *cases,
                                      const ct_record *earlier, const ct_record *record) {
    if (earlier->name)
        return check_same_scan(staging, cases, earlier, record);
    const char *path = ct_record_path(&staging->item->arena, ".", record->name, staging->error);
    if (!path)
        return CTPIPE_ERROR_MEMORY;
    ct_occupant occupant;
    CT_TRY(ct_find_occupant(staging->folder, path, &occupant, staging->error));
    return ct_keep_replaced(staging->folder, &path, occupant.exists ? 1 : 0,
                            &staging->item->warnings, staging->error);
}

static int by_path_and_checksum(const void *left, const void *right) {
    const ct_file_facts *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->checksum.text, b->checksum.text);
}

/* Sorted, since a case can have thousands. An `incomplete` record lists a path twice, with the file
 * from before and the one from after. */
static ct_file_facts *sort_outputs(ct_staging *staging, const ct_record *record) {
    ct_file_facts *sorted = ct_arena_alloc(&staging->item->arena, record->output_count + 1,
                                           sizeof *sorted, staging->error);
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < record->output_count; i++)
        sorted[i] = record->outputs[i].facts;
    qsort(sorted, record->output_count, sizeof *sorted, by_path_and_checksum);
    return sorted;
}

static bool is_recorded(const ct_file_facts *sorted, size_t count, const char *path,
                        const ct_occupant *occupant) {
    const ct_file_facts wanted = {.path = path, .checksum = occupant->checksum};
    const ct_file_facts *found =
        bsearch(&wanted, sorted, count, sizeof wanted, by_path_and_checksum);
    return found && ct_occupant_is(occupant, &found->checksum);
}

ctpipe_status ct_make_room_for_outputs(ct_staging *staging, ct_owners *owners,
                                       const ct_case_list *cases, const ct_record *earlier,
                                       const ct_record *record) {
    ct_case *item = staging->item;
    const char **paths =
        ct_arena_alloc(&item->arena, record->output_count + 1, sizeof *paths, staging->error);
    const ct_file_facts *recorded = sort_outputs(staging, earlier);
    if (!paths || !recorded)
        return CTPIPE_ERROR_MEMORY;
    size_t count = 0;
    for (size_t i = 0; i < record->output_count; i++) {
        const ct_file_facts *fresh = &record->outputs[i].facts;
        ct_occupant occupant;
        CT_TRY(ct_find_occupant(staging->folder, fresh->path, &occupant, staging->error));
        if (!occupant.exists ||
            is_recorded(recorded, earlier->output_count, fresh->path, &occupant))
            continue;
        CT_TRY(ct_take_over(owners, staging, cases, fresh->path));
        if (!ct_occupant_is(&occupant, &fresh->checksum))
            paths[count++] = fresh->path;
    }
    return ct_keep_replaced(staging->folder, paths, count, &item->warnings, staging->error);
}
