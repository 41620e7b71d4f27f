/* Voxels on a device: deflated there, or brought to the host a part at a time. */
#ifndef CT_PIPELINE_RESULTS_FILES_SAVE_FROM_DEVICE_H
#define CT_PIPELINE_RESULTS_FILES_SAVE_FROM_DEVICE_H

#include "pipeline/results/files/save/member.h"

/* How much of the volume is on the host at a time, for `small`. */
#define CT_SAVE_SLAB (32 * CT_MIB)

/* Appends all the voxels. `packers` has one for each thread under `small`, and otherwise one. */
ctpipe_status ct_save_from_device(ct_exec *exec, const ct_view *view, ct_packer *packers,
                                  ct_member *out);

#endif
