/* A channel that is made only as it is read.
 *
 * A large result costs more in fresh pages than in arithmetic. So where nothing but voxel-wise
 * stages and one writer follow, the case keeps the stage's input and the means to make the result.
 * The writer then gets it a slab at a time, and what is wanted of it later is noted in passing: its
 * range and its middle slices. Until then the view's range is only a bound. */
#ifndef CT_PIPELINE_ENGINE_DEFERRED_H
#define CT_PIPELINE_ENGINE_DEFERRED_H

#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "core/volume/view.h"

/* How a stage makes a float32 volume on the CPU, from the first slice to the last. */
typedef struct ct_slice_maker {
    /* Starts a pass. The scratch that it takes is kept until the pass ends. */
    ctpipe_status (*begin)(ct_exec *exec, void *state, const ct_view *in, const ctpipe_grid *grid);
    ctpipe_status (*make)(ct_exec *exec, void *state, int64_t first, int64_t end, float *out);
    void *state;          /* lasts as long as the case */
    size_t scratch_bytes; /* of `begin` */
    double gain;          /* no number that it computes is this many times the largest input */
} ct_slice_maker;

typedef struct ct_deferred {
    ct_slice_maker maker;
    ct_view input;
    ctpipe_grid grid;

    float *slab;
    int64_t slab_first, slab_end; /* the voxels that it holds */

    bool is_surveyed; /* a pass has ended, so the rest is known */
    double min, max;
    ctpipe_volume middles[3]; /* across each axis */
} ct_deferred;

/* The most voxels that can be read at once, beside CT_DEFLATE_WINDOW bytes read before. */
int64_t ct_deferred_slab_voxels(int threads);
/* The memory of a pass and of the middle slices, without the maker's scratch. */
size_t ct_deferred_bytes(const ctpipe_grid *grid, int threads);
/* The slice across an axis that pictures take as the middle one. */
int64_t ct_middle_slice(const ctpipe_grid *grid, int axis);

/* In the arena; NULL on failure. */
ct_deferred *ct_deferred_new(const ct_slice_maker *maker, const ct_view *input,
                             const ctpipe_grid *grid, ct_arena *arena, ctpipe_error *error);
/* Gives the voxels from `first` to `end`, until the next call. A `first` of 0 starts a pass, whose
 * scratch the caller releases when it is over. Within a pass, neither number may fall, and no voxel
 * may be left out. */
ctpipe_status ct_deferred_read(ct_exec *exec, ct_deferred *self, int64_t first, int64_t end,
                               void **voxels);
/* Makes a pass for the range and the middle slices alone, unless there has been one. */
ctpipe_status ct_deferred_survey(ct_exec *exec, ct_deferred *self);
/* Makes all the voxels at once after all, and finds their range. */
ctpipe_status ct_deferred_make_whole(ct_exec *exec, ct_deferred *self, void *voxels);
/* Once the range is found: gives it to a view of the same voxels, through its monotonic maps. */
void ct_deferred_range(const ct_deferred *self, ct_view *view);

#endif
