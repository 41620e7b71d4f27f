/* Voxels on the host: all threads pack chunks of them, which reach the file in order. */
#ifndef CT_PIPELINE_RESULTS_FILES_SAVE_CHUNKS_H
#define CT_PIPELINE_RESULTS_FILES_SAVE_CHUNKS_H

#include "pipeline/results/files/save/member.h"

/* Appends the voxels from `first` to `end`. Those before `first` must be the last that went into
 * the file, since `small` refers back to them. `packers` has one for each thread. */
ctpipe_status ct_save_chunks(ct_exec *exec, const ct_view *view, int64_t first, int64_t end,
                             ct_packer *packers, ct_member *out);

#endif
