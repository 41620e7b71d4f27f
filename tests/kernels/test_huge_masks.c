/* The mask kernels and the median past 2^32 voxels. It needs 10 GiB, and CTPIPE_TEST_SLOW set. */
#include "kernels/filter/median.h"
#include "kernels/mask/components.h"
#include "kernels/mask/morphology.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

enum { NX = 2048, NY = 1024, NZ = 2052, GAP_Z = 2, HOLE_Z = NZ - 2 };

static int64_t index_of(int64_t x, int64_t y, int64_t z) {
    return (z * NY + y) * NX + x;
}

static uint8_t voxel(ct_exec *exec, const uint8_t *mask, int64_t x, int64_t y, int64_t z) {
    uint8_t value = 0;
    assert_ok(ct_fetch(exec, &value, mask + index_of(x, y, z), 1), exec->error);
    return value;
}

/* An empty slice parts two slices from 2^32 voxels and nearly a slice, which would be the smaller
 * component if its size wrapped. That one has a hole near its far end. */
static void sizes_and_indices_do_not_wrap(void **state) {
    ct_exec *exec = test_exec_new(test_device(), 8, ct_simd_best());
    ctpipe_error *error = exec->error;
    ctpipe_grid grid = ct_grid_make((int64_t[]){NX, NY, NZ}, (double[]){1, 1, 1});
    size_t count = ct_voxel_count(&grid);
    uint8_t *mask = ct_scratch(exec, count), *other = ct_scratch(exec, count);
    assert_true(mask && other);
    assert_ok(ct_fill(exec, mask, 1, count), error);
    assert_ok(ct_fill(exec, mask + index_of(0, 0, GAP_Z), 0, (size_t)NX * NY), error);
    assert_ok(ct_fill(exec, mask + index_of(70, 9, HOLE_Z), 0, 1), error);

    ct_component_counts counts;
    ct_component_rule largest = {.connectivity = 6, .keep = 1};
    assert_ok(ct_keep_components(exec, &grid, &largest, mask, mask, &counts), error);
    assert_int_equal(counts.found, 2);
    assert_int_equal(voxel(exec, mask, 5, 5, 0), 0);
    assert_int_equal(voxel(exec, mask, 69, 9, HOLE_Z), 1);
    assert_int_equal(voxel(exec, mask, 70, 9, HOLE_Z), 0);

    assert_ok(ct_morphology(exec, &grid, CT_ERODE, 2, mask, other), error);
    assert_int_equal(voxel(exec, other, 71, 10, HOLE_Z + 1), 0);
    assert_int_equal(voxel(exec, other, 72, 9, HOLE_Z + 1), 1);
    assert_ok(ct_fill_holes(exec, &grid, CT_ALL_AXES & ~4U, other, other), error);
    assert_int_equal(voxel(exec, other, 71, 10, HOLE_Z + 1), 1);

    assert_ok(ct_fill(exec, other + index_of(0, 0, HOLE_Z), 7, (size_t)NX * NY), error);
    ct_view view = ct_view_of(&(ctpipe_volume){grid, CTPIPE_UINT8, mask});
    assert_ok(ct_median(exec, &view, (int[]){1, 1, 1}, other), error);
    assert_int_equal(voxel(exec, other, 70, 9, HOLE_Z), 1);
    test_exec_free(exec);
}

int main(void) {
    test_devices();
    if (!getenv("CTPIPE_TEST_SLOW")) {
        puts("skipped: set CTPIPE_TEST_SLOW");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_and_indices_do_not_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
