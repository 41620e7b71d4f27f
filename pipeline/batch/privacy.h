/* What a run must check and leave so that a private output folder stays private. */
#ifndef CT_PIPELINE_BATCH_PRIVACY_H
#define CT_PIPELINE_BATCH_PRIVACY_H

#include "pipeline/config/config.h"
#include "pipeline/results/folder/folder.h"

/* Refuses, with CTPIPE_ERROR_USAGE, a config that would undo `private`, and one that would mix
 * private records with others in its output folder. */
ctpipe_status ct_check_privacy(const ct_config *config, ctpipe_error *error);
/* Comes before the first private record. */
ctpipe_status ct_mark_private(const ct_folder *folder, ctpipe_error *error);

#endif
