/* Putting a prediction in memory back on its scan's grid. */
#ifndef CT_PIPELINE_COMMANDS_RESTORE_PREDICTION_H
#define CT_PIPELINE_COMMANDS_RESTORE_PREDICTION_H

#include "kernels/scores/scores.h"

#include <ctpipe/ctpipe.h>

/* The way back: the scan's grid, then the grid that each stage left, the last being the
 * prediction's. There is at least one, and all have passed ct_grid_check. The caller has refused
 * stages that cannot be undone. */
typedef struct ct_route {
    const ctpipe_grid *grids;
    size_t count;
} ct_route;

/* `count` packed volumes, one after another: a volume for each class as an image, else one. */
typedef struct ct_restored {
    ctpipe_volume volume;
    int64_t count;
} ct_restored;

/* Checks a caller's options, and copies them into this release's struct. NULL gives defaults. */
ctpipe_status ct_restore_options_read(const ctpipe_restore_options *given,
                                      ctpipe_restore_options *options, ctpipe_error *error);

/* Runs where `exec` does, which is where the prediction must lie. One class is a label map or an
 * image, unless the options ask for regions. The result's voxels are one buffer from `allocator`,
 * of the same memory; it is taken last, and given back on a failure. Scratch is released, and on a
 * device the stream may still be at work. */
ctpipe_status ct_restore(ct_exec *exec, const ct_route *route, const ct_array *prediction,
                         const ctpipe_restore_options *options, ct_allocator *allocator,
                         ct_restored *restored);

/* Takes even one class as scores, which come from `feed` unless that is NULL. */
ctpipe_status ct_restore_scores(ct_exec *exec, const ct_route *route, const ct_array *scores,
                                const ct_score_feed *feed, const ctpipe_restore_options *options,
                                ct_allocator *allocator, ct_restored *restored);

#endif
