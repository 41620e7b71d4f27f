/* The voxels that the engine holds, and their moves between host and device. */
#ifndef CT_PIPELINE_ENGINE_HELD_H
#define CT_PIPELINE_ENGINE_HELD_H

#include "pipeline/engine/case.h"

/* A new volume where `exec` runs, not cleared. */
ctpipe_status ct_held_new(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                          ct_held_volume *held);
/* Reads a scan onto the host, with its range. If it is `grid` in another storage order, it is
 * put in that order. */
ctpipe_status ct_held_read(ct_exec *exec, ct_scan *scan, const ctpipe_grid *grid,
                           ct_held_volume *held);
/* Writes all of a host view's voxels, with its maps applied, to `out`. */
ctpipe_status ct_apply_maps(ct_exec *exec, const ct_view *view, void *out);
/* Applies the pending maps. */
ctpipe_status ct_held_settle(ct_exec *exec, ct_held_volume *held);
/* Moves it to where `exec` runs. */
ctpipe_status ct_held_bring(ct_exec *exec, ct_held_volume *held);
/* Releases `held` and moves `next`, which is left empty, into its place. */
void ct_held_replace(ct_held_volume *held, ct_held_volume *next);
void ct_held_release(ct_held_volume *held);

#endif
