/* What the reports need of a record, in a form that is a hundred times as quick to read as JSON. */
#ifndef CT_PIPELINE_RESULTS_CACHE_BRIEF_H
#define CT_PIPELINE_RESULTS_CACHE_BRIEF_H

#include "core/base/text.h"
#include "pipeline/results/record/record.h"

/* A cell of the manifest row that gives the case again. */
typedef struct ct_source_cell {
    const char *column, *text;
} ct_source_cell;

typedef struct ct_brief {
    ct_record record; /* once unpacked, it has only the members that packing.c lists */
    /* Stays the same while the case has the same result, also if it is redone or moved. */
    uint64_t identity;
    uint64_t picture; /* a hash of the thumbnail; 0 without one */
    ct_source_cell *sources;
    size_t source_count;
} ct_brief;

/* Fills in the rest from the whole `record`. */
ctpipe_status ct_brief_complete(ct_arena *arena, ct_brief *brief, ctpipe_error *error);

/* Changes with the layout of the packed bytes. */
uint64_t ct_brief_layout(void);
void ct_brief_pack(ct_text *bytes, const ct_brief *brief);
/* Its strings point into `bytes`. False if those are no brief, or memory ran out. */
bool ct_brief_unpack(ct_arena *arena, const char *bytes, size_t size, ct_brief *brief);

#endif
