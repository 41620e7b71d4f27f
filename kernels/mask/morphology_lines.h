/* Dilation as an exact distance transform, one axis at a time and in place.
 *
 * While it runs, a byte is a nearness: 255 in the mask, one less with each step away from it, and
 * 0 out of reach. Sweeps along y give the nearness within each column. Then each row finds its
 * nearest mask voxels in the slice, as the lower envelope of parabolas (Meijster et al. 2000), and
 * notes how far their balls reach along z. Sweeps along z spread that reach. */
#ifndef CT_KERNELS_MASK_MORPHOLOGY_LINES_H
#define CT_KERNELS_MASK_MORPHOLOGY_LINES_H

#include "kernels/mask/morphology.h"

#define CT_IN_MASK 255

typedef struct ct_dilation {
    int64_t size[3];
    int radius[3];  /* whole voxels along each axis */
    double y_ratio; /* the square of a step along y, in steps along x */
    /* At [dy * (radius[0] + 1) + dx], the nearness whose sweep along z ends where the ball does. */
    const uint8_t *reach;
    bool erodes; /* by dilating the background */
    const uint8_t *in;
    uint8_t *out;
} ct_dilation;

/* The least nearness that is still in reach along an axis. */
CT_SHARED uint8_t ct_least_nearness(int radius) {
    return (uint8_t)(CT_IN_MASK - radius);
}

CT_SHARED uint8_t ct_first_nearness(uint8_t voxel, uint8_t erodes) {
    return voxel != erodes ? CT_IN_MASK : 0;
}

CT_SHARED uint8_t ct_swept_nearness(uint8_t own, uint8_t previous, uint8_t least) {
    uint8_t carried = previous > least ? (uint8_t)(previous - 1) : 0;
    return own > carried ? own : carried;
}

CT_SHARED uint8_t ct_dilated_voxel(uint8_t nearness, uint8_t erodes) {
    return (uint8_t)((nearness != 0) ^ erodes);
}

/* A column of the row that is the nearest from `start` on, with its mask voxel `dy` away. */
typedef struct __attribute__((aligned(8))) ct_parabola {
    int32_t start;
    unsigned x : 24, dy : 8;
} ct_parabola;

/* A row's stack, which has room for a parabola in each column. */
typedef struct ct_envelope {
    ct_parabola *items;
    int64_t stride;
    int count;
} ct_envelope;

CT_SHARED void ct_envelope_add(ct_envelope *envelope, const ct_dilation *job, int x, int dy) {
    double start = 0;
    for (; envelope->count > 0; envelope->count--) {
        ct_parabola top = envelope->items[(envelope->count - 1) * envelope->stride];
        int top_x = top.x, rise = dy * dy - (int)(top.dy * top.dy);
        double twice_crossing = x + top_x + (rise ? job->y_ratio * rise / (x - top_x) : 0);
        if (twice_crossing > 2 * top.start) {
            start = 0.5 * twice_crossing;
            break;
        }
    }
    if (start < (double)job->size[0]) {
        ct_parabola added;
        added.start = (int32_t)start + ((int32_t)start < start);
        added.x = (unsigned)x;
        added.dy = (unsigned)dy;
        envelope->items[envelope->count++ * envelope->stride] = added;
    }
}

/* Writes the reach of the row's voxels before `end`, and empties the stack. Those it passes over
 * are out of every column's reach, so they are 0 already. */
CT_SHARED void ct_envelope_write(ct_envelope *envelope, const ct_dilation *job, uint8_t *row,
                                 int end) {
    int radius = job->radius[0];
    while (envelope->count > 0) {
        ct_parabola item = envelope->items[--envelope->count * envelope->stride];
        const uint8_t *reach = job->reach + item.dy * (radius + 1);
        int centre = item.x, last = CT_MIN(end - 1, centre + radius);
        for (int x = CT_MAX(item.start, centre - radius); x <= last; x++)
            row[x] = reach[x < centre ? centre - x : x - centre];
        end = CT_MIN(end, item.start);
    }
}

/* The first place from `x` on that does not hold `value`. */
CT_SHARED int ct_skip_equal(const uint8_t *row, int x, int nx, uint8_t value) {
    for (; x < nx && (uintptr_t)(row + x) % 8 != 0; x++)
        if (row[x] != value)
            return x;
    for (; x + 8 <= nx; x += 8) {
        uint64_t eight;
        memcpy(&eight, __builtin_assume_aligned(row + x, 8), sizeof eight);
        if (eight != value * UINT64_C(0x0101010101010101))
            break;
    }
    while (x < nx && row[x] == value)
        x++;
    return x;
}

/* Turns a row's nearness along y into its reach along z. A mask voxel hides the columns behind
 * it, so each gap in the mask has an envelope of its own and the mask itself is skipped. */
CT_SHARED void ct_reach_row(const ct_dilation *job, uint8_t *row, ct_parabola *stack,
                            int64_t stride) {
    ct_envelope envelope = {stack, stride, 0};
    int nx = (int)job->size[0];
    for (int x = 0; x < nx; x++) {
        if (row[x] == 0 && (x = ct_skip_equal(row, x, nx, 0)) == nx)
            break;
        ct_envelope_add(&envelope, job, x, CT_IN_MASK - row[x]);
        if (row[x] == CT_IN_MASK) {
            ct_envelope_write(&envelope, job, row, x);
            x = ct_skip_equal(row, x, nx, CT_IN_MASK) - 1;
            ct_envelope_add(&envelope, job, x, 0);
            stack[0].start = x;
        }
    }
    ct_envelope_write(&envelope, job, row, nx);
}

/* How many rows a device takes at once, each with a stack of its own. */
static inline int64_t ct_rows_per_batch(const int64_t size[3]) {
    return CT_MIN(size[1] * size[2], (int64_t)(256 * CT_MIB / sizeof(ct_parabola)) / size[0]);
}

ctpipe_status ct_dilate_cuda(ct_exec *exec, const ct_dilation *job);

#endif
