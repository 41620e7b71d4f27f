/* Slices of a volume as pixels, the way a radiologist sees them whatever the storage order. */
#ifndef CT_KERNELS_RENDER_RENDER_H
#define CT_KERNELS_RENDER_RENDER_H

#include "core/exec/exec.h"
#include "core/volume/grid.h"
#include "core/volume/view.h"
#include "kernels/render/render_math.h"

enum { CT_ACROSS, CT_DOWN, CT_THROUGH };

/* A volume cut into one plane's slices. The arrays are indexed by the three names above. */
typedef struct ct_slicing {
    int64_t count[3];          /* voxels */
    int64_t first[3], step[3]; /* offsets in voxels */
    double spacing[3];
    int64_t width, height; /* pixels */
    char sides[5];         /* what lies left, right, above and below: "RLAP" */
} ct_slicing;

/* With square pixels, as large as the finer of the plane's two spacings. */
ct_slicing ct_slicing_of(const ctpipe_grid *grid, ct_plane plane);
/* Sets the width and height for pixels of another size. */
void ct_slicing_scale(ct_slicing *slicing, double pixel_mm);

typedef struct ct_scene {
    const ct_view *volume;
    const ct_view *overlay; /* an integer volume without maps, or NULL */
    ct_style style;
} ct_scene;

/* 1 or 3 */
int ct_style_channels(const ct_style *style, bool has_overlay);

/* Paints the `count` listed slices, one after the other, into host memory: rows from the top
 * without padding, 16-bit samples with the high byte first. */
ctpipe_status ct_render(ct_exec *exec, const ct_scene *scene, const ct_slicing *slicing,
                        const int64_t *slices, int64_t count, uint8_t *pixels);

ctpipe_status ct_render_cuda(ct_exec *exec, const ct_canvas *canvas);

#endif
