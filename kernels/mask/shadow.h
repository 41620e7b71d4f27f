/* What lies beyond a mask along an axis. */
#ifndef CT_KERNELS_MASK_SHADOW_H
#define CT_KERNELS_MASK_SHADOW_H

#include "core/exec/exec.h"
#include "core/volume/volume.h"
#include "core/volume/voxel.h"

/* Replaces the mask by the voxels outside it that come after one of its own, going along `axis`
 * towards higher indices, or with `backwards` towards lower ones. */
ctpipe_status ct_cast_shadow(ct_exec *exec, const ctpipe_grid *grid, int axis, bool backwards,
                             uint8_t *mask);

enum { CT_MOST_SHADOW_LINES = 256 };

typedef struct ct_shadow {
    uint8_t *mask;
    int64_t length, stride;
    bool backwards;
} ct_shadow;

/* `count` lines that lie side by side in memory, from line number `first` on. */
CT_SHARED void ct_shade_lines(const ct_shadow *job, int64_t first, int count) {
    uint8_t *start =
        job->mask + first / job->stride * job->stride * job->length + first % job->stride;
    uint8_t is_shaded[CT_MOST_SHADOW_LINES];
    for (int i = 0; i < count; i++)
        is_shaded[i] = 0;
    for (int64_t step = 0; step < job->length; step++) {
        uint8_t *voxels = start + (job->backwards ? job->length - 1 - step : step) * job->stride;
        for (int i = 0; i < count; i++) {
            is_shaded[i] |= voxels[i];
            voxels[i] ^= is_shaded[i];
        }
    }
}

ctpipe_status ct_cast_shadow_cuda(ct_exec *exec, const ct_shadow *job, int64_t lines);

#endif
