/* Reading a block of voxels from a large gzip file straight onto a device. It takes the common
 * encodings alone: a working type as it is, and 16 bits with a whole intercept. */
#ifndef CT_IO_VOXELS_BLOCK_DEVICE_H
#define CT_IO_VOXELS_BLOCK_DEVICE_H

#include "core/volume/view.h"
#include "io/voxels/block_gunzip.h"

/* The device memory that it takes, the volume included; 0 if it does not take this scan. */
size_t ct_block_device_bytes(const ct_scan *scan, const ct_encoding *encoding, ct_frame_place place,
                             const ct_file_facts *file);
/* See ct_scan_read_on_device. Fills the checksum of `file`. */
bool ct_block_to_device(ct_exec *exec, const ct_scan *scan, const ct_encoding *encoding,
                        ct_frame_place place, ct_file_facts *file, ct_view *view);

#endif
