/* The frames of one series on their way to a grid. frames.c checks each against the others,
 * positions.c finds their lattice, and doubts.c says what is odd about a series that has one. */
#ifndef CT_IO_FORMATS_DICOM_GEOMETRY_FRAMES_H
#define CT_IO_FORMATS_DICOM_GEOMETRY_FRAMES_H

#include "io/formats/dicom/stack.h"

/* How far rounded tags may put a voxel from its place on the grid, in pixels and in steps. */
#define CT_DICOM_ROUNDING 0.1

typedef struct ct_placed_frame {
    const ct_dicom_header *header;
    const ct_dicom_frame *tags;
    double height; /* along the slices' normal */
} ct_placed_frame;

/* In LPS: where voxel 0 lies, and the step along each axis. */
typedef struct ct_lattice {
    double origin[3], steps[3][3];
} ct_lattice;

typedef struct ct_frame_name {
    char text[300];
} ct_frame_name;

static inline double ct_dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

ct_frame_name ct_frame_name_of(const ct_placed_frame *frame);
void ct_frame_normal(const ct_dicom_frame *tags, double normal[3]);
/* The lattice of a frame's own pixels, without a third step. */
ct_lattice ct_frame_plane(const ct_dicom_frame *tags);
/* Whether `grid`, whose slices are `step` mm apart, has the frame at slice `index`, give or take
 * rounding. `distance` is how far off its worst corner is, in mm. */
bool ct_frame_fits(const ct_placed_frame *frame, const ct_lattice *grid, double index, double step,
                   double *distance);

/* CTPIPE_ERROR_INPUT if a frame cannot be read, or is unlike the others. */
ctpipe_status ct_frames_check(const ct_placed_frame *frames, size_t count, ctpipe_error *error);
/* For frames in the order of their heights. Gives the lattice and its number of slices, and sets
 * the stack's `blends` and what goes with them if the steps are uneven. */
ctpipe_status ct_frames_place(ct_arena *arena, const ct_placed_frame *frames, size_t count,
                              ct_lattice *grid, int64_t *slice_count, ct_dicom_stack *stack,
                              ctpipe_error *error);
/* Likewise; adds to the stack's `doubts`. */
ctpipe_status ct_frames_doubt(const ct_placed_frame *frames, size_t count, ct_dicom_stack *stack,
                              ctpipe_error *error);

#endif
