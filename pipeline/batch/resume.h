/* Whether an earlier run's record still holds. */
#ifndef CT_PIPELINE_BATCH_RESUME_H
#define CT_PIPELINE_BATCH_RESUME_H

#include "pipeline/results/record/record.h"

typedef enum ct_verdict {
    CT_VERDICT_REDO,
    CT_VERDICT_CURRENT,
    CT_VERDICT_TOUCHED /* current, but files have another time or place than the record says, or its
                          tags differ */
} ct_verdict;

/* A case's earlier record, or all zeros if it has none or a damaged one. A record that cannot be
 * read just now is an error, since replacing it would lose track of its outputs. */
ctpipe_status ct_earlier_record(ct_arena *arena, const char *output_folder, const char *name,
                                ct_record *record, ctpipe_error *error);
/* Whether `earlier` has the stages of the open case, whose record is `planned`. Defaults that a
 * stage has gained since make no difference, and are added to `earlier`. */
ctpipe_status ct_same_stages(ct_case *item, const ct_record *planned, ct_record *earlier,
                             bool *same, ctpipe_error *error);
/* Compares `earlier` with the open case and with the files. After CT_VERDICT_TOUCHED it holds their
 * present times and places. Without `exec`, for a quick guess, it reads no file for its checksum
 * and takes one of the same size for unchanged. */
ctpipe_status ct_judge_record(ct_case *item, const ct_exec *exec, const char *output_folder,
                              ct_record *earlier, ct_verdict *verdict, ctpipe_error *error);
/* The quick guess from nothing but the open case; false after any failure. */
bool ct_looks_current(ct_case *item, const char *output_folder);

#endif
