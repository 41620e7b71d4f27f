/* The bytes of a NIfTI file that come before its voxels. */
#ifndef CT_IO_FORMATS_NIFTI_WRITE_HEADER_H
#define CT_IO_FORMATS_NIFTI_WRITE_HEADER_H

#include "io/formats/scan.h"

/* NIfTI-1 where that holds the grid, else NIfTI-2, in the arena of `warnings`; a multiple of 16
 * bytes. `metadata` may be NULL. Warns about a sheared grid. */
ctpipe_status ct_nifti_write_header(const ctpipe_grid *grid, ctpipe_type type,
                                    const ct_metadata *metadata, ct_warnings *warnings,
                                    const void **bytes, size_t *size, ctpipe_error *error);
/* The same for `count` volumes along a fourth axis; 0 leaves that axis out. */
ctpipe_status ct_nifti_write_stack_header(const ctpipe_grid *grid, ctpipe_type type, int64_t count,
                                          const ct_metadata *metadata, ct_warnings *warnings,
                                          const void **bytes, size_t *size, ctpipe_error *error);

#endif
