/* Putting a case's files and record in place, so that a crash at any moment leaves either the
 * earlier case, the new one, or a record that says `incomplete` and lists the files of both.
 * The caller holds the case's lock. */
#ifndef CT_PIPELINE_BATCH_PUBLISHING_PUBLISH_H
#define CT_PIPELINE_BATCH_PUBLISHING_PUBLISH_H

#include "pipeline/results/folder/folder.h"
#include "pipeline/results/record/record.h"

typedef struct ct_staging {
    const ct_folder *folder;
    ct_case *item;
    const char *relative; /* to the output folder */
    const char *path;     /* for ct_case_run */
    ctpipe_error *error;
} ct_staging;

/* Makes the case's empty staging folder. The strings live in the case's arena. */
ctpipe_status ct_staging_begin(ct_staging *staging, const ct_folder *folder, ct_case *item,
                               ctpipe_error *error);
/* Removes it with whatever is left in it. It may be all zeros. */
void ct_staging_end(ct_staging *staging);

/* Publishes the case's staged outputs under `record`, and removes those that only `earlier` had.
 * None of these takes away a file that has changed or that one of `cases` reads. The records that
 * they write get the case's warnings as they are by then. */
ctpipe_status ct_publish(ct_staging *staging, ct_exec *exec, const ct_case_list *cases,
                         const ct_record *earlier, const ct_record *record);
/* For a case without a result: sets the outputs of `earlier` aside, with a warning, and writes
 * `record`. */
ctpipe_status ct_withdraw(ct_staging *staging, const ct_case_list *cases, const ct_record *earlier,
                          const ct_record *record);
/* Moves the outputs of `earlier` and a copy of it to a folder below .ctpipe/replaced/, and leaves
 * it `incomplete`. `kept` is that folder, or NULL if there were none to move. */
ctpipe_status ct_retire(ct_staging *staging, const ct_case_list *cases, const ct_record *earlier,
                        const char **kept);
/* Whichever case the record is of. */
ctpipe_status ct_replace_record(ct_staging *staging, const ct_record *record);

#endif
