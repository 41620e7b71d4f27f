/* Voxels that lie side by side in one file, as in NIfTI, MetaImage, NRRD and .npy. */
#ifndef CT_IO_VOXELS_BLOCK_H
#define CT_IO_VOXELS_BLOCK_H

#include "io/file/reader.h"
#include "io/voxels/values.h"

#define CT_BLOCK_AT_END (-1)

/* The scan's frames follow each other in the last of its files. With `z_fastest` they are
 * interleaved instead, as the fastest axis of all. */
typedef struct ct_block {
    ct_encoding encoding;
    ct_packing packing;
    int64_t start;  /* bytes at the file's start that are neither packed nor voxels */
    int64_t offset; /* unpacked bytes from there to the voxels, or CT_BLOCK_AT_END */
    int64_t frames; /* set by ct_block_plan */
} ct_block;

/* Completes a scan whose grid, frames and files are set, for ct_block_read. Refuses sizes past
 * the limits and sizes that the file cannot hold. */
ctpipe_status ct_block_plan(const ct_block *block, ct_scan *scan, ctpipe_error *error);
ctpipe_status ct_block_read(ct_exec *exec, ct_scan *scan, const ct_voxel_observer *observer,
                            ctpipe_volume *volume);
bool ct_block_read_on_device(ct_exec *exec, ct_scan *scan, ct_view *view);

/* The spacing that a header states if the affine bears it out, else the affine's. */
double ct_block_spacing(const ctpipe_grid *grid, int axis, double stated);
/* Adds to the scan's files, of which there are at most two, with a copy of the path. */
ctpipe_status ct_block_add_file(ct_scan *scan, const ct_file_facts *facts, ctpipe_error *error);
/* For a text header that `reader` has open: adds that file, and the one that its `field` names for
 * the voxels, unless `data_name` is NULL. */
ctpipe_status ct_block_add_files(ct_scan *scan, ct_reader *reader, const char *data_name,
                                 const char *field, ctpipe_error *error);

#endif
