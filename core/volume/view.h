/* A volume seen through the voxel-wise stages that have not been applied to it yet. Whoever reads
 * it runs them over cache-sized tiles, so their results never fill memory. */
#ifndef CT_CORE_VOLUME_VIEW_H
#define CT_CORE_VOLUME_VIEW_H

#include "core/base/memory.h"
#include "core/exec/simd.h"
#include "core/volume/volume.h"

#include <ctpipe/stage.h>

typedef struct ct_map {
    void (*apply)(const ctpipe_tile *tile);
    const void *state;
    ctpipe_type out_type;
} ct_map;

/* On a device there are no maps: kernels read `stored.voxels` as `type`. */
typedef struct ct_view {
    ctpipe_volume stored;
    const ct_map *maps;
    int map_count;
    ctpipe_type type; /* after the maps */
    double min, max;  /* after the maps; exact in the engine's views, 0 for colour */
} ct_view;

/* No maps, and the whole range of the type. */
ct_view ct_view_of(const ctpipe_volume *volume);

/* Adds a map to the end, leaving the view's range to the caller. */
ctpipe_status ct_view_push(ct_view *view, const ct_map *map, ct_arena *arena, ctpipe_error *error);
/* Where a monotonic map takes two values of `in_type`, the lesser first. */
void ct_map_range(const ct_map *map, ctpipe_type in_type, double *min, double *max);

/* These are for the host and for any number of threads. Buffers hold `count` results. */

/* Runs the maps over stored voxels that the caller has gathered. Returns `stored` itself if
 * there are none, else `buffer`. */
const void *ct_view_apply(const ct_view *view, const void *stored, int64_t count, void *buffer);
/* The voxels from `first` on, in place or in `buffer`. */
const void *ct_view_read(const ct_view *view, int64_t first, int64_t count, void *buffer);
/* The same as floats. */
const float *ct_view_floats(const ct_view *view, ct_simd simd, int64_t first, int64_t count,
                            float *buffer);

#endif
