/* The voxels that the engine holds, and their moves between host and device. */
#ifndef CT_PIPELINE_ENGINE_HELD_H
#define CT_PIPELINE_ENGINE_HELD_H

#include "core/volume/grid.h"
#include "io/formats/scan.h"
#include "pipeline/engine/deferred.h"

typedef struct ct_held_volume {
    ct_view view;        /* type CTPIPE_ABSENT if there is none */
    ct_allocator *owner; /* NULL if the voxels are borrowed */
    ct_stream *stream;   /* NULL while they are on the host */
    /* If set, the view has no voxels and the owner's are this one's input. Bringing or settling it
     * makes it whole. */
    ct_deferred *deferred;
} ct_held_volume;

/* A new volume where `exec` runs, not cleared. */
ctpipe_status ct_held_new(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                          ct_held_volume *held);
/* Reads a scan onto the host, with its range. */
ctpipe_status ct_held_read(ct_exec *exec, ct_scan *scan, ct_held_volume *held);
/* Puts its voxels in another storage order, which gives them `grid`. `exec` runs where they are. */
ctpipe_status ct_held_permute(ct_exec *exec, const ct_axes *axes, const ctpipe_grid *grid,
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
