/* What the library and its DICOM helper program say to each other, over a socket that is the
 * helper's standard input. Each request gets one reply. */
#ifndef CT_IO_FORMATS_DICOM_PROTOCOL_H
#define CT_IO_FORMATS_DICOM_PROTOCOL_H

#include <stdint.h>

/* Raise it with any change to this file. */
#define CT_DICOM_PROTOCOL 3
#define CT_DICOM_MAX_FRAMES (1 << 20)
/* The helper's exit status after a request of another protocol. */
#define CT_DICOM_EXIT_MISMATCH 3

enum {
    CT_DICOM_ASK_SERIES = 1, /* only as much of the header as tells the series */
    CT_DICOM_ASK_HEADER = 2, /* the reply is followed by a ct_dicom_frame for each frame */
    CT_DICOM_ASK_PIXELS = 3  /* the reply is followed by `pixel_bytes`, unless it has a problem */
};

/* Followed by the path, without a zero byte. */
typedef struct ct_dicom_request {
    uint32_t protocol, kind;
    int64_t path_bytes, pixel_bytes;
} ct_dicom_request;

enum {
    CT_DICOM_IS_DIRECTORY = 1 << 0, /* a DICOMDIR */
    CT_DICOM_IS_IMAGE = 1 << 1,     /* it has pixels, or is of a kind that should */
    CT_DICOM_IS_LOCALIZER = 1 << 2,
    CT_DICOM_IS_CAPTURE = 1 << 3, /* a secondary capture, such as a dose report's screen */
    CT_DICOM_IS_LOSSY = 1 << 4,
    CT_DICOM_IS_GREY = 1 << 5,
    CT_DICOM_IS_SIGNED = 1 << 6,
    CT_DICOM_HAS_LOOKUP_TABLE = 1 << 7,
    CT_DICOM_IS_BIG_ENDIAN = 1 << 8,
    CT_DICOM_NEEDS_DECODING = 1 << 9, /* else its pixels lie little-endian at `pixel_offset` */
    CT_DICOM_HAS_PADDING = 1 << 10    /* it is a CT with a PixelPaddingValue */
};

/* 0 where the file does not say. */
typedef struct ct_dicom_layout {
    uint16_t rows, columns, bits_allocated, bits_stored, high_bit;
} ct_dicom_layout;

/* The stored values from `first` to `last` are padding. */
typedef struct ct_dicom_padding {
    int32_t first, last;
} ct_dicom_padding;

typedef struct ct_dicom_reply {
    char problem[240]; /* "" if there is none; else the rest is as far as it could be read */
    char uid[72], modality[24], description[200];
    int64_t number, frame_count;
    int64_t pixel_offset, pixel_length;
    uint32_t flags;
    ct_dicom_layout layout;
    ct_dicom_padding padding;
} ct_dicom_reply;

enum { CT_DICOM_HAS_SLOPE = 1 << 0, CT_DICOM_HAS_INTERCEPT = 1 << 1 };

/* As the tags have them, in LPS. NaN for what is malformed, or missing and without a default. */
typedef struct ct_dicom_frame {
    double position[3], orientation[6];
    double pixel_spacing[2]; /* between rows, between columns */
    double thickness, slope, intercept;
    uint64_t rescale_tags; /* those that it has; the defaults are 1 and 0 */
} ct_dicom_frame;

#endif
