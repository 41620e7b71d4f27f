/* The header of an NRRD file whose voxels follow it. It holds nothing but type and geometry. */
#ifndef CT_IO_FORMATS_NRRD_WRITE_HEADER_H
#define CT_IO_FORMATS_NRRD_WRITE_HEADER_H

#include <ctpipe/types.h>

#define CT_NRRD_HEADER_LIMIT 1024

/* `stacked` volumes get an axis after those of space; 0 stands for one volume, without that axis.
 * Returns the header's length. */
size_t ct_nrrd_write_header(const ctpipe_grid *grid, ctpipe_type type, int64_t stacked,
                            bool is_gzipped, char header[CT_NRRD_HEADER_LIMIT]);

#endif
