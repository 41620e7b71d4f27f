/* The segments that 3D Slicer lists in the header of a .seg.nrrd, as "Segment0_Name:=liver". */
#ifndef CT_IO_FORMATS_NRRD_SLICER_H
#define CT_IO_FORMATS_NRRD_SLICER_H

#include "io/formats/nrrd/header.h"
#include "io/formats/scan.h"

bool ct_slicer_is_segmentation(const ct_nrrd_header *header);
/* Adds the structures to a scan whose frames are the layers. Before version 4.11 each segment had
 * a layer to itself, and no value: then it sets `are_masks`, and all but 0 is to be read as 1. */
ctpipe_status ct_slicer_add_segments(ct_nrrd_header *header, const ctpipe_grid *image_grid,
                                     ct_scan *scan, bool *are_masks, ctpipe_error *error);

#endif
