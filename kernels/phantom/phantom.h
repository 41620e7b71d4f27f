/* A synthetic CT of a chest and upper abdomen, with the same voxels on every machine. */
#ifndef CT_KERNELS_PHANTOM_PHANTOM_H
#define CT_KERNELS_PHANTOM_PHANTOM_H

#include "core/exec/exec.h"

typedef enum ct_phantom_label {
    CT_PHANTOM_RIGHT_LUNG = 1,
    CT_PHANTOM_LEFT_LUNG = 2,
    CT_PHANTOM_HEART = 3,
    CT_PHANTOM_LIVER = 4,
    CT_PHANTOM_SPLEEN = 5,
    CT_PHANTOM_KIDNEYS = 6,
    CT_PHANTOM_BONE = 7,
    CT_PHANTOM_AORTA = 8,
    CT_PHANTOM_NODULE = 9
} ct_phantom_label;

/* 400 x 400 x 320 mm at any size, stored as LAS and centred on the world's origin. */
ctpipe_grid ct_phantom_grid(const int64_t size[3]);
/* Fills host arrays of that size with Hounsfield units and labels. `labels` may be NULL. It runs
 * on the exec's threads even if that has a stream. */
ctpipe_status ct_phantom(ct_exec *exec, const int64_t size[3], int16_t *image, uint8_t *labels);

#endif
