/* What the library and a DICOM helper program say to each other, over a socket that is the
 * helper's standard input. Each request gets one reply. ctpipe-dicom, in helper/, answers them all.
 * ctpipe-jpeg, in codecs/, answers only PIXELS, with a ct_dicom_coding as the argument. */
#ifndef CT_IO_FORMATS_DICOM_PROTOCOL_H
#define CT_IO_FORMATS_DICOM_PROTOCOL_H

#include "core/base/causes.h"

#include <stdint.h>

/* Raise it with any change to this file. */
#define CT_DICOM_PROTOCOL 10
#define CT_DICOM_MAX_FRAMES (1 << 20)
/* The helper's exit status after a request of another protocol. */
#define CT_DICOM_EXIT_MISMATCH 3

/* The helper's descriptor of a file in memory, which the library has open too. Pixels that went
 * through the socket would be copied twice, in many small pieces. */
#define CT_DICOM_PIXEL_FILE 3

#define CT_DICOM_TAG_END '\x1f'
#define CT_DICOM_MAX_PAYLOAD_BYTES ((int64_t)1 << 36)

/* Each X(NAME, function) is the request CT_DICOM_ASK_NAME, which that function of helper/ answers.
 * SERIES reads only as much of the header as tells the series. The argument of HEADER is keywords,
 * each ending in a zero byte. Its payload is a ct_dicom_frame for each frame, and then for each
 * keyword a ct_tag_kind in one byte, the text, and CT_DICOM_TAG_END. PIXELS has no payload, but
 * leaves `pixel_bytes` at the start of CT_DICOM_PIXEL_FILE. The requests about labels are described
 * in labels/payloads.h. */
#define CT_DICOM_REQUESTS(X)                                                                       \
    X(SERIES, answer_series)                                                                       \
    X(HEADER, answer_header)                                                                       \
    X(PIXELS, answer_pixels)                                                                       \
    X(STRUCTURES, answer_structures)                                                               \
    X(CONTOURS, answer_contours)                                                                   \
    X(SEGMENTS, answer_segments)                                                                   \
    X(SEGMENT_PIXELS, answer_segment_pixels)                                                       \
    X(NEW_SEGMENTATION, answer_new_segmentation)

#define CT_DICOM_ENUMERATE(NAME, function) CT_DICOM_ASK_##NAME,
enum { CT_DICOM_REQUESTS(CT_DICOM_ENUMERATE) CT_DICOM_REQUEST_COUNT };

/* Followed by the path, without a zero byte, and by an argument whose form the request decides. */
typedef struct ct_dicom_request {
    uint32_t protocol, kind;
    int64_t path_bytes, pixel_bytes, argument_bytes;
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
    CT_DICOM_HAS_PADDING = 1 << 10,   /* it is a CT with a PixelPaddingValue */
    CT_DICOM_IS_STRUCTURE_SET = 1 << 11,
    CT_DICOM_IS_SEGMENTATION = 1 << 12,
    CT_DICOM_IS_DOSE = 1 << 13,
    CT_DICOM_IS_DEFLATED = 1 << 14, /* so `pixel_offset` is no place in the file */
    CT_DICOM_IS_JPEG_2000 = 1 << 15,
    CT_DICOM_IS_LOSSLESS_JPEG = 1 << 16,
    CT_DICOM_IS_JPEG_LS = 1 << 17 /* the lossless kind */
};

/* 0 where the file does not say. */
typedef struct ct_dicom_layout {
    uint16_t rows, columns, bits_allocated, bits_stored, high_bit;
} ct_dicom_layout;

/* What a file's header has told of its compressed pixels. */
typedef struct ct_dicom_coding {
    int64_t pixel_offset;
    uint32_t flags;
    ct_dicom_layout layout;
    uint16_t unused; /* so that no byte of it is left unset */
} ct_dicom_coding;

/* The stored values from `first` to `last` are padding. */
typedef struct ct_dicom_padding {
    int32_t first, last;
} ct_dicom_padding;

/* In UTF-8. `uid` is the series'. `referenced_uid` is that of the series on which a structure set
 * or a segmentation was drawn. `patient` is the ID or, without one, the name.
 * `foreign_syntax` names the compression of its pixels, if GDCM lacks that. */
#define CT_DICOM_TEXTS(X)                                                                          \
    X(uid, 72)                                                                                     \
    X(modality, 24)                                                                                \
    X(description, 264)                                                                            \
    X(study_uid, 72)                                                                               \
    X(frame_uid, 72)                                                                               \
    X(sop_class, 72)                                                                               \
    X(instance_uid, 72)                                                                            \
    X(referenced_uid, 72)                                                                          \
    X(image_type, 136)                                                                             \
    X(foreign_syntax, 96)                                                                          \
    X(patient, 264)

#define CT_DICOM_TEXT_FIELD(name, bytes) char name[bytes];
typedef struct ct_dicom_texts {
    CT_DICOM_TEXTS(CT_DICOM_TEXT_FIELD)
} ct_dicom_texts;

/* Followed by its payload. Only SERIES and HEADER fill in what comes after `payload_bytes`. */
typedef struct ct_dicom_reply {
    char problem[240];     /* "" if there is none; else the rest is as far as it could be read */
    int64_t cause;         /* of the problem: a ct_cause */
    int64_t payload_bytes; /* 0 with a problem */
    ct_dicom_texts texts;
    int64_t number, frame_count;
    int32_t unknown_keyword; /* which one, from 1; else 0 */
    int32_t instance_number, images_in_acquisition;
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
    double moment; /* of its acquisition, as YYYYMMDDHHMMSS.F; this and the rest are 0 if absent */
    int32_t acquisition, phase; /* AcquisitionNumber, and the temporal position */
} ct_dicom_frame;

#endif
