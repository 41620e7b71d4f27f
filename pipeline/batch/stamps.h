/* A short cut for resuming. Once a case is known to be up to date, it gets a stamp: a hash of its
 * settings, tags and stages, and of the sizes and times of its inputs, its record and its outputs.
 * While the stamp stays the same, so does the verdict of resume.h, and no file has to be opened. */
#ifndef CT_PIPELINE_BATCH_STAMPS_H
#define CT_PIPELINE_BATCH_STAMPS_H

#include "pipeline/results/cache/cache_file.h"
#include "pipeline/results/record/record.h"

#include <pthread.h>

typedef struct ct_stamps {
    const ct_config *config;
    const ct_case_list *list;
    uint64_t of_run;         /* what all the cases have in common */
    ct_cache_entry *entries; /* for each case; the bytes are its outputs' paths */
    pthread_mutex_t lock;    /* guards the arena */
    ct_arena arena;
} ct_stamps;

/* A case as it was before anything was read. */
typedef struct ct_glance {
    uint64_t stamp;           /* 0 if it cannot have one */
    uint64_t settings, files; /* to tell whether the glance saw all that its record holds */
} ct_glance;

/* Needs ct_stamps_free, even after a failure. */
ctpipe_status ct_stamps_load(ct_stamps *stamps, const ct_config *config, const ct_case_list *list,
                             ctpipe_error *error);
/* These two are for the job that has the case. The first says whether it is up to date. */
bool ct_stamps_check(ct_stamps *stamps, size_t index, ct_arena *scratch, ct_glance *glance);
/* For a case that is locked, and whose `record` is in place and up to date. */
void ct_stamps_grant(ct_stamps *stamps, size_t index, ct_arena *scratch, const ct_glance *glance,
                     const ct_record *record);
/* The caller holds CT_REPORT_LOCK. */
void ct_stamps_save(const ct_stamps *stamps, const ct_folder *folder);
void ct_stamps_free(ct_stamps *stamps);

#endif
