/* A series that an earlier run knew under another name, as when a second one has come into its
 * folder and p1 has become p1_2. Its earlier results would pass for one more case. */
#ifndef CT_PIPELINE_BATCH_PUBLISHING_RENAMES_H
#define CT_PIPELINE_BATCH_PUBLISHING_RENAMES_H

#include "pipeline/api/context.h"
#include "pipeline/inputs/inputs.h"
#include "pipeline/results/folder/folder.h"

/* Gives the cases their `former_names`. The list must have the cases of all shards. */
ctpipe_status ct_find_former_names(const ct_config *config, ct_case_list *list,
                                   ctpipe_error *error);
/* Makes those records `skipped`, and sets their outputs aside. The caller holds the lock of
 * `input`. */
ctpipe_status ct_withdraw_former_names(ctpipe_context *context, const ct_folder *folder,
                                       const ct_case_list *list, const ct_case_input *input,
                                       ctpipe_error *error);

#endif
