/* Writing volumes as NIfTI, NRRD or .npy, from the host or from a device. */
#ifndef CT_PIPELINE_RESULTS_FILES_SAVE_H
#define CT_PIPELINE_RESULTS_FILES_SAVE_H

#include "core/base/warnings.h"
#include "core/exec/exec.h"
#include "core/volume/view.h"
#include "io/file/file.h"

/* In the order of the writers' choices. */
typedef enum ct_compression {
    CT_COMPRESSION_FAST,
    CT_COMPRESSION_SMALL,
    CT_COMPRESSION_NONE
} ct_compression;

/* What saving a volume takes, for a plan. */
typedef struct ct_save_cost {
    size_t host_bytes, device_bytes;
    double core_seconds; /* that a device would save the cores */
} ct_save_cost;
ct_save_cost ct_save_expect(size_t volume_bytes, ct_compression compression, int threads);

/* Appends `header` and the view's voxels to `file`, compressed as one gzip member or not at all. */
ctpipe_status ct_save_voxels(ct_exec *exec, const void *header, size_t header_size,
                             const ct_view *view, ct_compression compression, ct_outfile *file);
/* A whole NIfTI file that replaces `path` at once; gzipped if the name ends in .gz. */
ctpipe_status ct_save_nifti(ct_exec *exec, const ct_view *view, const char *path,
                            ct_warnings *warnings);
/* Refuses a name from which the next function could not tell the format. */
ctpipe_status ct_save_check_name(const char *path, ctpipe_error *error);
/* As ct_save_nifti, or a .npy or gzipped .nrrd file if the name ends in that. */
ctpipe_status ct_save_file(ct_exec *exec, const ct_view *view, const char *path,
                           ct_warnings *warnings);

/* Volumes of one grid and type, which go into a file one after another. `volume` is asked for each
 * in turn and reports to the exec's error. What it gives lies where the exec runs, on a device at
 * a multiple of 4 bytes, and need last only until the next call: scratch that it takes is released
 * by then. */
typedef struct ct_stack {
    int64_t count;
    ctpipe_status (*volume)(void *context, int64_t index, ct_view *view);
    void *context;
    /* Where `volume` has given a view without voxels: what makes them, as float32. */
    struct ct_deferred *(*deferred)(void *context);
} ct_stack;
/* For volumes that all exist already; keeps the pointer. */
ct_stack ct_stack_of(const ct_view *views, int64_t count);

/* As ct_save_voxels, at the cost of one volume. The header comes from ct_npy_stack_header or
 * ct_nifti_write_stack_header. */
ctpipe_status ct_save_stack(ct_exec *exec, const void *header, size_t header_size,
                            const ct_stack *stack, ct_compression compression, ct_outfile *file);
/* The same with a header that stays outside the gzip member, as NRRD's does. */
ctpipe_status ct_save_stack_after_text(ct_exec *exec, const void *header, size_t header_size,
                                       const ct_stack *stack, ct_compression compression,
                                       ct_outfile *file);
typedef ctpipe_status ct_stack_saver(ct_exec *exec, const void *header, size_t header_size,
                                     const ct_stack *stack, ct_compression compression,
                                     ct_outfile *file);
/* As ct_save_file: (c, z, y, x) in a .npy, and 4D in the other formats. */
ctpipe_status ct_save_stack_file(ct_exec *exec, const ctpipe_grid *grid, ctpipe_type type,
                                 const ct_stack *stack, const char *path, ct_warnings *warnings);

#endif
