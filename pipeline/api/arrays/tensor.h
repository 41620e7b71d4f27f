/* DLPack's tensors. */
#ifndef CT_PIPELINE_API_ARRAYS_TENSOR_H
#define CT_PIPELINE_API_ARRAYS_TENSOR_H

#include "kernels/scores/array.h"

#include <ctpipe/arrays.h>
#include <dlpack/dlpack.h>

typedef struct ct_tensor {
    ct_array array; /* frames count as classes */
    int device;
    int lanes; /* 3 or 4 for colour, where strides count whole voxels; else 1 */
} ct_tensor;

/* Checks all that can be checked of a caller's tensor. */
ctpipe_status ct_tensor_read(const DLManagedTensor *given, ctpipe_order order, ct_tensor *tensor,
                             ctpipe_error *error);
/* Takes NULL. */
void ct_tensor_delete(DLManagedTensor *tensor);
const char *ct_element_name(ct_element type);

#endif
