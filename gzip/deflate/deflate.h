/* Deflate that knows it is packing voxels. docs/internals/compression.md says how it works.
 *
 * Both back ends give a piece of a stream: blocks that are not final and end on a byte boundary. */
#ifndef CT_GZIP_DEFLATE_DEFLATE_H
#define CT_GZIP_DEFLATE_DEFLATE_H

#include "core/exec/exec.h"

/* Sizes are whole multiples of this, and not 0. */
#define CT_DEFLATE_GROUP 256
/* The most that one call takes on the host, and what shares one set of codes on a device. */
#define CT_DEFLATE_CHUNK ((size_t)256 << 10)

typedef struct ct_deflate_shape {
    size_t voxel_bytes, row_bytes;
} ct_deflate_shape;

/* ---- On the host, for any thread ---- */

/* To be aligned to 64 bytes. */
#define CT_DEFLATE_WORKSPACE ((size_t)192 << 10)
/* The room that `out` needs, though the piece is never more than 64 bytes longer than the data. */
#define CT_DEFLATE_ROOM (CT_DEFLATE_CHUNK * 3 / 2 + 1024)

/* Returns the piece's length. */
size_t ct_deflate_chunk(ct_simd simd, const void *bytes, size_t size, ct_deflate_shape shape,
                        void *out, void *workspace);

/* ---- On a device ---- */

#define CT_DEFLATE_DEVICE_LIMIT (256 * CT_MIB)

/* The most scratch that `size` bytes take: the output, the words' distances and the codes. */
static inline size_t ct_deflate_device_scratch(size_t size) {
    return size + size / 2 + size / 128 + 4096;
}

typedef struct ct_deflate_piece {
    const void *bytes; /* device scratch */
    size_t size;
    uint32_t crc; /* of the data, as gzip has it */
} ct_deflate_piece;

/* `bytes` is aligned to 4. Waits for the stream once. */
ctpipe_status ct_deflate_cuda(ct_exec *exec, const void *bytes, size_t size, ct_deflate_shape shape,
                              ct_deflate_piece *piece);

#endif
