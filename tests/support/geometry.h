/* Volumes for the geometry tests. Voxels are numbered in memory order. */
#ifndef CT_TESTS_SUPPORT_GEOMETRY_H
#define CT_TESTS_SUPPORT_GEOMETRY_H

#include "tests/support/support.h"

double test_voxel(const ctpipe_volume *volume, int64_t index);
void test_set_voxel(const ctpipe_volume *volume, int64_t index, double value);
void test_index_of(const ctpipe_grid *grid, int64_t number, double index[3]);
ctpipe_volume test_filled(ctpipe_type type, ctpipe_grid grid, double value);
/* Oblique and sheared, with its middle near the world's origin. */
ctpipe_grid test_random_grid(uint64_t *seed, int64_t nx, int64_t ny, int64_t nz);
/* A linear function of a voxel's world position. */
double test_world_ramp(const ctpipe_grid *grid, int64_t number);
/* One of the 48, from 0. */
const char *test_orientation_code(int number);

void test_assert_all(const ctpipe_volume *volume, double value, const char *stages);
void test_assert_same_volume(const ctpipe_volume *a, const ctpipe_volume *b);
/* `untilt` gives one result after any `reorient`. `labels` may be NULL. */
void test_assert_untilts_alike(const ctpipe_volume *image, const ctpipe_volume *labels);

#endif
