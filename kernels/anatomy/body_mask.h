/* The patient in a CT: with lungs, bowel gas and arms, without table, boards and blankets. */
#ifndef CT_KERNELS_ANATOMY_BODY_MASK_H
#define CT_KERNELS_ANATOMY_BODY_MASK_H

#include "core/exec/exec.h"
#include "core/volume/view.h"

/* In Hounsfield units. Scanners pad what lies outside their field of view with -2048 or -3024. */
#define CT_LEAST_IN_VIEW (-1500.0)

size_t ct_body_mask_scratch_bytes(const ctpipe_grid *grid);
/* Fails with CTPIPE_ERROR_STAGE if the view's range is not that of Hounsfield units. Where nothing
 * is thick enough to be a body, `*found` is false and the mask is empty. Values below
 * `least_in_view` are taken for padding. */
ctpipe_status ct_body_mask(ct_exec *exec, const ct_view *image, double least_in_view, uint8_t *out,
                           bool *found);

#endif
