/* Scanners pad the corners outside their field of view, and name the value in PixelPaddingValue.
 * Most take one below air, which harms nothing. Some take the highest, which would pass for bone.
 */
#ifndef CT_IO_FORMATS_DICOM_PADDING_H
#define CT_IO_FORMATS_DICOM_PADDING_H

#include "io/formats/dicom/stack.h"
#include "io/voxels/stored.h"

/* Of the voxels that have a padding value above air. Starts as {0}. */
typedef struct ct_dicom_padding_count {
    int64_t replaced, kept;
    double highest, air; /* in HU */
} ct_dicom_padding_count;

void ct_dicom_add_padding_count(ct_dicom_padding_count *total, const ct_dicom_padding_count *more);
/* What ct_dicom_padding_to_air may allocate. */
size_t ct_dicom_padding_bytes(const ct_dicom_storage *storage);
/* Changes one frame of stored pixels, which are aligned and in this machine's byte order. */
ctpipe_status ct_dicom_padding_to_air(const ct_dicom_storage *storage, const ct_encoding *encoding,
                                      void *pixels, ct_dicom_padding_count *count,
                                      ctpipe_error *error);
ctpipe_status ct_dicom_warn_of_padding(const ct_dicom_padding_count *count, const ct_scan *scan,
                                       ctpipe_error *error);

#endif
