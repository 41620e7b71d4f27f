#include "tests/support/geometry.h"

#include "tests/support/filters.h"

double test_voxel(const ctpipe_volume *volume, int64_t index) {
    return ct_load_double(volume->voxels, volume->type, index);
}

void test_set_voxel(const ctpipe_volume *volume, int64_t index, double value) {
    ct_store_key(volume->voxels, volume->type, index, ct_value_key(value, volume->type));
}

void test_index_of(const ctpipe_grid *grid, int64_t number, double index[3]) {
    int64_t place[3];
    test_place_of(grid, number, place);
    for (int axis = 0; axis < 3; axis++)
        index[axis] = (double)place[axis];
}

ctpipe_volume test_filled(ctpipe_type type, ctpipe_grid grid, double value) {
    ctpipe_volume volume = {grid, type, test_memory(ct_volume_bytes(&grid, type))};
    for (int64_t i = 0, count = ct_voxel_count(&grid); i < count; i++)
        test_set_voxel(&volume, i, value);
    return volume;
}

ctpipe_grid test_random_grid(uint64_t *seed, int64_t nx, int64_t ny, int64_t nz) {
    ctpipe_grid grid = {.size = {nx, ny, nz}, .space_code = 1};
    for (int axis = 0; axis < 3; axis++) {
        double scale = test_uniform(seed, 0.8, 1.6) * (test_random(seed) % 2 ? 1 : -1);
        for (int row = 0; row < 3; row++) {
            grid.affine[row][axis] = scale * (row == axis ? 1 : test_uniform(seed, -0.25, 0.25));
            grid.affine[row][3] -= grid.affine[row][axis] * (double)grid.size[axis] / 2;
        }
        grid.spacing[axis] = ct_grid_column_length(&grid, axis);
    }
    return grid;
}

double test_world_ramp(const ctpipe_grid *grid, int64_t number) {
    double index[3], world[3];
    test_index_of(grid, number, index);
    ct_grid_world(grid, index, world);
    return 3 * world[0] - 5 * world[1] + 7 * world[2] + 11;
}

void test_assert_all(const ctpipe_volume *volume, double value, const char *stages) {
    for (int64_t i = 0, count = ct_voxel_count(&volume->grid); i < count; i++)
        if (test_voxel(volume, i) != value)
            fail_msg("%s: voxel %ld is %.9g, not %.9g", stages, (long)i, test_voxel(volume, i),
                     value);
}

void test_assert_same_volume(const ctpipe_volume *a, const ctpipe_volume *b) {
    assert_true(ct_grid_matches(&a->grid, &b->grid));
    test_assert_same_voxels(a, b, "the result");
}

const char *test_orientation_code(int number) {
    static const char *const orders[] = {"012", "021", "102", "120", "201", "210"};
    char code[4] = {0};
    for (int axis = 0; axis < 3; axis++)
        code[axis] = "RLAPSI"[2 * (orders[number / 8][axis] - '0') + (number >> axis & 1)];
    return test_format("%s", code);
}

void test_assert_untilts_alike(const ctpipe_volume *image, const ctpipe_volume *labels) {
    test_outcome expected = test_apply("[reorient, untilt]", image, labels);
    const ctpipe_volume *straight = &expected.volumes[CTPIPE_IMAGE];
    for (int order = 0; order < 48; order++) {
        const char *code = test_orientation_code(order);
        test_outcome got = test_apply(test_format("[{reorient: {to: %s}}, untilt, reorient]", code),
                                      image, labels);
        const ctpipe_volume *result = &got.volumes[CTPIPE_IMAGE];
        if (!ct_grid_matches(&result->grid, &straight->grid))
            fail_msg("%s gives %s, which is not where %s is", code,
                     ct_grid_describe(&result->grid).text, ct_grid_describe(&straight->grid).text);
        /* Two interpolations may come in either order, which moves the last bits of HU. */
        for (int64_t i = 0, count = ct_voxel_count(&result->grid); i < count; i++)
            if (fabs(test_voxel(result, i) - test_voxel(straight, i)) > 1e-3)
                fail_msg("%s: voxel %ld differs", code, (long)i);
        if (labels)
            test_assert_same_volume(&got.volumes[CTPIPE_LABELS], &expected.volumes[CTPIPE_LABELS]);
    }
}
