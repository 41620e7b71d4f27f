/* Between the files of the DICOM reader: headers.c reads each file's header, strays.c deals with
 * files that do not tell their series, group.c sorts the files into series, stack.c orders a
 * series' slices and gives its grid, and read.c reads them. */
#ifndef CT_IO_FORMATS_DICOM_STACK_H
#define CT_IO_FORMATS_DICOM_STACK_H

#include "io/formats/dicom/dicom.h"
#include "io/formats/dicom/protocol.h"

#include <math.h>

/* Every voxel lies this close, in mm, to where its slice's tags put it. */
#define CT_DICOM_TOLERANCE 0.01

/* What reading a file's pixels takes. */
typedef struct ct_dicom_storage {
    int64_t file_bytes, mtime_ns; /* when its header was read */
    int64_t pixel_offset, frame_count;
    uint32_t flags;
    ct_dicom_layout layout;
    ct_dicom_padding padding;
} ct_dicom_storage;

typedef struct ct_dicom_header {
    const char *path, *scope;
    size_t index; /* among the files that were given */
    const char *uid, *modality, *description;
    int64_t number;
    ct_dicom_storage storage;
    const ct_dicom_frame *frames;
    const char *problem; /* with the file's name; NULL if it was read */
} ct_dicom_header;

typedef struct ct_dicom_slice {
    size_t file;
    int64_t frame;
    double slope, intercept;
} ct_dicom_slice;

typedef struct ct_dicom_stack {
    ctpipe_grid grid;
    const ct_dicom_storage *storage; /* for each of the series' files */
    const ct_dicom_slice *slices;    /* in the grid's order */
    size_t scouts_left_out;
} ct_dicom_stack;

static inline int64_t ct_dicom_frame_bytes(const ct_dicom_layout *layout) {
    return (int64_t)layout->rows * layout->columns * (layout->bits_allocated / 8);
}

static inline bool ct_dicom_has_position(const ct_dicom_header *header) {
    return header->frames && !isnan(header->frames->position[0]);
}

/* Fills in headers that have their `path`. A file that cannot be read gets a `problem`. */
ctpipe_status ct_dicom_read_headers(ct_exec *exec, ct_arena *arena, ct_dicom_header *headers,
                                    size_t count);
/* For the headers of one folder: if one does not tell its series, all get a `problem`, and
 * `is_spread` is set. */
ctpipe_status ct_dicom_spread_damage(ct_arena *arena, ct_dicom_header *folder, size_t count,
                                     bool *is_spread, ctpipe_error *error);
/* From the readable images of one series. CTPIPE_ERROR_INPUT says why they are no volume. */
ctpipe_status ct_dicom_stack_make(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                  ct_dicom_stack *stack, ctpipe_error *error);

#endif
