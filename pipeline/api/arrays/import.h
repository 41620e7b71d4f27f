/* From a caller's values to voxels of a working type. */
#ifndef CT_PIPELINE_API_ARRAYS_IMPORT_H
#define CT_PIPELINE_API_ARRAYS_IMPORT_H

#include "kernels/scores/array.h"
#include "pipeline/engine/case.h"

/* Converts values where `exec` runs, as a file's are converted under `settings`, except that NaN
 * and infinity stay unless they are replaced. Messages begin with `name`. `held` starts empty, and
 * needs releasing even after a failure. */
ctpipe_status ct_convert_values(ct_exec *exec, const ct_array *values, const ctpipe_grid *grid,
                                const ct_read_settings *settings, const char *name,
                                ct_warnings *warnings, ct_held_volume *held);

#endif
