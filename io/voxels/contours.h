/* From closed contours in the patient's coordinates to voxels. A voxel belongs to a structure if
 * its centre is inside, by the even-odd rule over all the structure's contours on its slice. */
#ifndef CT_IO_VOXELS_CONTOURS_H
#define CT_IO_VOXELS_CONTOURS_H

#include "io/voxels/painting.h"
#include "io/voxels/planes.h"

/* How often the edges of all contours together may cross a row of voxels. This bounds the time
 * that drawing takes; a whole body with a hundred organs has some ten million. */
#define CT_MAX_ROW_CROSSINGS ((int64_t)1 << 30)

/* The last point is joined to the first. */
typedef struct ct_contour {
    size_t structure; /* an index into the scan's structures */
    double (*points)[3];
    size_t count;
} ct_contour;

/* The `read` of a scan on the grid of `planes`. The points come in LPS and may be any numbers; they
 * are overwritten. A chosen structure that lies off every slice is an error, with the reason. */
ctpipe_status ct_paint_contours(ct_exec *exec, const ct_scan *scan, const ct_planes *planes,
                                const ct_contour *contours, size_t count,
                                const ct_voxel_observer *observer, ctpipe_volume *volume);

#endif
