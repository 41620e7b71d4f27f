/* All the records of a folder as briefs. Only those that have changed since the last time are read;
 * the rest come from the cache. */
#ifndef CT_PIPELINE_RESULTS_CACHE_BRIEFS_H
#define CT_PIPELINE_RESULTS_CACHE_BRIEFS_H

#include "pipeline/results/cache/brief.h"
#include "pipeline/results/cache/pictures.h"

/* The brief lives only during the call. For a record that cannot be read it is NULL, and `damage`
 * says why. */
typedef ctpipe_status ct_brief_function(void *user, const char *path, const ct_brief *brief,
                                        const char *damage);

typedef struct ct_brief_source {
    ct_exec *exec;
    const ct_folder *folder; /* whose CT_REPORT_LOCK is held */
    char **paths;            /* from ct_record_list */
    size_t count;
    bool keeps_thumbnails; /* in the briefs */
    ct_pictures *pictures; /* if set, each thumbnail gets its file there */
} ct_brief_source;

/* Visits them in order. The first pass over them should be one that `updates_cache`. */
ctpipe_status ct_each_brief(const ct_brief_source *source, bool updates_cache,
                            ct_brief_function *visit, void *user);

#endif
