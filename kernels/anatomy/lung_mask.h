/* The lungs in a CT, without bowel gas. */
#ifndef CT_KERNELS_ANATOMY_LUNG_MASK_H
#define CT_KERNELS_ANATOMY_LUNG_MASK_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

size_t ct_lung_mask_scratch_bytes(const ctpipe_grid *grid);
/* Fails as ct_body_mask does. Without any lung, `*found` is false and the mask is empty. */
ctpipe_status ct_lung_mask(ct_exec *exec, const ct_view *image, uint8_t *out, bool *found);

#endif
