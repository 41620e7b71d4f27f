/* The patient in a CT: with lungs, bowel gas and arms, without table, boards and blankets. */
#ifndef CT_KERNELS_MASK_BODY_MASK_H
#define CT_KERNELS_MASK_BODY_MASK_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

size_t ct_body_mask_scratch_bytes(const ctpipe_grid *grid);
/* Fails with CTPIPE_ERROR_STAGE if the view's range is not that of Hounsfield units. Where nothing
 * is thick enough to be a body, `*found` is false and the mask is empty. */
ctpipe_status ct_body_mask(ct_exec *exec, const ct_view *image, uint8_t *out, bool *found);

#endif
