/* The small three-plane picture that a record carries for the report. */
#ifndef CT_PIPELINE_RESULTS_FILES_THUMBNAIL_H
#define CT_PIPELINE_RESULTS_FILES_THUMBNAIL_H

#include "core/base/text.h"
#include "pipeline/engine/case.h"

/* The axial, coronal and sagittal middle slices stand side by side, each in such a square. */
#define CT_THUMBNAIL_SIDE 80
/* A case's thumbnail has those three for each of its first channels, in one row. */
#define CT_THUMBNAIL_CHANNELS 4

/* Appends such a PNG, with squares of `side` pixels. The views lie where `exec` runs and have their
 * ranges; `overlay` may be NULL. */
ctpipe_status ct_three_planes(ct_exec *exec, const ct_view *image, const ct_view *overlay, int side,
                              ct_text *png);

/* A PNG of the case as it is now, with its labels or else its mask overlaid, in base64 in the
 * case's arena. */
ctpipe_status ct_case_thumbnail(ct_case *item, ct_exec *exec, const char **base64);

#endif
