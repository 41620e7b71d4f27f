/* What the axes of an NRRD file are, and where its voxels lie. Errors do not name the file. */
#ifndef CT_IO_FORMATS_NRRD_AXES_H
#define CT_IO_FORMATS_NRRD_AXES_H

#include "io/formats/nrrd/header.h"
#include "io/formats/scan.h"

/* An axis that is stored before those of space, so that each voxel has several values. */
typedef struct ct_nrrd_components {
    int64_t count;      /* 1 without such an axis */
    bool may_be_colour; /* by its kind and size */
} ct_nrrd_components;

/* Sets the scan's grid, and its frames to what follows the axes of space. */
ctpipe_status ct_nrrd_read_axes(ct_nrrd_header *header, ct_scan *scan,
                                ct_nrrd_components *components, ctpipe_error *error);

#endif
