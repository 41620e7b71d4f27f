/* For tests that check a filter against its definition, voxel by voxel. */
#ifndef CT_TESTS_SUPPORT_FILTERS_H
#define CT_TESTS_SUPPORT_FILTERS_H

#include "tests/support/support.h"

/* Voxels spread over the whole range of an integer type, or over -1000..1000. */
ctpipe_volume test_full_range_noise(ctpipe_type type, const int64_t size[3]);
/* A uint8 volume in which each voxel is 1 with the chance `density`. */
ctpipe_volume test_random_mask(const int64_t size[3], double density);
/* Gives the volume this spacing, and axial slices that lie across `axial_axis`. */
void test_arrange(ctpipe_volume *volume, const double spacing[3], int axial_axis);

void test_place_of(const ctpipe_grid *grid, int64_t index, int64_t place[3]);
/* The index of the voxel at an offset from `place`, where the edge voxel repeats. */
int64_t test_index_near(const ctpipe_grid *grid, const int64_t place[3], int dx, int dy, int dz);

/* The mask that `stage` makes of a uint8 volume of 0 and 1. */
ctpipe_volume test_change_mask(const char *stage, const ctpipe_volume *mask);
/* Fails with `what` and the first voxel whose bits differ. */
void test_assert_same_voxels(const ctpipe_volume *actual, const ctpipe_volume *expected,
                             const char *what);

#endif
