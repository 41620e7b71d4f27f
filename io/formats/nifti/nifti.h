/* Opening NIfTI-1 and NIfTI-2, as one file or as a .hdr and .img pair. */
#ifndef CT_IO_FORMATS_NIFTI_NIFTI_H
#define CT_IO_FORMATS_NIFTI_NIFTI_H

#include "io/file/reader.h"
#include "io/formats/scan.h"

/* The file that holds the header: for an .img the .hdr beside it, else `path` itself. */
ctpipe_status ct_nifti_header_path(ct_arena *arena, const char *path, const char **header_path,
                                   ctpipe_error *error);
/* Takes a whole header and a reader that stands just after it. */
ctpipe_status ct_nifti_open(const uint8_t *header, ct_reader *reader, ct_scan *scan,
                            ctpipe_error *error);

#endif
