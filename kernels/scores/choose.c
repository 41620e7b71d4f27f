/* The second pass on the CPU. */
#include "kernels/scores/choice.h"
#include "kernels/scores/cut.h"

enum { QUEUE = 128 };

/* Cells that need every class. They wait until there are enough to fill the vectors. */
typedef struct cell_queue {
    _Alignas(64) double fractions[3][QUEUE];
    int64_t places[QUEUE][8], voxels[QUEUE];
    int count;
} cell_queue;

CT_INLINE void fetch_corners(const ct_slab *slab, ct_element type, const cell_queue *queue,
                             int32_t class_index, float *restrict corners) {
    int64_t start = class_index * slab->scores.class_stride;
    int count = queue->count;
    if (!ct_element_is_half(type)) {
        for (int i = 0; i < count; i++)
            for (int k = 0; k < 8; k++)
                corners[k * QUEUE + i] =
                    ct_element_float(slab->scores.values, type, start + queue->places[i][k]);
        return;
    }
    const uint16_t *values = (const uint16_t *)slab->scores.values + start;
    _Alignas(64) uint16_t halves[8 * QUEUE];
    for (int i = 0; i < count; i++)
        for (int k = 0; k < 8; k++)
            halves[k * QUEUE + i] = values[queue->places[i][k]];
    for (int k = 0; k < 8; k++)
        for (int i = 0; i < count; i++)
            corners[k * QUEUE + i] = ct_half_value(halves[k * QUEUE + i], type);
}

CT_INLINE void interpolate_queue(const cell_queue *queue, const float *corners,
                                 bool round_to_float16, float *restrict scores) {
    for (int i = 0; i < queue->count; i++)
        scores[i] =
            ct_interpolate_score(corners + i, QUEUE, queue->fractions[0][i], queue->fractions[1][i],
                                 queue->fractions[2][i], round_to_float16);
}

CT_INLINE void choose_in_queue(ct_choice choice, float above, int32_t class_index, int count,
                               const float *scores, int32_t *restrict choices,
                               float *restrict best) {
    const ct_rule rule = {.choice = choice, .above = above};
    for (int i = 0; i < count; i++) {
        ct_chosen chosen =
            ct_choose_next(&rule, (ct_chosen){choices[i], best[i]}, class_index, scores[i]);
        choices[i] = chosen.choice;
        best[i] = chosen.score;
    }
}

CT_VECTORISED(empty_queue, (const ct_slab *slab, cell_queue *queue), (slab, queue)) {
    const ct_rule *rule = &slab->rule;
    _Alignas(64) float corners[8 * QUEUE], scores[QUEUE], best[QUEUE];
    _Alignas(64) int32_t choices[QUEUE];
    int count = queue->count;
    for (int i = 0; i < QUEUE; i++) {
        choices[i] = ct_choose_first().choice;
        best[i] = ct_choose_first().score;
    }
    for (int32_t c = 0; count > 0 && c < slab->scores.classes; c++) {
        CT_BY_ELEMENT(slab->scores.type, type, fetch_corners(slab, type, queue, c, corners));
        if (rule->round_to_float16)
            interpolate_queue(queue, corners, true, scores);
        else
            interpolate_queue(queue, corners, false, scores);
        if (rule->choice == CT_CHOOSE_HIGHEST) {
            choose_in_queue(CT_CHOOSE_HIGHEST, 0, c, count, scores, choices, best);
        } else if (rule->choice == CT_CHOOSE_LAST_ABOVE) {
            choose_in_queue(CT_CHOOSE_LAST_ABOVE, rule->above, c, count, scores, choices, best);
        } else {
            float *volume = (float *)slab->out.voxels + c * ct_voxel_count(&slab->out.grid);
            for (int i = 0; i < count; i++)
                volume[queue->voxels[i]] = scores[i];
        }
    }
    for (int i = 0; rule->choice != CT_CHOOSE_NONE && i < count; i++)
        ct_store_key(slab->out.voxels, slab->out.type, queue->voxels[i], slab->keys[choices[i]]);
    queue->count = 0;
}

/* Some voxels of row (y, z), one by one. */
CT_VECTORISED(choose_voxels,
              (const ct_slab *slab, int32_t first, int32_t end, int32_t y, int32_t z,
               cell_queue *queue),
              (slab, first, end, y, z, queue)) {
    int64_t row_start = (z * slab->out.grid.size[1] + y) * slab->out.grid.size[0];
    for (int32_t x = first; x < end; x++) {
        ct_cell cell = ct_cell_at(&slab->cells, x, y, z);
        if (!ct_slab_has(slab, &cell))
            continue;
        int32_t choice = CT_UNSETTLED;
        if (slab->rule.choice != CT_CHOOSE_NONE)
            CT_BY_ELEMENT(slab->scores.type, type, choice = ct_settle(slab, type, &cell));
        if (choice != CT_UNSETTLED) {
            ct_store_key(slab->out.voxels, slab->out.type, row_start + x, slab->keys[choice]);
            continue;
        }
        int place = queue->count++;
        queue->voxels[place] = row_start + x;
        ct_cell_corners(&cell, slab->scores.strides, slab->origin, queue->places[place]);
        for (int axis = 0; axis < 3; axis++)
            queue->fractions[axis][place] = cell.axis[axis].fraction;
        if (queue->count == QUEUE)
            empty_queue[compiled_for](slab, queue);
    }
}

/* For each of `count` places along four lines of leaders, the one they agree on, if they do. */
CT_INLINE void find_agreement(const uint16_t *const lines[4], int64_t step, int32_t count,
                              uint16_t *restrict agreed) {
    const uint16_t *a = lines[0], *b = lines[1], *c = lines[2], *d = lines[3];
    for (int64_t i = 0; i < count; i++) {
        uint16_t leader = a[i * step];
        uint16_t differences =
            (leader ^ b[i * step]) | (leader ^ c[i * step]) | (leader ^ d[i * step]);
        agreed[i] = differences == 0 ? leader : CT_NO_LEADER;
    }
}

/* With parallel axes, all the cells of a row lie between the same four lines of the scores. */
CT_INLINE void choose_parallel(ct_simd simd, const ct_slab *slab, ctpipe_type type, int32_t y,
                               int32_t z, uint16_t *restrict agreed, cell_queue *queue) {
    const ct_cells *cells = &slab->cells;
    int axis = cells->along[0] == 0 ? 0 : cells->along[1] == 0 ? 1 : 2;
    const ct_bracket *table = cells->tables[axis];
    int32_t first = slab->box.first[0], end = slab->box.end[0];
    int32_t low = CT_MIN(table[first].below, table[end - 1].below);
    int32_t high = CT_MAX(table[first].above, table[end - 1].above);

    ct_cell cell = ct_cell_at(cells, first, y, z);
    cell.axis[axis] = (ct_bracket){low, low, 0};
    int64_t notes[8];
    ct_cell_corners(&cell, slab->note_strides, slab->note_origin, notes);
    int one = 1 << (axis + 1) % 3, other = 1 << (axis + 2) % 3;
    const uint16_t *const lines[4] = {slab->leaders + notes[0], slab->leaders + notes[one],
                                      slab->leaders + notes[other], slab->leaders + notes[7]};
    if (slab->note_strides[axis] == 1)
        find_agreement(lines, 1, high - low + 1, agreed + low);
    else
        find_agreement(lines, slab->note_strides[axis], high - low + 1, agreed + low);

    void *out = slab->out.voxels;
    const int32_t *keys = slab->keys;
    int64_t row_start = (z * slab->out.grid.size[1] + y) * slab->out.grid.size[0];
    for (int32_t x = first; x < end; x++) {
        uint16_t leader = agreed[table[x].below];
        if (leader == agreed[table[x].above] && leader != CT_NO_LEADER)
            ct_store_key(out, type, row_start + x, keys[leader]);
        else
            choose_voxels[simd](slab, x, x + 1, y, z, queue);
    }
}

/* The part of a row that may have cells in the slab, with a voxel to spare for rounding. */
static ct_stretch stretch_in_slab(const ct_slab *slab, int32_t y, int32_t z) {
    ct_stretch stretch = {slab->box.first[0], slab->box.end[0] - 1};
    for (int axis = 0; axis < 3; axis++)
        stretch = ct_stretch_between(stretch, slab->cells.warp.matrix[axis], y, z,
                                     slab->lower.first[axis] - 1, slab->lower.end[axis] + 1);
    return stretch;
}

typedef struct choose_work {
    const ct_slab *slab;
    uint16_t *agreed; /* a line of the scores for each thread */
    int64_t line_length;
} choose_work;

CT_TASK(choose_rows) {
    const choose_work *work = context;
    const ct_slab *slab = work->slab;
    uint16_t *agreed = work->agreed + thread * work->line_length;
    int32_t height = slab->box.end[1] - slab->box.first[1];
    cell_queue queue;
    queue.count = 0;
    for (int64_t row = begin; row < end; row++) {
        int32_t y = slab->box.first[1] + row % height, z = slab->box.first[2] + row / height;
        if (slab->cells.is_parallel && slab->rule.choice != CT_CHOOSE_NONE) {
            CT_BY_TYPE(slab->out.type, type,
                       choose_parallel(compiled_for, slab, type, y, z, agreed, &queue));
            continue;
        }
        ct_stretch stretch = stretch_in_slab(slab, y, z);
        if (stretch.first <= stretch.last)
            choose_voxels[compiled_for](slab, (int32_t)stretch.first, (int32_t)stretch.last + 1, y,
                                        z, &queue);
    }
    empty_queue[compiled_for](slab, &queue);
}

ctpipe_status ct_choose(ct_exec *exec, const ct_slab *slab) {
    int32_t width = slab->box.end[0] - slab->box.first[0];
    if (width == 0)
        return CTPIPE_OK;
    const int64_t *size = slab->cells.warp.size;
    const struct ct_scratch_entry *mark = exec->scratch;
    /* The spare end keeps threads off each other's cache lines. */
    choose_work work = {slab, NULL, CT_MAX(size[0], CT_MAX(size[1], size[2])) + 64};
    work.agreed = ct_host_scratch(exec, ct_threads(exec) * work.line_length * sizeof *work.agreed);
    if (!work.agreed)
        return ct_failure(exec->error);
    CT_TRY(ct_parallel(exec, ct_box_rows(&slab->box), ct_divide_up(CT_MIB / 32, width),
                       choose_rows[exec->simd], &work));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}
