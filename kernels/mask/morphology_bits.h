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
enum { CT_WIDEST_SPILL = 32, CT_MOST_WORDS_AT_ONCE = 16 };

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

/* `count` is a constant: 1 for a thread on a device, and a few vectors' worth on the CPU. */
CT_SHARED void ct_grow_words(const ct_bit_dilation *job, int64_t first, int count) {
    uint64_t grown[CT_MOST_WORDS_AT_ONCE] = {0}, spilled[CT_MOST_WORDS_AT_ONCE] = {0};
    for (int dz = 0; dz <= job->radius[2]; dz++) {
        const int8_t *half_widths = job->half_widths + dz * (job->radius[1] + 2);
        const uint64_t *above = job->packed + first + dz * job->slice_words;
        const uint64_t *below = job->packed + first - dz * job->slice_words;
        uint64_t bits[CT_MOST_WORDS_AT_ONCE] = {0}, spill[CT_MOST_WORDS_AT_ONCE] = {0};
        int64_t apart = 0;
        for (int width = *half_widths, next; width >= 0; width = next, apart += job->row_words) {
            for (int i = 0; i < count; i++)
                bits[i] |=
                    above[i + apart] | above[i - apart] | below[i + apart] | below[i - apart];
            next = *++half_widths;
            for (int steps = width - CT_MAX(next, 0); steps > 0; steps--)
                for (int i = 0; i < count; i++) {
                    spill[i] |= spill[i] << 1 | spill[i] >> 1 | bits[i] >> 63 | bits[i] << 63;
                    bits[i] |= bits[i] << 1 | bits[i] >> 1;
                }
        }
        for (int i = 0; i < count; i++) {
            grown[i] |= bits[i];
            spilled[i] |= spill[i];
        }
    }
    for (int i = 0; i < count; i++) {
        job->grown[first + i] = grown[i];
        job->spilled[first + i] = spilled[i];
    }
}

CT_SHARED void ct_unpack_dilated(const ct_bit_dilation *job, int64_t column, int64_t y, int64_t z) {
    int64_t word = z * job->slice_words + y * job->row_words + column;
    uint64_t bits = job->grown[word];
    if (column > 0)
        bits |= job->spilled[word - 1] & UINT32_MAX;
    if (column + 1 < job->row_words)
        bits |= job->spilled[word + 1] & ~(uint64_t)UINT32_MAX;
    ct_unpack_bits(job->erodes ? ~bits : bits,
                   job->out + (z * job->size[1] + y) * job->size[0] + 64 * column, 1,
                   ct_voxels_in_word(job, column));
}

/* Whether the ball is small enough, and the packed rows fit into ct_morphology_scratch_bytes. */
bool ct_bits_suit(const ct_dilation *job, const ctpipe_grid *grid);
/* The table `job->reach` is on the host. */
ctpipe_status ct_dilate_bits(ct_exec *exec, const ct_dilation *job);
ctpipe_status ct_dilate_bits_cuda(ct_exec *exec, const ct_bit_dilation *job);

#endif
