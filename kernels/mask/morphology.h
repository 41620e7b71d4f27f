/* Binary morphology with a ball, at a cost for each voxel that is bounded whatever its radius. */
#ifndef CT_KERNELS_MASK_MORPHOLOGY_H
#define CT_KERNELS_MASK_MORPHOLOGY_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"

/* In voxels, so that every distance fits in the byte of the mask itself. */
#define CT_MORPHOLOGY_MAX_RADIUS 254

/* For a parameter table, in the order of ct_morphology_op. */
#define CT_MORPHOLOGY_CHOICES "erode|dilate|open|close"
typedef enum ct_morphology_op { CT_ERODE, CT_DILATE, CT_OPEN, CT_CLOSE } ct_morphology_op;

/* Fails with CTPIPE_ERROR_STAGE past the limit. */
ctpipe_status ct_morphology_check(const ctpipe_grid *grid, double radius, ctpipe_error *error);
size_t ct_morphology_scratch_bytes(const ctpipe_grid *grid);
/* What a device may take beyond that. */
size_t ct_morphology_device_bytes(const ctpipe_grid *grid);
/* The ball holds the voxel centres at most `radius` mm away, give or take the rounding of a
 * float32 spacing. Outside the volume the edge voxel repeats. `out` may be `in`. */
ctpipe_status ct_morphology(ct_exec *exec, const ctpipe_grid *grid, ct_morphology_op op,
                            double radius, const uint8_t *in, uint8_t *out);

#endif
