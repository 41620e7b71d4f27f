/* The scratch in which one thread compresses, and how voxels are cut up for the encoders. */
#ifndef CT_PIPELINE_RESULTS_FILES_SAVE_PACKER_H
#define CT_PIPELINE_RESULTS_FILES_SAVE_PACKER_H

#include "core/volume/view.h"
#include "gzip/compress.h"
#include "gzip/deflate/deflate.h"
#include "gzip/format.h"

/* What zlib takes at a time. Each chunk starts new codes, so smaller ones would cost size. */
#define CT_SMALL_CHUNK CT_MIB

typedef struct ct_packed_chunk {
    const void *bytes; /* NULL until it is packed */
    size_t size, plain_size;
    uint32_t crc;
} ct_packed_chunk;

/* A packed chunk waits in a slot until those before it are written. With several slots a thread, no
 * thread has to wait with it. */
#define CT_PACKED_BYTES (CT_SMALL_CHUNK + CT_SMALL_CHUNK / 64)
enum { CT_PACKER_SLOTS = CT_PACKED_BYTES / CT_DEFLATE_ROOM };

typedef struct ct_packer {
    _Alignas(64) uint8_t plain[CT_DEFLATE_WINDOW + CT_SMALL_CHUNK];
    uint8_t workspace[CT_COMPRESS_WORKSPACE];
    uint8_t packed[CT_PACKED_BYTES]; /* one slot for `small`, else CT_PACKER_SLOTS */
    ct_packed_chunk pieces[CT_PACKER_SLOTS];
} ct_packer;
_Static_assert(CT_DEFLATE_WORKSPACE <= CT_COMPRESS_WORKSPACE, "one workspace serves both");

/* Never 0, as it would be for a volume that is absent. */
static inline size_t ct_voxel_width(const ct_view *view) {
    size_t width = ct_type_size(view->type);
    return width ? width : 1;
}

static inline ct_deflate_shape ct_deflate_shape_of(const ct_view *view) {
    size_t width = ct_voxel_width(view);
    return (ct_deflate_shape){width, width * view->stored.grid.size[0]};
}

static inline size_t ct_whole_groups(size_t size) {
    return size - size % CT_DEFLATE_GROUP;
}

#endif
