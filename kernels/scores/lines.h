/* The second pass on the CPU, where axes are parallel. It goes along the scores' fastest axis, so
 * that all the cells of a line of the output lie between the same four lines of the scores. */
#ifndef CT_KERNELS_SCORES_LINES_H
#define CT_KERNELS_SCORES_LINES_H

#include "kernels/scores/choice.h"

enum { CT_WINDOW = 8 };

/* Up to eight voxels of a line whose cells lie within eight columns of the scores. */
typedef struct ct_window {
    int32_t below[CT_WINDOW], above[CT_WINDOW]; /* for each voxel, counted from `column` */
    float below_weights[CT_WINDOW], above_weights[CT_WINDOW];
    int32_t first, column;
    uint32_t used; /* two bits for each column that a cell touches */
} ct_window;

/* What the lines of a slab have in common. */
typedef struct ct_lines {
    const ct_slab *slab;
    int axis; /* of the output */
    int32_t length;
    const ct_bracket *brackets;
    const ct_window *windows; /* NULL unless ct_estimate_line can serve */
    int32_t window_count;
} ct_lines;

/* Where the four lines around one begin, and what each counts for. */
typedef struct ct_line {
    int64_t notes[4], scores[4];
    float weights[4];
} ct_line;

/* The windows are scratch. */
ctpipe_status ct_lines_plan(ct_exec *exec, const ct_slab *slab, ct_lines *lines);
/* Gives the choice for each voxel of the line through `at`, or CT_NO_LEADER where that takes the
 * exact arithmetic. `choices` has room for CT_WINDOW more. */
void ct_choose_line(const ct_lines *lines, const int32_t at[3], uint16_t *choices);
/* Its version for AVX2. */
void ct_estimate_line(const ct_lines *lines, const ct_line *line, uint16_t *choices);

#endif
