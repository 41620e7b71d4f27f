/* What finding cases takes of DICOM: tags.c knows the keywords, select.c decides which series are
 * skipped, and picks.c which ones a manifest's row means. */
#ifndef CT_PIPELINE_INPUTS_SERIES_SERIES_H
#define CT_PIPELINE_INPUTS_SERIES_SERIES_H

#include "io/formats/dicom/dicom.h"
#include "pipeline/inputs/finding.h"

/* The keywords that the config uses, each once. Those that go into records come first. */
ctpipe_status ct_list_keywords(ct_search *search, const ct_config *config);
/* NULL if no file of the series could be read. */
const ct_tag *ct_series_tag(const ct_search *search, const ct_dicom_series *series,
                            const char *keyword, size_t length);
/* Whether the placeholder of `case` is a DICOM keyword, for a scan with these captures. */
bool ct_is_keyword_placeholder(const char *placeholder, size_t length, const ct_binding *captures);
/* The config's `case`, filled from the scan's captures and tags. */
const char *ct_name_from_tags(ct_search *search, const ct_config *config,
                              const ct_found_scan *scan);
/* Gives each case of the list, which stands for the scan of the same index, its `tags`. */
ctpipe_status ct_gather_tags(ct_search *search, const ct_config *config,
                             const ct_manifest *manifest, const ct_found_scan *scans,
                             ct_case_list *list);

/* Gives a `skip_reason` to each series that `select` passes over, and warns if that is all. */
ctpipe_status ct_select_series(ct_search *search, const ct_input_settings *select,
                               ct_found_scan *scans, size_t count);

static inline bool ct_row_picks(const ct_manifest_row *row) {
    return row->series || row->acquisition > 0;
}

/* Whether a manifest's cell holds the series' UID or its number. An empty one, NULL, fits all. */
bool ct_names_series(const char *cell, const ct_dicom_series *series);
/* Whether `series`, one of those `found` at the path of the row, is meant by it. */
bool ct_is_picked(const ct_origin *origin, const ct_dicom_series *series,
                  const ct_dicom_series *const *found, size_t count);
/* Stands in for a series that the row picks and its path lacks, and fails when it is read. */
const ct_dicom_series *ct_missing_series(ct_arena *arena, const ct_origin *origin,
                                         ctpipe_error *error);

#endif
