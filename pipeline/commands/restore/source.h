/* Finding again the DICOM series that a case was made from. Results go to a patient by it, so it is
 * known by its contents and never by its name. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_SOURCE_H
#define CT_PIPELINE_COMMANDS_RESTORE_SOURCE_H

#include "io/formats/dicom/dicom.h"
#include "pipeline/results/record/record.h"

/* All series in a file, or at any depth in a folder. They live in the arena of the warnings. */
typedef struct ct_source_list {
    const char *path;
    ct_dicom_series *series;
    size_t count;
    bool is_shared; /* it was given for a whole batch, not for one case */
} ct_source_list;

ctpipe_status ct_source_list_read(ct_exec *exec, const char *path, ct_warnings *warnings,
                                  ct_source_list *list);
/* Looks among `list` or, if that is NULL, where the record says. The series has a stack. Unless
 * `is_same_order`, the run read a converted copy that may be stored otherwise. */
ctpipe_status ct_source_find(ct_exec *exec, ct_arena *arena, const ct_record *record,
                             const ct_source_list *list, const ct_dicom_series **series,
                             bool *is_same_order);

#endif
