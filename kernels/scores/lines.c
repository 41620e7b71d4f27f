#include "kernels/scores/lines.h"

/* Fills a window with as many voxels from `first` on as fit, and returns how many. */
static int32_t fill_window(const ct_lines *lines, int32_t first, int32_t columns,
                           ct_window *window) {
    const ct_bracket *brackets = lines->brackets + first;
    int32_t count = 1, low = brackets[0].below, high = brackets[0].above;
    for (; count < CT_MIN(lines->length - first, CT_WINDOW); count++) {
        ct_bracket next = brackets[count];
        if (CT_MAX(high, next.above) - CT_MIN(low, next.below) >= CT_WINDOW)
            break;
        low = CT_MIN(low, next.below);
        high = CT_MAX(high, next.above);
    }
    *window = (ct_window){.first = first, .column = CT_MIN(low, columns - CT_WINDOW)};
    for (int i = 0; i < CT_WINDOW; i++) {
        ct_bracket bracket = brackets[CT_MIN(i, count - 1)];
        window->below[i] = bracket.below - window->column;
        window->above[i] = bracket.above - window->column;
        window->below_weights[i] = (float)(1 - bracket.fraction);
        window->above_weights[i] = (float)bracket.fraction;
        window->used |= 3U << 2 * window->below[i] | 3U << 2 * window->above[i];
    }
    return count;
}

ctpipe_status ct_lines_plan(ct_exec *exec, const ct_slab *slab, ct_lines *lines) {
    int fastest = slab->order[0], axis = slab->cells.along[fastest];
    int32_t first = slab->box.first[axis], columns = (int32_t)slab->scores.size[fastest];
    *lines = (ct_lines){.slab = slab,
                        .axis = axis,
                        .length = slab->box.end[axis] - first,
                        .brackets = slab->cells.tables[fastest] + first};
    ct_element type = slab->scores.type;
    if (exec->simd < CT_SIMD_AVX2 || slab->steps[0] != 1 || columns < CT_WINDOW ||
        !(ct_element_is_half(type) || type == CT_ELEMENT_FLOAT32))
        return CTPIPE_OK;
    ct_window *windows = ct_host_scratch(exec, (size_t)lines->length * sizeof *windows);
    if (!windows)
        return ct_failure(exec->error);
    for (int32_t done = 0; done < lines->length;)
        done += fill_window(lines, done, columns, &windows[lines->window_count++]);
    lines->windows = windows;
    return CTPIPE_OK;
}

static ct_line line_through(const ct_slab *slab, const int32_t at[3]) {
    ct_cell cell = ct_cell_at(&slab->cells, at[0], at[1], at[2]);
    cell.axis[slab->order[0]] = (ct_bracket){0, 0, 0};
    int64_t notes[8], scores[8];
    ct_cell_corners(&cell, slab->note_strides, slab->note_origin, notes);
    ct_cell_corners(&cell, slab->scores.strides, slab->origin, scores);
    double down = cell.axis[slab->order[1]].fraction, across = cell.axis[slab->order[2]].fraction;
    ct_line line;
    for (int i = 0; i < 4; i++) {
        int corner = (i & 1) << slab->order[1] | (i >> 1) << slab->order[2];
        line.notes[i] = notes[corner];
        line.scores[i] = scores[corner];
        line.weights[i] = (float)((i & 1 ? down : 1 - down) * (i & 2 ? across : 1 - across));
    }
    return line;
}

void ct_choose_line(const ct_lines *lines, const int32_t at[3], uint16_t *choices) {
    ct_line line = line_through(lines->slab, at);
#if defined(__x86_64__)
    if (lines->windows) {
        ct_estimate_line(lines, &line, choices);
        return;
    }
#endif
    const uint16_t *leaders = lines->slab->leaders;
    for (int32_t i = 0; i < lines->length; i++) {
        ct_bracket bracket = lines->brackets[i];
        uint16_t leader = leaders[line.notes[0] + bracket.below], differences = 0;
        for (int k = 0; k < 4; k++)
            differences |= (leader ^ leaders[line.notes[k] + bracket.below]) |
                           (leader ^ leaders[line.notes[k] + bracket.above]);
        choices[i] = differences == 0 ? leader : CT_NO_LEADER;
    }
}
