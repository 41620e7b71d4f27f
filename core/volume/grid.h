/* Grids: where voxels lie in the world. */
#ifndef CT_CORE_VOLUME_GRID_H
#define CT_CORE_VOLUME_GRID_H

#include "core/base/error.h"

/* A permutation with flips: new axis a is old axis `from[a]`, backwards if `flip[a]`. */
typedef struct ct_axes {
    int from[3];
    bool flip[3];
} ct_axes;

/* RAS-aligned, with voxel 0 at the origin, in scanner space. */
ctpipe_grid ct_grid_make(const int64_t size[3], const double spacing[3]);
/* Fails with `status` for sizes past the limits and for a singular or non-finite affine. */
ctpipe_status ct_grid_check(const ctpipe_grid *grid, ctpipe_status status, ctpipe_error *error);
bool ct_grid_same_size(const ctpipe_grid *a, const ctpipe_grid *b);
double ct_grid_column_dot(const ctpipe_grid *grid, int a, int b);
double ct_grid_column_length(const ctpipe_grid *grid, int axis);
/* In cubic mm: the product of the spacings, and less on a sheared grid. */
double ct_grid_voxel_volume(const ctpipe_grid *grid);
/* Of the affine's 3x3 part; returns its determinant. */
double ct_grid_cofactors(const ctpipe_grid *grid, double cofactors[3][3]);
void ct_grid_world(const ctpipe_grid *grid, const double index[3], double world[3]);
/* The matrix from indices of `from` to indices of `to`, which ct_grid_check has passed. */
void ct_grid_transform(const ctpipe_grid *from, const ctpipe_grid *to, double matrix[3][4]);
/* One size, and corners within 0.01 voxel. */
bool ct_grid_matches(const ctpipe_grid *a, const ctpipe_grid *b);
/* The same, and along an axis of one voxel, where the corners tell nothing, a spacing within 1%.
 * Not for pairing labels with an image: a 2D file's thickness is often a placeholder. */
bool ct_grid_matches_in_thickness(const ctpipe_grid *a, const ctpipe_grid *b);
/* The furthest apart that two grids of one size put a voxel. */
double ct_grid_distance(const ctpipe_grid *a, const ctpipe_grid *b);
/* The largest |cosine| between two axes: 0 unless the grid is sheared. */
double ct_grid_shear(const ctpipe_grid *grid);
/* The same as an angle, and 0 where it is only the rounding of a header. */
double ct_grid_shear_degrees(const ctpipe_grid *grid);

/* The direction each axis points to, as nibabel's aff2axcodes gives it: "LAS". */
void ct_grid_orientation(const ctpipe_grid *grid, char code[4]);
/* The axes that give the orientation `code`, in either case; false if it is not one of the 48. */
bool ct_grid_axes_to(const ctpipe_grid *grid, const char *code, ct_axes *axes);
/* The axes that turn `grid` into a match of `target`; false if no storage order does. */
bool ct_grid_axes_onto(const ctpipe_grid *grid, const ctpipe_grid *target, ct_axes *axes);
bool ct_axes_are_identity(const ct_axes *axes);
ctpipe_grid ct_grid_permuted(const ctpipe_grid *grid, const ct_axes *axes);

/* For a parameter table, in the order of ct_plane. */
#define CT_PLANE_CHOICES "axial|coronal|sagittal"
typedef enum ct_plane { CT_AXIAL, CT_CORONAL, CT_SAGITTAL } ct_plane;
/* The storage axis that the plane's slices lie across. */
int ct_grid_plane_axis(const ctpipe_grid *grid, ct_plane plane);

/* "512x512x135 at 0.977x0.977x3.27 mm, LAS" */
typedef struct ct_grid_text {
    char text[192];
} ct_grid_text;
ct_grid_text ct_grid_describe(const ctpipe_grid *grid);

#endif
