/* Recorded parameters as today's tables would resolve them. */
#ifndef CT_PIPELINE_RESULTS_RECORD_DEFAULTS_H
#define CT_PIPELINE_RESULTS_RECORD_DEFAULTS_H

#include "core/base/memory.h"

#include <ctpipe/stage.h>

/* A stage may have gained parameters since a record was written. This gives the record's JSON with
 * their defaults added, in the table's order, so that equal parameters are again equal text.
 * `filled` lives in the arena. */
ctpipe_status ct_fill_recorded_defaults(ct_arena *arena, const ctpipe_parameter *table,
                                        const char *recorded, const char **filled,
                                        ctpipe_error *error);

#endif
