#include "kernels/scores/choice.h"

#include <stdlib.h>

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
static void order_axes(const ct_array *scores, int order[3]) {
    int64_t ranks[3];
    int last = 2;
    for (int axis = 0; axis < 3; axis++)
        ranks[axis] = scores->size[axis] > 1 ? llabs(scores->strides[axis]) : -1;
    for (int axis = 0; axis < 3; axis++)
        if (ranks[axis] > ranks[last])
            last = axis;
    int one = (last + 1) % 3, other = (last + 2) % 3;
    int first = ranks[other] < 0 || (ranks[one] >= 0 && ranks[one] <= ranks[other]) ? one : other;
    order[0] = first;
    order[1] = 3 - first - last;
    order[2] = last;
}

/* Slabs share their last slice with the next, so thin ones would read too much twice. Where four
 * slices are too large, a slab is only some of their rows. */
static void choose_slab_size(const int64_t whole[3], const int order[3], int64_t most_voxels,
                             int64_t size[3]) {
    int64_t rows = most_voxels / whole[order[0]];
    int64_t slices = CT_MAX(rows / whole[order[1]], rows < 16 ? 2 : 4);
    size[order[0]] = whole[order[0]];
    size[order[2]] = CT_MIN(slices, whole[order[2]]);
    size[order[1]] = CT_MIN(CT_MAX(rows / size[order[2]], 2), whole[order[1]]);
}

/* Completes a slab whose `lower` and `scores` are set. */
static void lay_out(ct_slab *slab) {
    const ct_array *scores = &slab->scores;
    int64_t size[3];
    slab->note_count = 1;
    slab->origin = slab->note_origin = 0;
    for (int i = 0; i < 3; i++) {
        int axis = slab->order[i];
        size[i] = scores->size[axis];
        slab->steps[i] = scores->strides[axis];
        slab->note_strides[axis] = slab->note_count;
        slab->note_count *= size[i];
        slab->origin -= slab->lower.first[axis] * scores->strides[axis];
        slab->note_origin -= slab->lower.first[axis] * slab->note_strides[axis];
    }
    slab->row_length = size[0];
    slab->rows_in_slice = size[1];
    if (size[1] == 1 || slab->steps[1] == size[0] * slab->steps[0]) {
        slab->row_length *= size[1];
        slab->rows_in_slice = 1;
        if (slab->steps[2] == slab->row_length * slab->steps[0])
            slab->row_length *= size[2];
    }
    slab->box = ct_cells_box(&slab->cells, &slab->lower);
}

/* Makes `slab` the one that begins at slab->lower.first. */
static ctpipe_status take_slab(ct_slab *slab, const ct_array *whole, const ct_score_feed *feed,
                               const int64_t most[3]) {
    int64_t first[3], size[3], start = 0;
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = slab->lower.first[axis];
        size[axis] = CT_MIN(most[axis], whole->size[axis] - first[axis]);
        int64_t end = first[axis] + size[axis];
        slab->lower.end[axis] = (int32_t)(end - (end < whole->size[axis]));
        start += first[axis] * whole->strides[axis];
    }
    if (feed) {
        CT_TRY(feed->fetch(feed->context, first, size, &slab->scores));
    } else {
        slab->scores = *whole;
        slab->scores.values =
            (const char *)whole->values + start * (int64_t)ct_element_size(whole->type);
        memcpy(slab->scores.size, size, sizeof size);
    }
    lay_out(slab);
    return CTPIPE_OK;
}

static ctpipe_status run_slabs(ct_exec *exec, ct_slab *slab, const ct_array *whole,
                               const ct_score_feed *feed, const int64_t most[3],
                               int32_t *is_spoilt) {
    int32_t *first = slab->lower.first, *end = slab->lower.end;
    int down = slab->order[1], across = slab->order[2];
    for (first[across] = 0; first[across] < whole->size[across]; first[across] = end[across])
        for (first[down] = 0; first[down] < whole->size[down]; first[down] = end[down]) {
            CT_TRY(take_slab(slab, whole, feed, most));
            if (exec->stream) {
                CT_TRY(CT_CUDA(ct_find_leaders_cuda(exec, slab, is_spoilt)));
                CT_TRY(CT_CUDA(ct_choose_cuda(exec, slab)));
                continue;
            }
            CT_TRY(ct_find_leaders(exec, slab, is_spoilt));
            if (*is_spoilt)
                return CTPIPE_OK;
            CT_TRY(ct_choose(exec, slab));
        }
    return CTPIPE_OK;
}

ctpipe_status ct_resample_scores(ct_exec *exec, const ct_array *scores, const ctpipe_grid *grid,
                                 const ct_score_settings *settings, const ctpipe_volume *out) {
    ct_slab slab = {.rule = rule_for(settings), .out = *out};
    CT_TRY(ct_cells_find(exec, &out->grid, grid, settings->nearest_axis, &slab.cells));
    order_axes(scores, slab.order);

    size_t budget = exec->stream ? CT_DEVICE_NOTE_BYTES : CT_HOST_NOTE_BYTES;
    int64_t most_voxels = (int64_t)(budget / (sizeof *slab.leaders + sizeof *slab.bounds)), most[3];
    if (settings->feed)
        most_voxels = CT_MIN(most_voxels, settings->feed->most_voxels);
    choose_slab_size(scores->size, slab.order, most_voxels, most);
    size_t notes = (size_t)(most[0] * most[1] * most[2]);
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
    CT_TRY(run_slabs(exec, &slab, scores, settings->feed, most, flag));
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
