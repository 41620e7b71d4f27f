/* What the readers of structure sets and segmentations share: the file, the helper's answers about
 * it, and the image that it is drawn on. */
#ifndef CT_IO_FORMATS_DICOM_LABELS_OBJECT_H
#define CT_IO_FORMATS_DICOM_LABELS_OBJECT_H

#include "io/formats/dicom/dicom.h"
#include "io/formats/dicom/labels/payloads.h"
#include "io/formats/dicom/worker.h"
#include "io/formats/format.h"
#include "io/voxels/planes.h"

/* The `probe` of a format that reads objects of this kind. */
bool ct_dicom_holds_object(const ct_opening *opening, ct_dicom_object_kind kind);
/* Makes one file of the source's series the scan's, and asks the helper about it. The answer lives
 * as long as the scan. */
ctpipe_status ct_dicom_open_object(const ct_opening *opening, ct_scan *scan, ct_dicom_call *call,
                                   ctpipe_error *error);
/* For `read`: asks again, and takes the file's checksum. The answer lives in `arena`. */
ctpipe_status ct_dicom_read_object(ct_exec *exec, ct_scan *scan, ct_arena *arena,
                                   ct_dicom_call *call);
/* For an answer that cannot be right: a corrupt file may have corrupted the helper. */
ctpipe_status ct_dicom_refuse_answer(const ct_scan *scan, ctpipe_error *error);

/* The problem of a structure whose frame of reference is not the image's; NULL if it is, or if
 * either does not say. */
const char *ct_dicom_frame_problem(const ct_opening *opening, const char *frame_uid);
/* The slices of a series, which has a stack. */
ctpipe_status ct_dicom_planes(ct_arena *arena, const ct_dicom_series *series, ct_planes *planes,
                              ctpipe_error *error);
/* The slices of the case's image, in any format. There must be one. */
ctpipe_status ct_dicom_image_planes(const ct_opening *opening, ct_arena *arena, ct_planes *planes,
                                    ctpipe_error *error);

#endif
