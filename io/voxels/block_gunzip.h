/* The fast way to read a block of voxels from a large gzip file. */
#ifndef CT_IO_VOXELS_BLOCK_GUNZIP_H
#define CT_IO_VOXELS_BLOCK_GUNZIP_H

#include "gzip/gunzip.h"
#include "io/voxels/values.h"

/* In bytes, of `total` that the file unpacks to. */
typedef struct ct_frame_place {
    int64_t begin, end, total;
    int64_t plain; /* bytes of the file that come before its gzip member */
} ct_frame_place;

/* Fills `values` and the checksum of `file`. If anything is amiss it gives false and leaves both,
 * and the exec's error, as they were: the general reader then finds out what. */
bool ct_block_gunzip(ct_values *values, const ct_encoding *encoding, ct_frame_place place,
                     ct_file_facts *file);

#endif
