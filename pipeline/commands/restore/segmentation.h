/* Restoring labels as a DICOM SEG on the case's own series. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_SEGMENTATION_H
#define CT_PIPELINE_COMMANDS_RESTORE_SEGMENTATION_H

#include "pipeline/commands/restore/file.h"
#include "pipeline/commands/restore/source.h"

/* What the cases of one command share. */
typedef struct ct_segmentation_plan {
    ct_label_names names;
    const char *source_pattern; /* if each case of a batch has a source of its own */
    ct_source_list sources;     /* otherwise; its path is NULL if the records are to say */
} ct_segmentation_plan;

/* Reads the options' names and source, into the arena of `warnings`. */
ctpipe_status ct_segmentation_plan_make(ct_exec *exec, const ctpipe_restore_options *options,
                                        bool is_batch, ct_warnings *warnings,
                                        ct_segmentation_plan *plan);
/* Gives a prediction that has been opened its `series` and `names`. */
ctpipe_status ct_segmentation_prepare(ct_exec *exec, const ct_segmentation_plan *plan,
                                      const ct_record *record, ct_prediction_file *file);

#endif
