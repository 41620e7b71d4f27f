/* The one scan that a path stands for. */
#ifndef CT_PIPELINE_API_ARRAYS_FIND_SCAN_H
#define CT_PIPELINE_API_ARRAYS_FIND_SCAN_H

#include "pipeline/inputs/inputs.h"

/* A folder or a DICOM file is searched as a run's input is, and where that finds several scans,
 * `select` must leave one. `source` points into `found`, which starts cleared and needs
 * ct_case_list_free even after a failure. */
ctpipe_status ct_find_one_scan(ct_exec *exec, const char *path, const ct_input_settings *select,
                               ct_case_list *found, ct_source *source);

#endif
