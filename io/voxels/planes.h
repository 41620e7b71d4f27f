/* The slices that labels were drawn on. They are those of the image's grid, unless the image was
 * interpolated from uneven ones: then each slice of the grid takes the nearest of them. */
#ifndef CT_IO_VOXELS_PLANES_H
#define CT_IO_VOXELS_PLANES_H

#include "core/volume/grid.h"

/* The problem of a structure that no plane comes near. */
#define CT_BEYOND_THE_ENDS                                                                         \
    "it lies off every slice, beyond the ends of the scan; check that the file belongs to this "   \
    "scan"

typedef struct ct_planes {
    ctpipe_grid grid;
    double from_lps[3][4]; /* from DICOM's patient coordinates to the grid's indices */
    int64_t count;
    /* Both NULL if the planes are the grid's slices: */
    const double *heights;  /* of each plane, rising, as an index along z */
    const int64_t *nearest; /* for each slice of the grid, its plane */
} ct_planes;

/* The planes that are the slices of `grid`, which ct_grid_check has passed. */
ct_planes ct_planes_of_grid(const ctpipe_grid *grid);
void ct_planes_index(const ct_planes *planes, const double lps[3], double index[3]);
/* The plane that is nearest to a height. */
int64_t ct_planes_find(const ct_planes *planes, double height);
double ct_planes_height(const ct_planes *planes, int64_t plane);
/* The distance from a plane to its nearer neighbour, in steps of the grid. */
double ct_planes_step(const ct_planes *planes, int64_t plane);
/* False for a plane that lies so close between two others that no slice of the grid takes it. */
bool ct_planes_show(const ct_planes *planes, int64_t plane);

static inline int64_t ct_plane_of_slice(const ct_planes *planes, int64_t z) {
    return planes->nearest ? planes->nearest[z] : z;
}

#endif
