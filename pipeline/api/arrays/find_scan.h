/* The one scan that a path stands for, and the labels that came with it. */
#ifndef CT_PIPELINE_API_ARRAYS_FIND_SCAN_H
#define CT_PIPELINE_API_ARRAYS_FIND_SCAN_H

#include "pipeline/inputs/inputs.h"

/* A folder or a DICOM file is searched as a run's input is, and where that finds several scans,
 * `select` must leave one. `source` points into `found`, which starts cleared and needs
 * ct_case_list_free even after a failure. */
ctpipe_status ct_find_one_scan(ct_exec *exec, const char *path, const ct_input_settings *select,
                               ct_case_list *found, ct_source *source);
/* The structure set or SEG among `found` that a run would take for `image`, which is a series of
 * it. `labels` gets no path if there is none, and several that suit are an error. */
ctpipe_status ct_find_labels_of_scan(ct_exec *exec, const ct_source *image,
                                     const struct ct_segments *segments, ct_case_list *found,
                                     ct_source *labels);

/* The labels at `path`, for an `image` that is NULL if it is no DICOM series. Among DICOM files
 * they are chosen as in a run. */
ctpipe_status ct_find_labels_at(ct_exec *exec, const char *path,
                                const struct ct_dicom_series *image,
                                const struct ct_segments *segments, ct_case_list *found,
                                ct_source *source);

/* Takes every series, since `select` concerns the image alone. */
extern const ct_input_settings ct_any_series;

#endif
