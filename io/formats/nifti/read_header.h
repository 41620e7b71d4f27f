/* A NIfTI header of either version and byte order, checked and in one form. */
#ifndef CT_IO_FORMATS_NIFTI_READ_HEADER_H
#define CT_IO_FORMATS_NIFTI_READ_HEADER_H

#include "io/formats/scan.h"
#include "io/voxels/stored.h"

enum { CT_NIFTI1_SIZE = 348, CT_NIFTI2_SIZE = 540, CT_NIFTI_FLAG_SIZE = 4 };

typedef struct ct_nifti_fields {
    int version;
    bool says_pair; /* the magic puts the voxels in a file of their own */
    int rank;
    int64_t size[3], frames;
    ct_encoding encoding;
    double unused_intercept; /* set beside a slope that means unscaled */
    int64_t voxel_offset;
    double pixdim[4]; /* [0] is the qform's handedness */
    double mm_per_unit;
    int qform_code, sform_code; /* 0 unless valid */
    double quaternion[3], qoffset[3], sform[3][4];
    ct_metadata metadata; /* the text alone */
} ct_nifti_fields;

/* The size of the header that starts with these bytes, or 0 if they start none. */
size_t ct_nifti_header_size(const uint8_t *bytes, size_t size);
/* Takes a whole header. Errors do not name the file. */
ctpipe_status ct_nifti_read_header(const uint8_t *bytes, ct_nifti_fields *fields,
                                   ctpipe_error *error);
/* NIfTI's code for a working type. */
int ct_nifti_datatype(ctpipe_type type);

#endif
