/* The columns that pick a series, and image:acquisition. */
#include "core/base/text.h"
#include "pipeline/inputs/series/series.h"

#include <string.h>

bool ct_names_series(const char *cell, const ct_dicom_series *series) {
    double number;
    return !cell || strcmp(cell, series->uid) == 0 ||
           (!strchr(cell, '.') && ct_parse_number(cell, &number) &&
            number == (double)series->number);
}

static bool matches(const ct_manifest_row *row, const ct_dicom_series *series) {
    return ct_names_series(row->series, series) &&
           (row->acquisition == 0 || row->acquisition == CT_MAX(series->acquisition, 1));
}

bool ct_is_picked(const ct_origin *origin, const ct_dicom_series *series,
                  const ct_dicom_series *const *found, size_t count) {
    const char *path = origin->match.path;
    if (!matches(origin->row, series))
        return false;
    /* The series in the folder itself goes before its copies further down. */
    for (size_t i = 0; i < count && strcmp(series->folder, path) != 0; i++)
        if (strcmp(found[i]->folder, path) == 0 && strcmp(found[i]->uid, series->uid) == 0 &&
            matches(origin->row, found[i]))
            return false;
    return true;
}

const ct_dicom_series *ct_missing_series(ct_arena *arena, const ct_origin *origin,
                                         ctpipe_error *error) {
    const ct_manifest_row *row = origin->row;
    const char *pass = row->acquisition ? ct_arena_printf(arena, error, " with an acquisition %d",
                                                          row->acquisition)
                                        : "";
    const char *problem =
        !pass ? NULL
              : ct_arena_printf(arena, error,
                                "%s: it holds no DICOM series%s%s%s, which line %d of the manifest "
                                "asks for; `ctpipe list` shows those that it has",
                                origin->match.path, row->series ? " " : "",
                                row->series ? row->series : "", pass, row->line);
    ct_dicom_series *series = problem ? ct_arena_alloc(arena, 1, sizeof *series, error) : NULL;
    if (series)
        *series = (ct_dicom_series){.study_uid = "",
                                    .frame_uid = "",
                                    .sop_class = "",
                                    .uid = "",
                                    .modality = "",
                                    .description = "",
                                    .patient = "",
                                    .foreign_syntax = "",
                                    .folder = origin->match.path,
                                    .problem = problem,
                                    .cause = CT_CAUSE_MISSING_FILE,
                                    .is_damaged = true};
    return series;
}
