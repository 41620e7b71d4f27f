/* Where the frames of a segmentation lie. They come in any order, and empty ones are left out. */
#ifndef CT_IO_FORMATS_DICOM_LABELS_FRAMES_H
#define CT_IO_FORMATS_DICOM_LABELS_FRAMES_H

#include "io/formats/dicom/labels/payloads.h"
#include "io/voxels/planes.h"

/* Pixel (column, row) of the frame is voxel `first + column * steps[0] + row * steps[1]` of its
 * plane. */
typedef struct ct_placed_frame {
    int64_t segment, plane, frame, first;
} ct_placed_frame;

typedef struct ct_frame_places {
    ct_planes planes;
    int64_t steps[2];
    ct_placed_frame *frames; /* the caller's, one for each; they get sorted by segment and plane */
} ct_frame_places;

/* The index among `planes` of one of the four corner pixels of the frame at `position`. */
void ct_frame_corner(const ct_dicom_segmentation *layout, const ct_planes *planes,
                     const double position[3], int corner, double index[3]);
/* Whether each frame is a part of one of the planes that `places` has, voxel for voxel. */
bool ct_place_frames(const ct_dicom_segmentation *layout, const ct_dicom_segment_frame *frames,
                     ct_frame_places *places);
/* Places them on the smallest even grid that holds them. Errors name no file. */
ctpipe_status ct_place_frames_alone(const ct_dicom_segmentation *layout,
                                    const ct_dicom_segment_frame *frames, ct_frame_places *places,
                                    ctpipe_error *error);

#endif
