#include "tests/support/filters.h"

ctpipe_volume test_full_range_noise(ctpipe_type type, const int64_t size[3]) {
    ctpipe_volume volume = test_volume(type, size[0], size[1], size[2]);
    int64_t count = ct_voxel_count(&volume.grid);
    uint64_t seed = (uint64_t)count + type;
    for (int64_t i = 0; i < count; i++)
        ct_store_key(volume.voxels, type, i,
                     type == CTPIPE_FLOAT32 ? ct_float_key((float)test_uniform(&seed, -1000, 1000))
                                            : (int32_t)test_random(&seed));
    return volume;
}

ctpipe_volume test_random_mask(const int64_t size[3], double density) {
    ctpipe_volume mask = test_volume(CTPIPE_UINT8, size[0], size[1], size[2]);
    int64_t count = ct_voxel_count(&mask.grid);
    uint64_t seed = (uint64_t)((double)count * (1 + density));
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)mask.voxels)[i] = test_uniform(&seed, 0, 1) < density;
    return mask;
}

void test_arrange(ctpipe_volume *volume, const double spacing[3], int axial_axis) {
    ctpipe_grid *grid = &volume->grid;
    memset(grid->affine, 0, sizeof grid->affine);
    for (int axis = 0; axis < 3; axis++)
        grid->affine[(axis + 5 - axial_axis) % 3][axis] = grid->spacing[axis] = spacing[axis];
}

void test_place_of(const ctpipe_grid *grid, int64_t index, int64_t place[3]) {
    for (int axis = 0; axis < 3; index /= grid->size[axis++])
        place[axis] = index % grid->size[axis];
}

int64_t test_index_near(const ctpipe_grid *grid, const int64_t place[3], int dx, int dy, int dz) {
    const int64_t *size = grid->size;
    int64_t row =
        ct_clamp_index(place[2] + dz, size[2]) * size[1] + ct_clamp_index(place[1] + dy, size[1]);
    return row * size[0] + ct_clamp_index(place[0] + dx, size[0]);
}

ctpipe_volume test_change_mask(const char *stage, const ctpipe_volume *mask) {
    test_outcome outcome =
        test_apply(test_format("[{threshold: {min: 1}}, {%s}]", stage), mask, NULL);
    assert_false(outcome.came_back_early);
    return outcome.volumes[CTPIPE_MASK];
}

void test_assert_same_voxels(const ctpipe_volume *actual, const ctpipe_volume *expected,
                             const char *what) {
    assert_int_equal(actual->type, expected->type);
    assert_true(ct_grid_same_size(&actual->grid, &expected->grid));
    ctpipe_type type = actual->type;
    for (int64_t i = 0, count = ct_voxel_count(&actual->grid); i < count; i++)
        if (ct_load_key(actual->voxels, type, i) != ct_load_key(expected->voxels, type, i))
            fail_msg("%s on %s %s: voxel %lld is %.9g, not %.9g", what, ct_type_name(type),
                     ct_grid_describe(&actual->grid).text, (long long)i,
                     ct_load_double(actual->voxels, type, i),
                     ct_load_double(expected->voxels, type, i));
}
