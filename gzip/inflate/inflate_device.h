/* Unpacking one deflate stream on a device. docs/internals/compression.md says how it works. */
#ifndef CT_GZIP_INFLATE_INFLATE_DEVICE_H
#define CT_GZIP_INFLATE_INFLATE_DEVICE_H

#include "core/exec/exec.h"

/* The most bytes that a stream may have, or unpack to. */
#define CT_INFLATE_DEVICE_LIMIT ((size_t)INT32_MAX)

/* The most scratch that it takes: a word for each byte of the output, and the pieces. */
static inline size_t ct_inflate_device_scratch(size_t packed_size, size_t size) {
    return 4 * size + packed_size / 512 + 4096;
}

/* `packed` is aligned to 4, and followed by CT_LOOKAHEAD zeros. Neither size is 0. The result is
 * not whole if the stream is broken, does not end where `packed` does, unpacks to another size, or
 * has too few blocks to share out. */
ctpipe_status ct_inflate_cuda(ct_exec *exec, const void *packed, size_t packed_size, void *bytes,
                              size_t size, bool *is_whole);

#endif
