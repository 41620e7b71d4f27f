/* A PNG's pixels, for comparing pictures. A picture is no scan, so this is no ct_format. */
#ifndef CT_IO_FORMATS_PNG_READ_H
#define CT_IO_FORMATS_PNG_READ_H

#include "core/exec/exec.h"

/* One slice of uint8 or uint16 if it is grey, else of RGBA. The caller gives `picture->voxels` back
 * to exec->host, also after a failure. */
ctpipe_status ct_png_read(ct_exec *exec, const char *path, ctpipe_volume *picture);

#endif
