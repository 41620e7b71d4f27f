/* The size, place and intensity of every label of a volume, the same on every back end. */
#ifndef CT_KERNELS_LABELS_LABEL_STATS_H
#define CT_KERNELS_LABELS_LABEL_STATS_H

#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "kernels/labels/label_sums.h"

#define CT_MAX_MEASURED_LABELS 100000

/* The labels other than 0 that a volume holds. Its arrays are in the exec's host scratch. */
typedef struct ct_label_survey {
    const ctpipe_volume *volume;
    const int32_t *labels; /* ascending */
    ct_label_shape *shapes;
    size_t count;

    /* For ct_measure_labels. */
    ct_label_index index;
    int64_t part_rows, part_count; /* the CPU divides the rows into parts */
    ct_label_shape *part_shapes;   /* of each label in each part */
} ct_label_survey;

typedef struct ct_label_values {
    double mean, std, min, median, max; /* `std` is the population's */
} ct_label_values;

/* `labels` has an integer type and no maps, and its min and max bound its voxels. */
ctpipe_status ct_survey_labels(ct_exec *exec, const ct_view *labels, ct_label_survey *survey);
/* Fills host memory with an entry for each label, from a numeric image on the labels' grid. */
ctpipe_status ct_measure_labels(ct_exec *exec, const ct_label_survey *survey, const ct_view *image,
                                ct_label_values *values);
/* The most scratch that the two take, for up to some thousand labels. */
size_t ct_label_stats_scratch(const ctpipe_grid *grid, ctpipe_type image_type);

/* The back ends of ct_measure_labels. */
ctpipe_status ct_tally_labels(ct_exec *exec, const ct_label_survey *survey, const ct_view *image,
                              ct_label_tally *tallies);
/* These two fill device memory. */
ctpipe_status ct_label_shapes_cuda(ct_exec *exec, const ct_label_survey *survey,
                                   ct_label_shape *shapes);
ctpipe_status ct_tally_labels_cuda(ct_exec *exec, const ct_label_survey *survey,
                                   const ct_view *image, ct_label_tally *tallies);

#endif
