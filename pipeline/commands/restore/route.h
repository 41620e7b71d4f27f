/* The way back from one of a record's output grids to its scan's grid. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_ROUTE_H
#define CT_PIPELINE_COMMANDS_RESTORE_ROUTE_H

#include "pipeline/results/record/record.h"

typedef struct ct_route {
    const ctpipe_grid *from, *to;  /* as the record has them, which is more exact than any file */
    const ct_record_stage *stages; /* those that led from `to` to `from` */
    size_t stage_count;
} ct_route;

/* Finds the output that `scan` lies on: by its grid, or by its size alone if it has no position.
 * Refuses, with CTPIPE_ERROR_INPUT, a scan that fits none, or several that differ. */
ctpipe_status ct_route_find(const ct_record *record, const ct_scan *scan, bool has_position,
                            ct_route *route, ctpipe_error *error);
/* Interpolates once, on the CPU, and writes `fill` wherever a stage on the way cut the scan.
 * `in` has the type of `out` for nearest. */
ctpipe_status ct_route_follow(ct_exec *exec, const ct_route *route, const ctpipe_volume *in,
                              bool is_linear, double fill, const ctpipe_volume *out);

#endif
