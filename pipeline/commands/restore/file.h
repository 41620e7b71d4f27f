/* Restoring one prediction from a file to a file. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_FILE_H
#define CT_PIPELINE_COMMANDS_RESTORE_FILE_H

#include "io/voxels/label_names.h"
#include "pipeline/commands/restore/route.h"

/* What it points to lives in the arena of the warnings. */
typedef struct ct_prediction_file {
    const ctpipe_restore_options *options;
    ct_scan scan;
    ct_route route;
    size_t peak_bytes; /* about the most that restoring it holds */
    /* For a DICOM SEG, and otherwise NULL and empty: see segmentation.h. */
    const struct ct_dicom_series *series;
    ct_label_names names;
} ct_prediction_file;

/* Reads the header, and finds the way back in the record. */
ctpipe_status ct_prediction_open(const char *path, const ct_record *record,
                                 const ctpipe_restore_options *options, ct_warnings *warnings,
                                 ct_prediction_file *file, ctpipe_error *error);
/* On the CPU. Writes a NIfTI or a SEG that replaces `destination` at once. */
ctpipe_status ct_prediction_restore(ct_exec *exec, ct_prediction_file *file,
                                    const char *destination);

#endif
