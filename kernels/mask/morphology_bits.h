/* Dilation by a small ball, on 64 voxels at a time.
 *
 * The mask is packed into bits along x. A ball is a bundle of stretches along x, one for each
 * (dy, dz). So a word of the result is the union of the words in the rows around it, each widened
 * by half the length of its stretch. Going outwards in y the stretches get shorter, and so the rows
 * can share the widening: take the nearest rows, widen by the difference to the next ones, add
 * those, and so on. The cost grows with the square of the radius, which is why larger balls are
 * left to the distance transform in morphology_lines.h. */
#ifndef CT_KERNELS_MASK_MORPHOLOGY_BITS_H
#define CT_KERNELS_MASK_MORPHOLOGY_BITS_H

#include "kernels/mask/components_bits.h"
#include "kernels/mask/morphology_lines.h"

/* What a word spills into its two neighbours along x shares one word, a half for each. */
enum { CT_WIDEST_SPILL = 32 };
/* A device holds this many rows to either side of a tile in shared memory. */
enum { CT_MOST_ROWS_APART = 48 };

typedef struct ct_bit_dilation {
    int64_t size[3];
    int radius[3];
    /* Empty rows lie between the slices, and empty slices around them, so no edge needs a test. */
    int64_t row_words, slice_words;
    /* At [dz * (radius[1] + 2) + dy], how far the ball reaches along x, or -1 past its edge. */
    const int8_t *half_widths;
    bool erodes;
    const uint8_t *in;
    uint8_t *out;
    uint64_t *packed, *grown;
    uint64_t *spilled; /* the low half goes to the next word, and the high half to the one before */
} ct_bit_dilation;

CT_SHARED int ct_voxels_in_word(const ct_bit_dilation *job, int64_t column) {
    return (int)CT_MIN(job->size[0] - 64 * column, 64);
}

CT_SHARED void ct_pack_for_dilation(const ct_bit_dilation *job, int64_t column, int64_t y,
                                    int64_t z) {
    int count = ct_voxels_in_word(job, column);
    const uint8_t *voxels = job->in + (z * job->size[1] + y) * job->size[0] + 64 * column;
    job->packed[z * job->slice_words + y * job->row_words + column] =
        ct_pack_bits(voxels, 1, count) ^ (job->erodes ? ct_bits_up_to(count - 1) : 0);
}

/* One voxel further to both sides. Each half of `spill` is a run from its outer end, so it can be
 * shifted both ways without reaching the other. */
CT_SHARED void ct_widen(uint64_t *bits, uint64_t *spill) {
#ifdef __CUDA_ARCH__
    uint32_t low = __funnelshift_l(*bits >> 32, *spill, 1) | (uint32_t)*spill;
    uint32_t high = __funnelshift_r(*spill >> 32, *bits, 1) | (uint32_t)(*spill >> 32);
    *spill = (uint64_t)high << 32 | low;
#else
    *spill |= *spill << 1 | *spill >> 1 | *bits >> 63 | *bits << 63;
#endif
    *bits |= *bits << 1 | *bits >> 1;
}

CT_SHARED uint64_t ct_dilated_word(const ct_bit_dilation *job, int64_t column, int64_t y,
                                   int64_t z) {
    int64_t word = z * job->slice_words + y * job->row_words + column;
    uint64_t bits = job->grown[word];
    if (column > 0)
        bits |= job->spilled[word - 1] & UINT32_MAX;
    if (column + 1 < job->row_words)
        bits |= job->spilled[word + 1] & ~(uint64_t)UINT32_MAX;
    return job->erodes ? ~bits : bits;
}

/* Whether the ball is small enough, and the packed rows fit into ct_morphology_scratch_bytes. */
bool ct_bits_suit(const ct_dilation *job, const ctpipe_grid *grid);
/* The table `job->reach` is on the host. */
ctpipe_status ct_dilate_bits(ct_exec *exec, const ct_dilation *job);
ctpipe_status ct_dilate_bits_cuda(ct_exec *exec, const ct_bit_dilation *job);

#endif
