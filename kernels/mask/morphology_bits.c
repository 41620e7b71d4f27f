#include "kernels/mask/morphology_bits.h"

/* With more rows in a quarter of the ball's outline, the distance transform is as fast. */
enum { MOST_ROWS = 600, TASK_WORDS = 1 << 12, WORDS_AT_ONCE = 16 };

typedef struct packed_size {
    int64_t row, slice, all, margin; /* in words; the margin lies at each end of the packed mask */
} packed_size;

static packed_size measure(const ct_dilation *job) {
    packed_size size = {.row = ct_divide_up(job->size[0], 64)};
    size.slice = size.row * (job->size[1] + job->radius[1]);
    size.all = ct_divide_up(size.slice * job->size[2], WORDS_AT_ONCE);
    size.all *= WORDS_AT_ONCE;
    size.margin = job->radius[2] * size.slice + job->radius[1] * size.row;
    return size;
}

static size_t scratch_bytes(packed_size size) {
    return (size_t)(3 * size.all + 2 * size.margin) * sizeof(uint64_t);
}

bool ct_bits_suit(const ct_dilation *job, const ctpipe_grid *grid) {
    return job->radius[0] <= CT_WIDEST_SPILL && job->radius[1] <= CT_MOST_ROWS_APART &&
           (job->radius[1] + 1) * (job->radius[2] + 1) <= MOST_ROWS &&
           scratch_bytes(measure(job)) <= ct_morphology_scratch_bytes(grid);
}

/* Read from the distance transform's table, so that both methods have the very same ball. */
static const int8_t *tabulate_half_widths(ct_exec *exec, const ct_dilation *job) {
    size_t bytes = (size_t)(job->radius[2] + 1) * (job->radius[1] + 2);
    int8_t *table = ct_host_scratch(exec, bytes), *entry = table;
    if (!table)
        return NULL;
    for (int dz = 0; dz <= job->radius[2]; dz++) {
        for (int dy = 0; dy <= job->radius[1]; dy++) {
            const uint8_t *reach = job->reach + (size_t)dy * (job->radius[0] + 1);
            int dx = job->radius[0];
            while (dx >= 0 && reach[dx] < ct_least_nearness(job->radius[2]) + dz)
                dx--;
            *entry++ = (int8_t)dx;
        }
        *entry++ = -1;
    }
    return ct_table(exec, table, bytes);
}

CT_TASK(pack_rows) {
    ct_bit_dilation job = *(const ct_bit_dilation *)context;
    for (int64_t row = begin; row < end; row++)
        for (int64_t column = 0; column < job.row_words; column++)
            ct_pack_for_dilation(&job, column, row % job.size[1], row / job.size[1]);
}

CT_INLINE void grow_some_words(const ct_bit_dilation *job, int64_t first) {
    uint64_t grown[WORDS_AT_ONCE] = {0}, spilled[WORDS_AT_ONCE] = {0};
    for (int dz = 0; dz <= job->radius[2]; dz++) {
        const int8_t *half_widths = job->half_widths + dz * (job->radius[1] + 2);
        const uint64_t *above = job->packed + first + dz * job->slice_words;
        const uint64_t *below = job->packed + first - dz * job->slice_words;
        uint64_t bits[WORDS_AT_ONCE] = {0}, spill[WORDS_AT_ONCE] = {0};
        for (int64_t apart = 0; half_widths[0] >= 0; half_widths++, apart += job->row_words) {
            for (int i = 0; i < WORDS_AT_ONCE; i++)
                bits[i] |=
                    above[i + apart] | above[i - apart] | below[i + apart] | below[i - apart];
            for (int steps = half_widths[0] - CT_MAX(half_widths[1], 0); steps > 0; steps--)
                for (int i = 0; i < WORDS_AT_ONCE; i++)
                    ct_widen(&bits[i], &spill[i]);
        }
        for (int i = 0; i < WORDS_AT_ONCE; i++) {
            grown[i] |= bits[i];
            spilled[i] |= spill[i];
        }
    }
    memcpy(job->grown + first, grown, sizeof grown);
    memcpy(job->spilled + first, spilled, sizeof spilled);
}

CT_TASK(grow_words) {
    ct_bit_dilation job = *(const ct_bit_dilation *)context;
    for (int64_t first = begin; first < end; first += WORDS_AT_ONCE)
        grow_some_words(&job, first);
}

CT_TASK(unpack_rows) {
    ct_bit_dilation job = *(const ct_bit_dilation *)context;
    for (int64_t row = begin; row < end; row++)
        for (int64_t column = 0; column < job.row_words; column++)
            ct_unpack_bits(ct_dilated_word(&job, column, row % job.size[1], row / job.size[1]),
                           job.out + row * job.size[0] + 64 * column, 1,
                           ct_voxels_in_word(&job, column));
}

ctpipe_status ct_dilate_bits(ct_exec *exec, const ct_dilation *job) {
    packed_size size = measure(job);
    ct_bit_dilation bits = {.row_words = size.row,
                            .slice_words = size.slice,
                            .half_widths = tabulate_half_widths(exec, job),
                            .erodes = job->erodes,
                            .in = job->in,
                            .out = job->out};
    memcpy(bits.size, job->size, sizeof bits.size);
    memcpy(bits.radius, job->radius, sizeof bits.radius);
    uint64_t *words = bits.half_widths ? ct_scratch(exec, scratch_bytes(size)) : NULL;
    if (!words)
        return ct_failure(exec->error);
    bits.grown = words;
    bits.spilled = words + size.all;
    bits.packed = words + 2 * size.all + size.margin;
    CT_TRY(ct_fill(exec, bits.packed - size.margin, 0,
                   (size_t)(size.all + 2 * size.margin) * sizeof *words));
    if (exec->stream)
        return CT_CUDA(ct_dilate_bits_cuda(exec, &bits));
    int64_t rows = job->size[1] * job->size[2], task_rows = ct_divide_up(TASK_WORDS, size.row);
    CT_TRY(ct_parallel(exec, rows, task_rows, pack_rows[exec->simd], &bits));
    CT_TRY(ct_parallel(exec, size.all, TASK_WORDS, grow_words[exec->simd], &bits));
    return ct_parallel(exec, rows, task_rows, unpack_rows[exec->simd], &bits);
}
