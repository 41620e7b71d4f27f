/* Between NIfTI's sform, qform and pixdim and a grid. */
#ifndef CT_IO_FORMATS_NIFTI_GEOMETRY_H
#define CT_IO_FORMATS_NIFTI_GEOMETRY_H

#include "io/formats/nifti/read_header.h"

/* Sets and checks the scan's grid, and warns where the header is in doubt. */
ctpipe_status ct_nifti_grid(const ct_nifti_fields *fields, ct_scan *scan, ctpipe_error *error);
/* Sets the size, sform, pixdim and nearest qform that describe a grid. */
void ct_nifti_place(const ctpipe_grid *grid, ct_nifti_fields *fields);
/* The furthest that the qform puts a voxel from where the sform does, in the header's unit. */
double ct_nifti_qform_distance(const ct_nifti_fields *fields);

#endif
