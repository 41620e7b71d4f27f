/* Labels as a DICOM segmentation of the series that they were made from. */
#ifndef CT_IO_FORMATS_DICOM_LABELS_WRITE_SEGMENTATION_H
#define CT_IO_FORMATS_DICOM_LABELS_WRITE_SEGMENTATION_H

#include "io/formats/dicom/dicom.h"
#include "io/voxels/label_names.h"

/* `labels` are whole numbers on the host, with the size of the series' grid. Each value but 0
 * becomes a segment, with a frame on each of the series' slices where it occurs. */
ctpipe_status ct_write_segmentation(ct_exec *exec, const ct_dicom_series *series,
                                    const ctpipe_volume *labels, const ct_label_names *names,
                                    ct_outfile *file);

#endif
