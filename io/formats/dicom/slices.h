/* Reads the pixels of a series that read.c has opened as a scan. */
#ifndef CT_IO_FORMATS_DICOM_SLICES_H
#define CT_IO_FORMATS_DICOM_SLICES_H

#include "io/formats/dicom/stack.h"
#include "io/voxels/stored.h"

ct_encoding ct_dicom_encoding(const ct_dicom_stack *stack, const ct_dicom_slice *slice);
ctpipe_status ct_dicom_check_unchanged(const ct_file_facts *facts, const ct_dicom_storage *storage,
                                       ctpipe_error *error);
/* The memory that reading takes besides the volume, that of the helpers included. */
size_t ct_dicom_reading_bytes(const ct_scan *scan);
ctpipe_status ct_dicom_read_slices(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                                   ctpipe_volume *volume);

#endif
