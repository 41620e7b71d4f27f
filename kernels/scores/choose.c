/* The second pass on the CPU. */
#include "kernels/scores/cut.h"
#include "kernels/scores/lines.h"

/* ---- The exact arithmetic ---- */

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

/* ---- Row by row, for any two grids ---- */

/* The part of a row that may have cells in the slab, with a voxel to spare for rounding. */
static ct_stretch stretch_in_slab(const ct_slab *slab, int32_t y, int32_t z) {
    ct_stretch stretch = {slab->box.first[0], slab->box.end[0] - 1};
    for (int axis = 0; axis < 3; axis++)
        stretch = ct_stretch_between(stretch, slab->cells.warp.matrix[axis], y, z,
                                     slab->lower.first[axis] - 1, slab->lower.end[axis] + 1);
    return stretch;
}

CT_TASK(choose_rows) {
    const ct_slab *slab = context;
    int32_t height = slab->box.end[1] - slab->box.first[1];
    cell_queue queue;
    queue.count = 0;
    for (int64_t row = begin; row < end; row++) {
        int32_t y = slab->box.first[1] + row % height, z = slab->box.first[2] + row / height;
        ct_stretch stretch = stretch_in_slab(slab, y, z);
        if (stretch.first <= stretch.last)
            choose_voxels[compiled_for](slab, (int32_t)stretch.first, (int32_t)stretch.last + 1, y,
                                        z, &queue);
    }
    empty_queue[compiled_for](slab, &queue);
}

/* ---- Line by line, for parallel axes ---- */

/* Lines that do not run along the output's rows are gathered side by side in a sheet, which is
 * then written row by row. One that does is a sheet by itself. */
typedef struct sheet_work {
    ct_lines lines;
    int side_axis, stack_axis; /* of the output */
    int32_t most_lines, sheets_in_layer;
    uint16_t *sheets; /* one for each thread */
    int64_t pitch;
} sheet_work;

enum { SHEET_LINES = 64 };

CT_INLINE void write_row(ct_simd simd, const ct_slab *slab, ctpipe_type type,
                         const uint16_t *choices, int64_t step, int32_t count, const int32_t at[3],
                         cell_queue *queue) {
    void *out = slab->out.voxels;
    const int32_t *keys = slab->keys;
    int64_t start = (at[2] * slab->out.grid.size[1] + at[1]) * slab->out.grid.size[0] + at[0];
    for (int32_t i = 0; i < count; i++) {
        uint16_t choice = choices[i * step];
        if (__builtin_expect(choice != CT_NO_LEADER, 1))
            ct_store_key(out, type, start + i, keys[choice]);
        else
            choose_voxels[simd](slab, at[0] + i, at[0] + i + 1, at[1], at[2], queue);
    }
}

CT_TASK(choose_sheets) {
    const sheet_work *work = context;
    const ct_lines *lines = &work->lines;
    const ct_slab *slab = lines->slab;
    uint16_t *sheet = work->sheets + thread * work->pitch * work->most_lines;
    int side = work->side_axis;
    cell_queue queue;
    queue.count = 0;
    for (int64_t index = begin; index < end; index++) {
        int32_t at[3] = {slab->box.first[0], slab->box.first[1], slab->box.first[2]};
        at[side] += (int32_t)(index % work->sheets_in_layer) * work->most_lines;
        at[work->stack_axis] += (int32_t)(index / work->sheets_in_layer);
        int32_t count = CT_MIN(slab->box.end[side] - at[side], work->most_lines);
        for (int32_t i = 0; i < count; i++, at[side]++)
            ct_choose_line(lines, at, sheet + i * work->pitch);
        at[side] -= count;
        CT_BY_TYPE(slab->out.type, type, {
            if (lines->axis == 0)
                write_row(compiled_for, slab, type, sheet, 1, lines->length, at, &queue);
            for (int32_t i = 0; lines->axis != 0 && i < lines->length; i++, at[lines->axis]++)
                write_row(compiled_for, slab, type, sheet + i, work->pitch, count, at, &queue);
        });
    }
    empty_queue[compiled_for](slab, &queue);
}

static ctpipe_status choose_by_lines(ct_exec *exec, const ct_slab *slab) {
    const ct_box *box = &slab->box;
    sheet_work work;
    CT_TRY(ct_lines_plan(exec, slab, &work.lines));
    work.side_axis = work.lines.axis == 0;
    work.stack_axis = 3 - work.lines.axis - work.side_axis;
    work.most_lines = work.lines.axis == 0 ? 1 : SHEET_LINES;
    work.sheets_in_layer = (int32_t)ct_divide_up(
        box->end[work.side_axis] - box->first[work.side_axis], work.most_lines);
    /* The spare end also keeps threads off each other's cache lines. */
    work.pitch = work.lines.length + CT_WINDOW + 64;
    int64_t sheet_size = work.pitch * work.most_lines;
    work.sheets = ct_host_scratch(exec, ct_threads(exec) * sheet_size * sizeof *work.sheets);
    if (!work.sheets)
        return ct_failure(exec->error);
    int64_t layers = box->end[work.stack_axis] - box->first[work.stack_axis];
    return ct_parallel(exec, layers * work.sheets_in_layer, ct_divide_up(CT_MIB / 32, sheet_size),
                       choose_sheets[exec->simd], &work);
}

ctpipe_status ct_choose(ct_exec *exec, const ct_slab *slab) {
    int32_t width = slab->box.end[0] - slab->box.first[0];
    if (width == 0 || ct_box_rows(&slab->box) == 0)
        return CTPIPE_OK;
    if (!slab->cells.is_parallel || slab->rule.choice == CT_CHOOSE_NONE)
        return ct_parallel(exec, ct_box_rows(&slab->box), ct_divide_up(CT_MIB / 32, width),
                           choose_rows[exec->simd], (void *)slab);
    const struct ct_scratch_entry *mark = exec->scratch;
    CT_TRY(choose_by_lines(exec, slab));
    ct_scratch_release(exec, mark);
    return CTPIPE_OK;
}
