/* Which case of an output folder a file belongs to. The preflight keeps the cases of one run from
 * sharing a path; this finds the cases of earlier runs. */
#ifndef CT_PIPELINE_BATCH_PUBLISHING_OWNERS_H
#define CT_PIPELINE_BATCH_PUBLISHING_OWNERS_H

#include "pipeline/batch/publishing/publish.h"

#include <pthread.h>

/* Starts as {.lock = PTHREAD_MUTEX_INITIALIZER}. It reads the records when it is first asked, which
 * a run that meets only its own files never does. */
typedef struct ct_owners {
    pthread_mutex_t lock;
    bool is_loaded;
    ct_arena arena;
    struct ct_owned_file *files; /* sorted by path */
    size_t count;
} ct_owners;

/* For any thread. The staged case is about to write `path`: if another case's record is `ok` and
 * lists that, it becomes `incomplete`, and the staged case gets the warning `shared_output`. The
 * `cases` of this run are left alone, since they are about to be redone. */
ctpipe_status ct_take_over(ct_owners *owners, ct_staging *staging, const ct_case_list *cases,
                           const char *path);
void ct_owners_free(ct_owners *owners);

#endif
