/* The morphology stage against stamping a ball on each voxel. Lengths here are whole tenths of a
 * mm, so the ball that is expected has no rounding in it. */
#include "tests/support/filters.h"

typedef struct ball {
    int spacing[3], radius;
} ball;

static void stamp(const ctpipe_volume *mask, int64_t index, const ball *shape, uint8_t value) {
    int64_t place[3];
    int reach[3];
    test_place_of(&mask->grid, index, place);
    for (int axis = 0; axis < 3; axis++)
        reach[axis] = (int)CT_MIN(shape->radius / shape->spacing[axis], mask->grid.size[axis]);
    for (int dz = -reach[2]; dz <= reach[2]; dz++)
        for (int dy = -reach[1]; dy <= reach[1]; dy++)
            for (int dx = -reach[0]; dx <= reach[0]; dx++) {
                int x = dx * shape->spacing[0], y = dy * shape->spacing[1],
                    z = dz * shape->spacing[2];
                if (x * x + y * y + z * z <= shape->radius * shape->radius)
                    ((uint8_t *)mask->voxels)[test_index_near(&mask->grid, place, dx, dy, dz)] =
                        value;
            }
}

/* Spreading 1 dilates, and spreading 0 erodes. */
static ctpipe_volume spread(const ctpipe_volume *mask, const ball *shape, uint8_t value) {
    size_t count = ct_voxel_count(&mask->grid);
    ctpipe_volume result = {mask->grid, mask->type,
                            memcpy(test_memory(count), mask->voxels, count)};
    for (size_t i = 0; i < count; i++)
        if (((uint8_t *)mask->voxels)[i] == value)
            stamp(&result, (int64_t)i, shape, value);
    return result;
}

static void check(const char *op, ctpipe_volume mask, const ball *shape, ctpipe_volume expected) {
    double spacing[3];
    for (int axis = 0; axis < 3; axis++)
        spacing[axis] = (float)(shape->spacing[axis] / 10.0);
    test_arrange(&mask, spacing, 2);
    const char *stage = test_format("morphology: {op: %s, radius: %g}", op, shape->radius / 10.0);
    ctpipe_volume actual = test_change_mask(stage, &mask);
    test_assert_same_voxels(&actual, &expected, stage);
}

static ctpipe_volume inverted(const ctpipe_volume *mask) {
    ctpipe_volume result = {mask->grid, mask->type, test_memory(ct_voxel_count(&mask->grid))};
    for (int64_t i = 0; i < ct_voxel_count(&mask->grid); i++)
        ((uint8_t *)result.voxels)[i] = !((uint8_t *)mask->voxels)[i];
    return result;
}

static void check_both_ways(const ctpipe_volume *mask, const ball *shape) {
    ctpipe_volume dilated = spread(mask, shape, 1);
    check("dilate", *mask, shape, dilated);
    check("erode", inverted(mask), shape, inverted(&dilated));
}

/* Several have centres at exactly the radius: 3-4-5, 2-3-6-7, and 3 x 0.8 = 2.4. */
static const ball balls[] = {{{10, 10, 10}, 0},  {{10, 10, 10}, 10}, {{10, 10, 10}, 50},
                             {{10, 10, 10}, 70}, {{8, 8, 8}, 24},    {{7, 7, 33}, 66},
                             {{30, 4, 10}, 50},  {{3, 25, 8}, 49},   {{50, 6, 50}, 30}};

static void scattered_voxels_grow_into_balls(void **state) {
    for (size_t i = 0; i < CT_COUNT(balls); i++)
        for (int sparseness = 20; sparseness <= 2000; sparseness *= 10) {
            ctpipe_volume mask = test_random_mask((int64_t[]){45, 31, 14}, 1.0 / sparseness);
            check_both_ways(&mask, &balls[i]);
        }
}

/* Small balls are grown on words of 64 voxels, and large ones by a distance transform. */
static void balls_cross_words_and_both_methods_agree_with_stamping(void **state) {
    static const ball sizes[] = {{{10, 40, 60}, 310}, {{10, 40, 60}, 320}, {{10, 40, 60}, 330},
                                 {{40, 10, 10}, 230}, {{40, 10, 10}, 250}, {{3, 3, 7}, 105}};
    for (size_t i = 0; i < CT_COUNT(sizes); i++) {
        ctpipe_volume mask = test_random_mask((int64_t[]){250, 70, 50}, 2e-5);
        check_both_ways(&mask, &sizes[i]);
    }
}

static void opening_and_closing_of_blobs(void **state) {
    static const ball blob = {{10, 10, 10}, 45}, shape = {{9, 11, 20}, 33};
    ctpipe_volume seeds = test_random_mask((int64_t[]){70, 40, 12}, 0.002);
    ctpipe_volume mask = spread(&seeds, &blob, 1);
    ctpipe_volume eroded = spread(&mask, &shape, 0), dilated = spread(&mask, &shape, 1);
    check("open", mask, &shape, spread(&eroded, &shape, 1));
    check("close", mask, &shape, spread(&dilated, &shape, 0));
}

static void thin_long_empty_and_full_volumes(void **state) {
    static const int64_t sizes[][3] = {{1, 1, 1}, {1, 40, 9}, {40, 1, 9}, {40, 9, 1}, {2100, 3, 2}};
    static const double densities[] = {0, 0.01, 1};
    for (size_t i = 0; i < CT_COUNT(sizes); i++)
        for (size_t k = 0; k < CT_COUNT(densities); k++) {
            ctpipe_volume mask = test_random_mask(sizes[i], densities[k]);
            check_both_ways(&mask, &(ball){{10, 10, 10}, 30});
        }
}

static void the_largest_radius_reaches_exactly_that_far(void **state) {
    static const int64_t sizes[][3] = {{600, 270, 2}, {2, 600, 270}, {270, 2, 600}};
    for (size_t i = 0; i < CT_COUNT(sizes); i++) {
        ctpipe_volume mask = test_random_mask(sizes[i], 0);
        ((uint8_t *)mask.voxels)[0] = ((uint8_t *)mask.voxels)[ct_voxel_count(&mask.grid) - 3] = 1;
        check_both_ways(&mask, &(ball){{1, 1, 1}, 254});
    }
}

static void a_radius_past_the_limit_is_refused_only_on_long_axes(void **state) {
    ctpipe_volume mask = test_random_mask((int64_t[]){4, 256, 4}, 0.01);
    test_outcome outcome =
        test_try("[{threshold: {min: 1}}, {morphology: {op: open, radius: 300}}]", &mask, NULL);
    assert_contains(outcome.error.message, "300 voxels along y, past the limit of 254");
    mask = test_random_mask((int64_t[]){4, 255, 4}, 0.01);
    check_both_ways(&mask, &(ball){{10, 10, 10}, 3000});
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_voxels_grow_into_balls),
        cmocka_unit_test(balls_cross_words_and_both_methods_agree_with_stamping),
        cmocka_unit_test(opening_and_closing_of_blobs),
        cmocka_unit_test(thin_long_empty_and_full_volumes),
        cmocka_unit_test(the_largest_radius_reaches_exactly_that_far),
        cmocka_unit_test(a_radius_past_the_limit_is_refused_only_on_long_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
