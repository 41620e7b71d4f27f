/* The files that a case's writers have made and that are not yet published. */
#ifndef CT_PIPELINE_ENGINE_OUTPUTS_H
#define CT_PIPELINE_ENGINE_OUTPUTS_H

#include "io/file/file.h"

typedef struct ct_case_output {
    ct_file_facts facts; /* its path is relative to the output folder */
    const char *staged_path;
    int step;
    bool is_volume; /* and then these are set: */
    ctpipe_role role;
    ctpipe_type type;
    ctpipe_grid grid;
    /* The channels in it, in order; none where it holds the image alone, or no image. */
    const char *const *channels;
    size_t channel_count;
} ct_case_output;

#endif
