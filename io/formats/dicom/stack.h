/* Between the files of the DICOM reader: headers.c reads each file's header, strays.c deals with
 * files that do not tell their series, group.c sorts the files into series, repeats.c deals with
 * positions that occur twice, stack.c orders a series' slices and gives its grid, read.c opens
 * the series as a scan, and slices.c reads its pixels. */
#ifndef CT_IO_FORMATS_DICOM_STACK_H
#define CT_IO_FORMATS_DICOM_STACK_H

#include "io/formats/dicom/dicom.h"
#include "io/formats/dicom/protocol.h"

#include <math.h>

/* In mm: places this close are the same. */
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
#define CT_DICOM_TEXT_POINTER(name, bytes) const char *name;
    CT_DICOM_TEXTS(CT_DICOM_TEXT_POINTER)
    int64_t number;
    int32_t instance_number, images_in_acquisition;
    ct_dicom_storage storage;
    const ct_dicom_frame *frames;
    const char *tags;      /* as in the helper's payload; NULL if they were not read */
    int32_t *acquisitions; /* of each frame, if its series has several; else NULL */
    const char *problem;   /* with the file's name; NULL if it was read */
} ct_dicom_header;

typedef struct ct_dicom_slice {
    size_t file;
    int64_t frame;
    double slope, intercept;
    const char *instance_uid;
    double position[3]; /* its ImagePositionPatient, in LPS */
} ct_dicom_slice;

/* A slice of the grid that lies `weight` of the way from one of the series' slices to the next. */
typedef struct ct_dicom_blend {
    size_t below;
    double weight;
} ct_dicom_blend;

typedef struct ct_dicom_stack {
    ctpipe_grid grid;
    const ct_dicom_storage *storage; /* for each of the series' files */
    const ct_dicom_slice *slices;    /* the series' own, in the grid's order */
    size_t slice_count;
    /* For each slice of the grid, if the series' own are unevenly spaced. Else NULL: the grid's
     * slices are the series'. */
    const ct_dicom_blend *blends;
    double orientation[6], pixel_spacing[2], thickness; /* the first slice's tags */
    const char *unevenness;                             /* with `blends`: which steps differ */
    double largest_gap;                                 /* with `blends`, in mm */
    ct_warnings doubts;                                 /* their messages name no series */
    size_t scouts_left_out;
} ct_dicom_stack;

/* The series' slice that is nearest to slice `z` of the grid; the later one on a tie. */
static inline size_t ct_dicom_nearest_slice(const ct_dicom_stack *stack, int64_t z) {
    return stack->blends ? stack->blends[z].below + (stack->blends[z].weight >= 0.5) : (size_t)z;
}

static inline int64_t ct_dicom_frame_bytes(const ct_dicom_layout *layout) {
    return (int64_t)layout->rows * layout->columns * (layout->bits_allocated / 8);
}

static inline bool ct_dicom_has_position(const ct_dicom_header *header) {
    return header->frames && !isnan(header->frames->position[0]);
}

static inline bool ct_dicom_frame_is_in(const ct_dicom_header *header, int64_t frame,
                                        int32_t acquisition) {
    return !header->acquisitions || header->acquisitions[frame] == acquisition;
}

/* How far `frame` lies along the normal of `reference`. */
double ct_dicom_height(const ct_dicom_frame *frame, const ct_dicom_frame *reference);
/* Any order of positions in which equal ones are 0 apart. */
int ct_dicom_by_place(const ct_dicom_frame *a, const ct_dicom_frame *b);

/* Fills in headers that have their `path`. A file that cannot be read gets a `problem`. */
ctpipe_status ct_dicom_read_headers(ct_exec *exec, ct_arena *arena, const ct_dicom_query *query,
                                    ct_dicom_header *headers, size_t count);
/* For the headers of one folder: if one does not tell its series, all get a `problem`, and
 * `is_spread` is set. */
ctpipe_status ct_dicom_spread_damage(ct_arena *arena, ct_dicom_header *folder, size_t count,
                                     bool *is_spread, ctpipe_error *error);
/* Lists the structure sets, segmentations and doses among the headers of a series. */
ctpipe_status ct_dicom_list_objects(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                    ct_dicom_series *series, ctpipe_error *error);
/* Gives each series its `referrers`. */
ctpipe_status ct_dicom_link_objects(ct_arena *arena, ct_dicom_series *series, size_t count,
                                    ctpipe_error *error);
/* For the readable images of one series. Leaves out each second copy of a file. */
ctpipe_status ct_dicom_drop_copies(ct_exec *exec, ct_dicom_header *headers, size_t *count);
/* Likewise. If positions repeat and the tags tell the passes apart, this sets each header's
 * `acquisitions`, and `passes` to their number. Else that is 0. */
ctpipe_status ct_dicom_find_acquisitions(ct_arena *arena, ct_dicom_header *headers, size_t count,
                                         int32_t *passes, ctpipe_error *error);
/* From the readable images of one series, or of one of its acquisitions. `stack` comes with its
 * `scouts_left_out`. CTPIPE_ERROR_INPUT says why they are no volume. */
ctpipe_status ct_dicom_stack_make(ct_arena *arena, const ct_dicom_header *headers, size_t count,
                                  int32_t acquisition, ct_dicom_stack *stack, ctpipe_error *error);

#endif
