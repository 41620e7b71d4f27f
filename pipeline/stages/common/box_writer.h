/* Writing many boxes of a volume, each to a file of its own: patches and slices. The stage's state
 * begins with the ct_writer_contents from ct_writer_plan. */
#ifndef CT_PIPELINE_STAGES_COMMON_BOX_WRITER_H
#define CT_PIPELINE_STAGES_COMMON_BOX_WRITER_H

#include "pipeline/stages/common/volume_writer.h"

typedef struct ct_box_source {
    ct_view view; /* in the type of the files */
    double fill;  /* where a box reaches outside it */
} ct_box_source;

typedef struct ct_box {
    const char *path;
    int64_t start[3];
    ctpipe_grid grid; /* the box's own */
    const void *header;
    size_t header_size;
    ct_compression compression;
} ct_box;

/* For `plan`, after ct_writer_plan. */
void ct_plan_boxes(ctpipe_call *call, const ctpipe_grid *box, ct_compression compression);
/* One for each of the call's channels, in scratch. An image's fill is its minimum, and any other
 * volume's 0. NULL on failure. */
ct_box_source *ct_box_sources(ctpipe_call *call);
/* Stages the file as one of the case's outputs. The record gives it no grid, which would double
 * the size of one with thousands of files. */
ctpipe_status ct_save_box(ctpipe_call *call, const ct_box_source *sources, const ct_box *box);

#endif
