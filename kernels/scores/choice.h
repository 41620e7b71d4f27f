/* Interpolating scores and choosing among them, in arithmetic that C and CUDA both compile to the
 * same bits. scores.h has the idea. */
#ifndef CT_KERNELS_SCORES_CHOICE_H
#define CT_KERNELS_SCORES_CHOICE_H

#include "kernels/scores/cells.h"
#include "kernels/scores/scores.h"

#include <float.h>

/* In place of a leader, where rounding might undo its lead. The bound then covers every class. */
#define CT_NO_LEADER 0xffff
/* In place of a choice that the leaders could not settle. */
#define CT_UNSETTLED (-1)
/* A class that is interpolated in float is off by less than half this share of its largest corner:
 * no corner goes through more than twelve roundings, each of up to 2^-24. */
#define CT_ESTIMATE_ERROR 0x1p-19F

typedef struct ct_rule {
    ct_choice choice;
    bool round_to_float16;
    float above;
    /* Two scores stay apart through rounding if they differ by more than `slack` times their sizes
     * plus `least`, and the greater is within `limit` of 0. */
    float slack, least, limit;
    /* Averages of scores up to `surely_not` are not above, and of those over `surely` they are. */
    float surely_not, surely;
} ct_rule;

/* A box of the scores, and the cells that begin in it. It is some whole slices, unless those would
 * take too much memory. */
typedef struct ct_slab {
    ct_rule rule;
    ct_cells cells;
    int order[3];    /* the axes, from the shortest stride to the longest */
    ct_box lower;    /* its cells' lower sides; they reach a voxel further where there is one */
    ct_array scores; /* of the box */
    int64_t origin;  /* where voxel (0, 0, 0) of the whole would be in `scores` */

    /* What the first pass notes, packed in `order`. */
    uint16_t *leaders;
    float *bounds;
    int64_t note_count, note_origin, note_strides[3];
    /* The voxels of the scores in that order, as rows that are as long as the strides allow. */
    int64_t row_length, rows_in_slice, steps[3];

    ct_box box; /* of the output */
    ctpipe_volume out;
    const int32_t *keys;
} ct_slab;

/* The first passes report a score that is not finite; on a device, in a word there. */
ctpipe_status ct_find_leaders(ct_exec *exec, const ct_slab *slab, int32_t *is_spoilt);
ctpipe_status ct_find_leaders_cuda(ct_exec *exec, const ct_slab *slab, int32_t *is_spoilt);
ctpipe_status ct_choose(ct_exec *exec, const ct_slab *slab);
ctpipe_status ct_choose_cuda(ct_exec *exec, const ct_slab *slab);
ctpipe_status ct_vote_cuda(ct_exec *exec, const ct_cells *cells, const ctpipe_volume *labels,
                           const ctpipe_volume *out);

/* ---- The definition ---- */

/* Adding a number whose last bit is worth float16's last bit rounds to that, halves to even. */
CT_SHARED double ct_round_to_float16(double value) {
    uint64_t bits;
    double power;
    memcpy(&bits, &value, sizeof bits);
    bits &= (uint64_t)0x7ff << 52;
    memcpy(&power, &bits, sizeof power);
    double shift = CT_MAX(power, 0x1p-14) * 0x1.8p42, rounded = (value + shift) - shift;
    return fabs(rounded) > 65504 ? rounded * 0x1p200 : rounded; /* infinite as a float */
}

/* Corner i is at corners[i * pitch]. The products and their sum are taken in double, in SciPy's
 * order for a (z, y, x) array, so that the result is nnU-Net's in every bit. No weight is negative,
 * so raising a corner never lowers the result: that is why a bound stays one. */
CT_SHARED float ct_interpolate_score(const float *corners, int pitch, double x, double y, double z,
                                     bool round_to_float16) {
    const double sides[3][2] = {{1 - x, 1 - (1 - x)}, {1 - y, 1 - (1 - y)}, {1 - z, 1 - (1 - z)}};
    double sum = 0;
    for (int i = 0; i < 8; i++)
        sum += corners[i * pitch] * sides[2][i >> 2] * sides[1][(i >> 1) & 1] * sides[0][i & 1];
    return (float)(round_to_float16 ? ct_round_to_float16(sum) : sum);
}

/* The choice so far. */
typedef struct ct_chosen {
    int32_t choice;
    float score;
} ct_chosen;

CT_SHARED ct_chosen ct_choose_first(void) {
    ct_chosen chosen = {0, -INFINITY};
    return chosen;
}

/* Classes may come in any order. */
CT_SHARED ct_chosen ct_choose_next(const ct_rule *rule, ct_chosen chosen, int32_t class_index,
                                   float score) {
    bool is_highest = rule->choice == CT_CHOOSE_HIGHEST;
    int32_t choice = class_index + !is_highest;
    int wins = is_highest
                   ? (score > chosen.score) | ((score == chosen.score) & (choice < chosen.choice))
                   : (score > rule->above) & (choice > chosen.choice);
    ct_chosen next = {wins ? choice : chosen.choice, wins ? score : chosen.score};
    return next;
}

/* ---- The first pass ---- */

/* The leader so far, its score, and the highest of the others. */
typedef struct ct_lead {
    int32_t leader;
    float score, bound;
} ct_lead;

CT_SHARED ct_lead ct_lead_first(void) {
    ct_lead lead = {0, -FLT_MAX, -FLT_MAX};
    return lead;
}

/* Classes come in rising order. Among regions, the last that may be above leads. */
CT_SHARED ct_lead ct_lead_next(const ct_rule *rule, bool is_highest, ct_lead lead,
                               int32_t class_index, float score) {
    bool leads = score > (is_highest ? lead.score : rule->surely_not);
    float other = leads ? lead.score : score;
    ct_lead next = {leads ? class_index + !is_highest : lead.leader, leads ? score : lead.score,
                    CT_MAX(lead.bound, other)};
    return next;
}

CT_SHARED int ct_stays_ahead(const ct_rule *rule, float score, float other) {
    return (score - other > rule->slack * (fabsf(score) + fabsf(other)) + rule->least) &
           (fabsf(score) <= rule->limit);
}

CT_SHARED void ct_lead_note(const ct_rule *rule, bool is_highest, ct_lead lead, uint16_t *leader,
                            float *bound) {
    int is_clear = is_highest ? ct_stays_ahead(rule, lead.score, lead.bound)
                              : (lead.leader == 0) | (lead.score > rule->surely);
    is_clear &= lead.leader != CT_NO_LEADER; /* the last of the most regions that there can be */
    *leader = (uint16_t)(is_clear ? lead.leader : CT_NO_LEADER);
    *bound = is_clear ? lead.bound : CT_MAX(lead.bound, lead.score);
}

CT_SHARED int64_t ct_slab_row_start(const ct_slab *slab, int64_t row) {
    return row / slab->rows_in_slice * slab->steps[2] + row % slab->rows_in_slice * slab->steps[1];
}

/* ---- The second pass ---- */

CT_SHARED bool ct_slab_has(const ct_slab *slab, const ct_cell *cell) {
    int has = 1;
    for (int axis = 0; axis < 3; axis++)
        has &= (cell->axis[axis].below >= slab->lower.first[axis]) &
               (cell->axis[axis].below < slab->lower.end[axis]);
    return has;
}

CT_SHARED float ct_cell_average(const ct_slab *slab, const ct_cell *cell, const float corners[8]) {
    return ct_interpolate_score(corners, 1, cell->axis[0].fraction, cell->axis[1].fraction,
                                cell->axis[2].fraction, slab->rule.round_to_float16);
}

CT_SHARED void ct_class_corners(const ct_slab *slab, ct_element type, const int64_t places[8],
                                int32_t class_index, float corners[8]) {
    int64_t start = class_index * slab->scores.class_stride;
    for (int i = 0; i < 8; i++)
        corners[i] = ct_element_float(slab->scores.values, type, start + places[i]);
}

/* The choice in a cell as far as its corners' leaders can tell, or CT_UNSETTLED. */
CT_SHARED int32_t ct_settle(const ct_slab *slab, ct_element type, const ct_cell *cell) {
    int64_t notes[8], places[8];
    int32_t leaders[8], differences = 0;
    ct_cell_corners(cell, slab->note_strides, slab->note_origin, notes);
    for (int i = 0; i < 8; i++) {
        leaders[i] = slab->leaders[notes[i]];
        differences |= leaders[i] ^ leaders[0];
    }
    if (differences == 0 && leaders[0] != CT_NO_LEADER)
        return leaders[0];

    /* The rivals are the different leaders. Where there is none, as when all scores are equal,
     * class 0 stands in. Among very many, the bound is hardly ever beaten. */
    enum { MOST_RIVALS = 4 };
    bool is_highest = slab->rule.choice == CT_CHOOSE_HIGHEST;
    uint64_t rivals = 0;
    int count = 0;
    for (int i = 0; i < 8; i++) {
        int is_new = (leaders[i] != CT_NO_LEADER) & (is_highest | (leaders[i] != 0));
        for (int k = 0; k < i; k++)
            is_new &= leaders[k] != leaders[i];
        rivals = is_new ? rivals << 16 | (uint16_t)(leaders[i] - !is_highest) : rivals;
        count += is_new;
    }
    if (count > MOST_RIVALS)
        return CT_UNSETTLED;

    float corners[8];
    ct_chosen chosen = ct_choose_first();
    ct_cell_corners(cell, slab->scores.strides, slab->origin, places);
    for (count = CT_MAX(count, 1); count > 0; count--, rivals >>= 16) {
        int32_t rival = (int32_t)(rivals & 0xffff);
        ct_class_corners(slab, type, places, rival, corners);
        chosen = ct_choose_next(&slab->rule, chosen, rival, ct_cell_average(slab, cell, corners));
    }
    for (int i = 0; i < 8; i++)
        corners[i] = slab->bounds[notes[i]];
    float bound = ct_cell_average(slab, cell, corners);
    bool is_settled = is_highest
                          ? bound < chosen.score || (bound == chosen.score && chosen.choice == 0)
                          : !(bound > slab->rule.above);
    return is_settled ? chosen.choice : CT_UNSETTLED;
}

CT_SHARED void ct_vote_voxel(const ct_cells *cells, const ctpipe_volume *labels, ctpipe_type type,
                             int32_t x, int32_t y, int32_t z, const ctpipe_volume *out) {
    const ct_ballot ballot = {CT_ARGMAX, false};
    ct_cell cell = ct_cell_at(cells, x, y, z);
    ct_store_key(out->voxels, type, (z * out->grid.size[1] + y) * out->grid.size[0] + x,
                 ct_vote(labels->voxels, type, labels->grid.size, cell.axis[0], cell.axis[1],
                         cell.axis[2], ballot));
}

#endif
