/* What to do about a scan that cannot be read. */
#ifndef CT_IO_FORMATS_REMEDIES_H
#define CT_IO_FORMATS_REMEDIES_H

#include "core/base/error.h"

/* A reader that knows a remedy puts it after a semicolon. Any other failure to read a scan gets
 * the usual one for its cause here. Returns `status`. */
ctpipe_status ct_with_remedy(ctpipe_status status, ctpipe_error *error);

#endif
