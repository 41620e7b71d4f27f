/* What goes to and from the helper program for structure sets and segmentations. A change here
 * needs a new CT_DICOM_PROTOCOL. Text is UTF-8, and positions are in LPS. */
#ifndef CT_IO_FORMATS_DICOM_LABELS_PAYLOADS_H
#define CT_IO_FORMATS_DICOM_LABELS_PAYLOADS_H

#include <stdint.h>

#define CT_DICOM_MAX_STRUCTURES 4096
/* In all contours of a file. */
#define CT_DICOM_MAX_POINTS (1 << 24)
/* The longest value that DICOM can hold. */
#define CT_DICOM_MAX_PIXEL_BYTES 0xfffffffeLL

/* The payload of STRUCTURES is one of these for each region of a structure set. Only closed
 * contours of three points or more count. */
typedef struct ct_dicom_structure {
    char name[264], frame_uid[72];
    int64_t number, contour_count, point_count;
    double normal[3]; /* of its first contour that has an area, at any length; else 0 */
} ct_dicom_structure;

/* The argument of CONTOURS is a byte for each structure, which is 1 if it is wanted. Its payload is
 * one of these for each contour, followed by three doubles for each point. */
typedef struct ct_dicom_contour {
    int64_t structure, point_count;
} ct_dicom_contour;

typedef struct ct_dicom_segment {
    char name[264];
    int64_t number;
} ct_dicom_segment;

typedef struct ct_dicom_segment_frame {
    double position[3];
    int64_t segment; /* an index; 0 in a label map */
} ct_dicom_segment_frame;

/* The payload of SEGMENTS: this, its segments and its frames. That of SEGMENT_PIXELS is all frames
 * end to end, at `bits` for each pixel, the first in the lowest bit. */
typedef struct ct_dicom_segmentation {
    char frame_uid[72];
    int64_t segment_count, frame_count, rows, columns, bits;
    int64_t is_label_map, background; /* a label map's pixels are segment numbers, or this */
    int64_t threshold;                /* in others, a pixel of this or more is inside */
    double orientation[6], pixel_spacing[2];
    double slice_step, thickness; /* 0 where the file does not say */
} ct_dicom_segmentation;

typedef struct ct_dicom_source_slice {
    char instance_uid[72];
    double position[3];
    int64_t frame_number; /* from 1; 0 in a file of one frame */
} ct_dicom_source_slice;

typedef struct ct_dicom_new_frame {
    int32_t segment, slice; /* indices */
} ct_dicom_new_frame;

/* The argument of NEW_SEGMENTATION: this, the series' slices, the segments with their label values
 * as numbers, and the frames. The request's path is a file of the series. The payload is the new
 * file up to its pixels, which have one bit each and fill `pixel_bytes`. */
typedef struct ct_dicom_new_segmentation {
    char version[32];
    int64_t slice_count, segment_count, frame_count, rows, columns, pixel_bytes;
    double orientation[6], pixel_spacing[2], thickness;
    double slice_step; /* 0 if the slices are uneven */
} ct_dicom_new_segmentation;

#endif
