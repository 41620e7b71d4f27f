/* From the chosen structures of structures.h to one label volume, a slice at a time. */
#ifndef CT_IO_VOXELS_PAINTING_H
#define CT_IO_VOXELS_PAINTING_H

#include "io/voxels/structures.h"

/* Paints one label on one slice. */
typedef struct ct_brush {
    void *slice;
    ctpipe_type type;
    int32_t label;
    int64_t covered; /* voxels that had another label */
} ct_brush;

/* Paints the voxels from `begin` up to `end`, which count from the start of the slice. */
void ct_brush_run(ct_brush *brush, int64_t begin, int64_t end);

/* Called from several threads at once, each with a `thread` below ct_threads. */
typedef void ct_draw_function(void *context, size_t structure, int64_t z, ct_brush *brush,
                              int thread);
/* The `read` of drawn structures, once their data is at hand. For a scan without `are_drawn`, such
 * as a label map that is pieced together, `draw` is called once for each slice, with structure 0,
 * and sets the brush's label itself. */
ctpipe_status ct_paint_structures(ct_exec *exec, const ct_scan *scan, ct_draw_function *draw,
                                  void *context, const ct_voxel_observer *observer,
                                  ctpipe_volume *volume);
/* For ct_scan_read: reads the label maps of a scan that has `layers`, and merges them. */
ctpipe_status ct_paint_layers(ct_exec *exec, const ct_scan *scan, const ct_voxel_observer *observer,
                              ctpipe_volume *volume);

#endif
