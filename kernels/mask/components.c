#include "kernels/mask/components_runs.h"

enum { TASK_WORDS = 1 << 14, TASK_RUNS = 1 << 16, USUAL_RUNS_PER_WORD = 2 };

int64_t ct_voxels_to_fill(const ctpipe_grid *grid, double cubic_mm) {
    double voxels = cubic_mm / ct_grid_voxel_volume(grid);
    return (int64_t)fmin(ceil(voxels * (1 - 2e-7)), (double)CT_MAX_VOXELS + 1);
}

/* Rows lie along x, or along an axis of the axial plane when holes are filled in slices or lines.
 */
size_t ct_components_scratch_bytes(const ctpipe_grid *grid) {
    int64_t words = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t length = grid->size[axis];
        if ((ct_axial_axes(grid) | 1) >> axis & 1)
            words = CT_MAX(words, ct_divide_up(length, 64) * (ct_voxel_count(grid) / length));
    }
    return (size_t)words * (1 + USUAL_RUNS_PER_WORD) * (sizeof(uint64_t) + sizeof(uint32_t));
}

typedef struct pass {
    const ct_runs *runs;
    ct_word_step step;
    int digit;
} pass;

/* Nothing here is vectorised; the wider targets bring the instructions that count bits. */
CT_TASK(step_some_words) {
    const pass *job = context;
    ct_runs runs = *job->runs;
    ct_word_step step = job->step;
    ct_pending_voxels pending = {0};
    for (int64_t word = begin; word < end; word++)
        ct_step_word(&runs, step, word, &pending);
    ct_flush_voxels(&runs, &pending);
}

static ctpipe_status step_words(ct_exec *exec, const ct_runs *runs, ct_word_step step) {
    if (exec->stream)
        return CT_CUDA(ct_step_words_cuda(exec, runs, step));
    return ct_parallel(exec, runs->words, TASK_WORDS, step_some_words[exec->simd],
                       &(pass){.runs = runs, .step = step});
}

static void bin_some_runs(void *context, int64_t begin, int64_t end, int thread) {
    const pass *job = context;
    uint32_t bins[CT_BINS] = {0};
    for (int64_t run = begin; run < end; run++) {
        int bin = ct_run_bin(job->runs, (uint32_t)run, job->digit);
        if (bin >= 0)
            bins[bin]++;
    }
    for (int bin = 0; bin < CT_BINS; bin++)
        __atomic_fetch_add(&job->runs->selection->bins[job->digit][bin], bins[bin],
                           __ATOMIC_RELAXED);
}

static ctpipe_status rank_runs(ct_exec *exec, const ct_runs *runs, int digit) {
    if (exec->stream)
        return CT_CUDA(ct_rank_runs_cuda(exec, runs, digit));
    CT_TRY(ct_parallel(exec, runs->count, TASK_RUNS, bin_some_runs,
                       &(pass){.runs = runs, .digit = digit}));
    if (digit != CT_CENSUS)
        ct_choose_digit(runs, digit);
    return CTPIPE_OK;
}

static int bit_length(int64_t number) {
    return number ? 64 - __builtin_clzll((uint64_t)number) : 0;
}

static ctpipe_status count_runs(ct_exec *exec, ct_runs *runs) {
    runs->row_words = ct_divide_up(runs->size[0], 64);
    runs->words = runs->row_words * runs->size[1] * runs->size[2];
    runs->bits = ct_scratch(exec, runs->words * sizeof *runs->bits);
    runs->first_run = runs->bits ? ct_scratch(exec, runs->words * sizeof *runs->first_run) : NULL;
    if (!runs->first_run)
        return ct_failure(exec->error);
    CT_TRY(step_words(exec, runs, CT_PACK_WORDS));
    CT_TRY(step_words(exec, runs, CT_COUNT_WORDS));
    if (exec->stream)
        CT_TRY(CT_CUDA(ct_running_sums_cuda(exec, runs->first_run, runs->words, &runs->count)));
    else
        runs->count = ct_running_sums(runs->first_run, runs->words, 0);
    if (runs->count > CT_MAX_RUNS)
        return ct_fail(exec->error, CTPIPE_ERROR_STAGE,
                       "the mask's rows fall into more pieces than the limit of %lld",
                       (long long)CT_MAX_RUNS);
    runs->number_bits = bit_length(CT_MAX((int64_t)runs->count - 1, 0));
    return CTPIPE_OK;
}

static ctpipe_status label_runs(ct_exec *exec, ct_runs *runs) {
    size_t room = CT_MAX(runs->count, 1);
    runs->parent = ct_scratch(exec, room * sizeof *runs->parent);
    size_t tally_bytes = (runs->marker ? 2 : 1) * room * sizeof *runs->tally;
    runs->tally = runs->parent ? ct_scratch(exec, tally_bytes) : NULL;
    if (!runs->tally)
        return ct_failure(exec->error);
    runs->marked = runs->marker ? runs->tally + room : NULL;
    CT_TRY(ct_fill(exec, runs->tally, 0, tally_bytes));
    CT_TRY(step_words(exec, runs, CT_NUMBER_WORDS));
    CT_TRY(step_words(exec, runs, CT_LINK_WORDS));
    return step_words(exec, runs, CT_TALLY_WORDS);
}

static ctpipe_status select_components(ct_exec *exec, ct_runs *runs) {
    runs->selection = ct_scratch(exec, sizeof *runs->selection);
    if (!runs->selection)
        return ct_failure(exec->error);
    CT_TRY(ct_fill(exec, runs->selection, 0, sizeof *runs->selection));
    int key_bits = bit_length(runs->size[0] * runs->size[1] * runs->size[2]) + runs->number_bits;
    for (int digit = (key_bits - 1) / CT_DIGIT_BITS; runs->keep && digit >= 0; digit--)
        CT_TRY(rank_runs(exec, runs, digit));
    return CTPIPE_OK;
}

static ctpipe_status take_census(ct_exec *exec, const ct_runs *runs, ct_component_counts *counts) {
    uint32_t dropped_and_kept[2];
    CT_TRY(rank_runs(exec, runs, CT_CENSUS));
    CT_TRY(ct_fetch(exec, dropped_and_kept, runs->selection->bins[CT_CENSUS],
                    sizeof dropped_and_kept));
    *counts = (ct_component_counts){dropped_and_kept[0] + dropped_and_kept[1], dropped_and_kept[1]};
    return CTPIPE_OK;
}

/* Noise has many more runs than were planned for. Numbering them is still the faster way, so it is
 * given up only where the memory for it cannot be spared. */
static bool has_room_for_numbers(const ct_exec *exec, const ct_runs *runs) {
    size_t run_bytes = sizeof *runs->parent + sizeof *runs->tally;
    size_t bytes = runs->count * (run_bytes + (runs->marker ? sizeof *runs->marked : 0));
    return exec->stream || bytes <= (size_t)runs->words * USUAL_RUNS_PER_WORD * run_bytes ||
           ct_can_spare(exec->host, bytes);
}

static ctpipe_status filter_by_numbers(ct_exec *exec, ct_runs *runs, ct_component_counts *counts) {
    CT_TRY(label_runs(exec, runs));
    CT_TRY(select_components(exec, runs));
    CT_TRY(step_words(exec, runs, CT_PAINT_WORDS));
    return counts ? take_census(exec, runs, counts) : CTPIPE_OK;
}

static ctpipe_status filter_runs(ct_exec *exec, ct_runs *runs, ct_component_counts *counts) {
    const struct ct_scratch_entry *mark = exec->scratch;
    CT_TRY(count_runs(exec, runs));
    CT_TRY(has_room_for_numbers(exec, runs) ? filter_by_numbers(exec, runs, counts)
                                            : ct_flood_components(exec, runs, counts));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}

/* Rows lie along the first linked axis, which trades places with x. */
static ct_runs runs_on(const ctpipe_grid *grid, unsigned linked, unsigned drop_border,
                       const uint8_t *in, uint8_t *out) {
    ct_runs runs = {.in = in, .out = out, .link_axes = 1, .min_voxels = 1};
    int64_t stride[3] = {1, grid->size[0], grid->size[0] * grid->size[1]};
    int row_axis = __builtin_ctz(linked);
    for (int axis = 0; axis < 3; axis++) {
        int stored = axis == 0 ? row_axis : axis == row_axis ? 0 : axis;
        runs.size[axis] = grid->size[stored];
        runs.stride[axis] = stride[stored];
        runs.linked[axis] = linked >> stored & 1;
        runs.drop_border[axis] = drop_border >> stored & 1;
    }
    return runs;
}

ctpipe_status ct_keep_components(ct_exec *exec, const ctpipe_grid *grid,
                                 const ct_component_rule *rule, const uint8_t *in, uint8_t *out,
                                 ct_component_counts *counts) {
    ct_runs runs = runs_on(grid, rule->axes ? rule->axes : CT_ALL_AXES, rule->drop_border, in, out);
    runs.link_axes = rule->connectivity == 6 ? 1 : rule->connectivity == 18 ? 2 : 3;
    runs.min_voxels = (uint64_t)CT_MAX(rule->min_voxels, 1);
    runs.marker = rule->marker;
    runs.marked_percent = rule->marked_percent;
    runs.keep = (uint32_t)CT_MIN(rule->keep, CT_MAX_RUNS);
    return filter_runs(exec, &runs, counts);
}

ctpipe_status ct_fill_holes(ct_exec *exec, const ctpipe_grid *grid, unsigned axes,
                            const uint8_t *in, uint8_t *out) {
    ct_runs runs = runs_on(grid, axes, axes, in, out);
    runs.of_background = true;
    return filter_runs(exec, &runs, NULL);
}
