/* Comparing two scans or two pictures, and saying what came of it. */
#ifndef CT_PIPELINE_COMMANDS_COMPARE_PAIR_H
#define CT_PIPELINE_COMMANDS_COMPARE_PAIR_H

#include "kernels/statistics/agreement.h"
#include "pipeline/commands/inspect.h"
#include "pipeline/results/json.h"

#include <ctpipe/ctpipe.h>

/* Voxels can be paired by index in the first four. */
typedef enum ct_grid_verdict {
    CT_GRIDS_SAME,
    CT_GRIDS_SAME_SIZE, /* and one has no position */
    CT_GRIDS_DIFFER_IN_THICKNESS,
    CT_GRIDS_DIFFER_IN_POSITION,
    CT_GRIDS_DIFFER_IN_ORDER,
    CT_GRIDS_DIFFER_IN_SIZE
} ct_grid_verdict;

/* The worst value is the one furthest past its tolerance or, if none is, the one furthest off. */
typedef struct ct_difference {
    int64_t index; /* among the numbers of ct_inspected_values; -1 if all are equal */
    double a, b, distance, excess;
} ct_difference;

typedef struct ct_pair {
    ct_inspected sides[2]; /* without their voxels */
    bool same;
    ct_grid_verdict grids;
    enum { CT_NOT_COMPARED, CT_CHANNELS_DIFFER, CT_BY_VALUE, CT_BY_LABEL } outcome;
    int64_t beyond; /* voxels that are past the tolerance */
    ct_difference worst;
    ct_agreement *labels;
    size_t label_count, labels_below; /* those whose Dice is below `min_dice` */
    double min_dice;
} ct_pair;

typedef enum ct_pair_reading {
    CT_READ_AS_VALUES,
    CT_READ_AS_LABELS,
    CT_READ_AS_LABELS_IF_FIT /* they hold only whole numbers from -1 up */
} ct_pair_reading;

/* What `pair` points to lives in the arena of `warnings`. */
ctpipe_status ct_compare_pair(ct_exec *exec, const char *const paths[2],
                              const ctpipe_compare_options *options, ct_pair_reading reading,
                              ct_warnings *warnings, ct_pair *pair);

void ct_pair_add_text(const ct_pair *pair, ct_text *text);
/* Adds members to `object`, as ct_json_put does. */
json_t *ct_pair_add_json(const ct_pair *pair, json_t *object);

#endif
