/* Opening whatever `info` and `compare` are pointed at: a scan of any number of frames and any
 * values, a .npy array, or a folder of DICOM files. */
#ifndef CT_PIPELINE_COMMANDS_INSPECT_H
#define CT_PIPELINE_COMMANDS_INSPECT_H

#include "io/formats/scan.h"

/* One source for a file; for a folder, one for each series among the files directly in it. */
ctpipe_status ct_inspect_find(ct_exec *exec, ct_arena *arena, const char *path, ct_source **sources,
                              size_t *count);

typedef struct ct_inspected {
    ct_scan scan;
    ctpipe_volume volume; /* every frame, stacked along z; NaN and infinity included */
} ct_inspected;

/* The caller gives `volume.voxels` back to exec->host, also after a failure. */
ctpipe_status ct_inspect_read(ct_exec *exec, const ct_source *source, ct_warnings *warnings,
                              ct_inspected *inspected);

/* A volume's numbers, where each channel of a colour counts as one. */
int ct_inspected_channels(const ct_inspected *inspected);
int64_t ct_inspected_count(const ct_inspected *inspected);
enum { CT_INSPECT_TILE = 2048 };
/* Up to a tile of them from `first` on; returns how many. */
int64_t ct_inspected_values(const ct_exec *exec, const ct_inspected *inspected, int64_t first,
                            double values[CT_INSPECT_TILE]);

#endif
