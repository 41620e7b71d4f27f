/* NumPy's .npy files, in C order with shape (z, y, x). */
#ifndef CT_IO_FORMATS_NPY_NPY_H
#define CT_IO_FORMATS_NPY_NPY_H

#include <ctpipe/types.h>

#define CT_NPY_HEADER_LIMIT 256

/* Returns the header's length. Colour gets a last axis of 3 or 4. */
size_t ct_npy_header(const ctpipe_grid *grid, ctpipe_type type, char bytes[CT_NPY_HEADER_LIMIT]);
/* The same for `count` volumes, with shape (count, z, y, x); 0 leaves that axis out. */
size_t ct_npy_stack_header(const ctpipe_grid *grid, ctpipe_type type, int64_t count,
                           char bytes[CT_NPY_HEADER_LIMIT]);
/* The same for one slice across `axis`, which the shape leaves out. */
size_t ct_npy_slice_header(const ctpipe_grid *grid, int axis, ctpipe_type type, int64_t count,
                           char bytes[CT_NPY_HEADER_LIMIT]);

#endif
