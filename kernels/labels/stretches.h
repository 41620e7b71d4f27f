/* Labels come in stretches: neighbours along a row that have one value. Kernels that work stretch
 * by stretch spend almost nothing on the background, or on a voxel inside an organ. */
#ifndef CT_KERNELS_LABELS_STRETCHES_H
#define CT_KERNELS_LABELS_STRETCHES_H

#include "core/volume/voxel.h"

/* Where the stretch that starts at `x` ends, in a row of `width` voxels of `size` bytes. Eight
 * bytes at a time are compared with those one voxel before them. */
static inline int64_t ct_stretch_end(const void *row, size_t size, int64_t x, int64_t width) {
    const uint8_t *bytes = row;
    size_t at = (size_t)(x + 1) * size, end = (size_t)width * size;
    for (; at + sizeof(uint64_t) <= end; at += sizeof(uint64_t)) {
        uint64_t here, before;
        memcpy(&here, bytes + at, sizeof here);
        memcpy(&before, bytes + at - size, sizeof before);
        if (here != before)
            return (int64_t)((at + (size_t)__builtin_ctzll(here ^ before) / 8) / size);
    }
    while (at < end && bytes[at] == bytes[at - size])
        at++;
    return (int64_t)(at / size);
}

#endif
