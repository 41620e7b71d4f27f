/* Loading an array for the library's own commands. */
#ifndef CT_PIPELINE_API_ARRAYS_FILES_H
#define CT_PIPELINE_API_ARRAYS_FILES_H

#include "io/formats/scan.h"

#include <ctpipe/arrays.h>

/* As ctpipe_array_load, under other settings. */
ctpipe_status ct_array_load(ctpipe_context *context, const char *path,
                            const ct_read_settings *settings, int device, ctpipe_array **array,
                            ctpipe_error *error);

#endif
