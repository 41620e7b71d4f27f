#include "kernels/scores/choice.h"

#include <stdlib.h>

/* The notes of one slab. On the CPU they are to stay in the last cache; a GPU wants few launches.
 */
#define HOST_NOTE_BYTES (16 * CT_MIB)
#define DEVICE_NOTE_BYTES (128 * CT_MIB)

/* Rounding moves a score by up to half its last bit. `slack` and `least` are several times that. */
static ct_rule rule_for(const ct_score_settings *settings) {
    float above = settings->above;
    ct_rule rule = {settings->choice, false, above, 0x1p-22F, 0x1p-100F, FLT_MAX, above, above};
    if (settings->round_to_float16) {
        rule.round_to_float16 = true;
        rule.slack = 0x1p-10F;
        rule.least = 0x1p-22F;
        rule.limit = 65504;
        float margin = rule.slack * fabsf(above) + rule.least;
        rule.surely_not = fminf(above - margin, rule.limit);
        rule.surely = fmaxf(above + margin, -rule.limit);
    }
    return rule;
}

/* An axis of one voxel has no stride to speak of, and goes in the middle where that is free. */
static void order_axes(const ct_array *scores, const ct_score_feed *feed, int order[3]) {
    int64_t ranks[3];
    int last = 2;
    for (int axis = 0; axis < 3; axis++)
        ranks[axis] = scores->size[axis] > 1 ? llabs(scores->strides[axis]) : -1;
    for (int axis = 0; axis < 3; axis++)
        if (feed ? axis == feed->axis : ranks[axis] > ranks[last])
            last = axis;
    int one = (last + 1) % 3, other = (last + 2) % 3;
    int first = ranks[other] < 0 || (ranks[one] >= 0 && ranks[one] <= ranks[other]) ? one : other;
    order[0] = first;
    order[1] = 3 - first - last;
    order[2] = last;
}

/* Makes `slab` that of `count` slices from slab->first on. */
static void lay_out(ct_slab *slab, int64_t count) {
    const ct_array *scores = &slab->scores;
    int across = slab->order[2];
    int64_t size[3];
    slab->note_count = 1;
    for (int i = 0; i < 3; i++) {
        size[i] = i == 2 ? count : scores->size[slab->order[i]];
        slab->steps[i] = scores->strides[slab->order[i]];
        slab->note_strides[slab->order[i]] = slab->note_count;
        slab->note_count *= size[i];
    }
    slab->origin = -slab->first * scores->strides[across];
    slab->note_origin = -slab->first * slab->note_strides[across];
    slab->row_length = size[0];
    slab->rows_in_slice = size[1];
    if (size[1] == 1 || slab->steps[1] == size[0] * slab->steps[0]) {
        slab->row_length *= size[1];
        slab->rows_in_slice = 1;
        if (slab->steps[2] == slab->row_length * slab->steps[0])
            slab->row_length *= size[2];
    }
    slab->box = ct_cells_box(&slab->cells, across, slab->first, slab->end);
}

static ctpipe_status run_slabs(ct_exec *exec, ct_slab *slab, const ct_score_feed *feed,
                               int64_t most_slices, int32_t *is_spoilt) {
    const ct_array whole = slab->scores;
    int64_t slices = whole.size[slab->order[2]];
    int64_t slice_bytes = whole.strides[slab->order[2]] * (int64_t)ct_element_size(whole.type);
    for (slab->first = 0; slab->first < slices; slab->first = slab->end) {
        int64_t count = CT_MIN(most_slices, slices - slab->first);
        slab->end = (int32_t)(slab->first + count - (slab->first + count < slices));
        if (feed)
            CT_TRY(feed->fetch(feed->context, slab->first, count, &slab->scores.values));
        else
            slab->scores.values = (const char *)whole.values + slab->first * slice_bytes;
        lay_out(slab, count);
        if (exec->stream) {
            CT_TRY(CT_CUDA(ct_find_leaders_cuda(exec, slab, is_spoilt)));
            CT_TRY(CT_CUDA(ct_choose_cuda(exec, slab)));
            continue;
        }
        CT_TRY(ct_find_leaders(exec, slab, is_spoilt));
        if (*is_spoilt)
            break;
        CT_TRY(ct_choose(exec, slab));
    }
    return CTPIPE_OK;
}

ctpipe_status ct_resample_scores(ct_exec *exec, const ct_array *scores, const ctpipe_grid *grid,
                                 const ct_score_settings *settings, const ctpipe_volume *out) {
    ct_slab slab = {.rule = rule_for(settings), .scores = *scores, .out = *out};
    CT_TRY(ct_cells_find(exec, &out->grid, grid, settings->nearest_axis, &slab.cells));
    order_axes(scores, settings->feed, slab.order);

    int64_t slice = scores->size[slab.order[0]] * scores->size[slab.order[1]];
    size_t note_bytes = sizeof *slab.leaders + sizeof *slab.bounds;
    size_t budget = exec->stream ? DEVICE_NOTE_BYTES : HOST_NOTE_BYTES;
    int64_t most_slices = CT_MAX((int64_t)(budget / note_bytes) / slice, 4);
    if (settings->feed)
        most_slices = CT_MIN(most_slices, settings->feed->most_slices);
    size_t notes = (size_t)(slice * CT_MIN(most_slices, scores->size[slab.order[2]]));
    slab.leaders = ct_scratch(exec, notes * sizeof *slab.leaders);
    slab.bounds = slab.leaders ? ct_scratch(exec, notes * sizeof *slab.bounds) : NULL;
    int32_t *flag = slab.bounds ? ct_scratch(exec, sizeof *flag) : NULL, is_spoilt;
    if (!flag)
        return ct_failure(exec->error);
    if (settings->choice != CT_CHOOSE_NONE) {
        slab.keys = ct_table(exec, settings->keys, (scores->classes + 1) * sizeof *slab.keys);
        if (!slab.keys)
            return ct_failure(exec->error);
    }

    CT_TRY(ct_fill(exec, flag, 0, sizeof *flag));
    CT_TRY(run_slabs(exec, &slab, settings->feed, most_slices, flag));
    CT_TRY(ct_fetch(exec, &is_spoilt, flag, sizeof is_spoilt));
    if (is_spoilt)
        return ct_fail(exec->error, CTPIPE_ERROR_INPUT,
                       "the scores hold NaN or infinity, where finite numbers were expected; if "
                       "the network overflowed in float16, run it in float32");
    return CTPIPE_OK;
}

typedef struct vote_work {
    ct_cells cells;
    ctpipe_volume labels, out;
} vote_work;

static void vote_rows(void *context, int64_t begin, int64_t end, int thread) {
    const vote_work work = *(const vote_work *)context;
    const ct_box *box = &work.cells.box;
    int32_t height = box->end[1] - box->first[1];
    for (int64_t row = begin; row < end; row++) {
        int32_t y = box->first[1] + row % height, z = box->first[2] + row / height;
        CT_BY_TYPE(work.labels.type, type,
                   for (int32_t x = box->first[0]; x < box->end[0]; x++)
                       ct_vote_voxel(&work.cells, &work.labels, type, x, y, z, &work.out));
    }
}

ctpipe_status ct_resample_by_vote(ct_exec *exec, const ctpipe_volume *labels, int nearest_axis,
                                  const ctpipe_volume *out) {
    vote_work work = {.labels = *labels, .out = *out};
    CT_TRY(ct_cells_find(exec, &out->grid, &labels->grid, nearest_axis, &work.cells));
    if (exec->stream)
        return CT_CUDA(ct_vote_cuda(exec, &work.cells, labels, out));
    return ct_parallel(exec, ct_box_rows(&work.cells.box),
                       ct_divide_up(CT_MIB / 8, out->grid.size[0]), vote_rows, &work);
}
