/* Counting how many cases are of each kind, such as each orientation. */
#ifndef CT_PIPELINE_RESULTS_REPORT_TALLY_H
#define CT_PIPELINE_RESULTS_REPORT_TALLY_H

#include "core/base/memory.h"

typedef struct ct_kind {
    const char *name;
    size_t cases;
} ct_kind;

/* Starts as {0}, and lives in one arena. */
typedef struct ct_tally {
    ct_kind *kinds;
    size_t count;
    const char *latest; /* the tally's own copy of the name that was added last */
} ct_tally;

ctpipe_status ct_tally_add(ct_tally *tally, ct_arena *arena, const char *name, ctpipe_error *error);
/* The kind's index, or the tally's `count` if it has none of that name. */
size_t ct_tally_find(const ct_tally *tally, const char *name);
/* Puts the commonest first, and equally common ones in the order of their names. */
void ct_tally_sort(ct_tally *tally);
/* "12 RAS, 3 LPS"; NULL on failure. */
const char *ct_tally_text(const ct_tally *tally, ct_arena *arena, ctpipe_error *error);

#endif
