/* From a series' own slices to those of its grid, which are others if the steps are uneven. */
#ifndef CT_IO_FORMATS_DICOM_INTERPOLATE_H
#define CT_IO_FORMATS_DICOM_INTERPOLATE_H

#include "io/formats/dicom/stack.h"
#include "io/voxels/values.h"

/* Starts with its first two members set. */
typedef struct ct_dicom_interpolation {
    const ct_dicom_stack *stack;
    ct_values *values;
    int64_t next;   /* slice of the grid */
    double *latest; /* the last two of the series' slices, and room for one of the grid's */
} ct_dicom_interpolation;

/* In place of ct_values_plan, for an image with uneven steps. */
ctpipe_status ct_dicom_plan_interpolation(ct_scan *scan, ctpipe_error *error);
/* Takes the series' slices in order, and adds those of the grid as soon as they are known. */
ctpipe_status ct_dicom_add_slice(ct_dicom_interpolation *self, size_t index,
                                 const ct_encoding *encoding, const void *pixels);
void ct_dicom_interpolation_free(ct_dicom_interpolation *self);

#endif
