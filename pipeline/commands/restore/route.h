/* The way back from one of a record's output grids to its scan's grid. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_ROUTE_H
#define CT_PIPELINE_COMMANDS_RESTORE_ROUTE_H

#include "pipeline/commands/restore/prediction.h"
#include "pipeline/results/record/record.h"

/* Finds the output that `scan` lies on: by its grid, or by its size alone if it has no position.
 * Refuses, with CTPIPE_ERROR_INPUT, a scan that fits none, or several that differ. The grids are
 * the record's, which are more exact than any file's, and live in `arena`. */
ctpipe_status ct_route_find(ct_arena *arena, const ct_record *record, const ct_scan *scan,
                            ct_route *route, ctpipe_error *error);

#endif
