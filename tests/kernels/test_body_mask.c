/* The body_mask stage on a drawn patient, whose every part is known. */
#include "tests/support/filters.h"

#include "kernels/resample/permute.h"

typedef enum part { AIR, FLESH, ARM, LUNG, GAS, TABLE, FOAM, TABLE_BAR, BLANKET, PART_COUNT } part;

static const char *const names[] = {"air",   "flesh", "arm", "lung",   "gas",
                                    "table", "foam",  "bar", "blanket"};
static const double hounsfield[] = {-1000, -60, 40, -820, -990, 400, -930, 150, -650};

/* In mm. The buttocks rest on the table's top at y = 0, with air trapped between them. */
typedef struct view {
    double left, right, back, front, pixel, noise;
} view;

static const view whole = {-180, 180, -50, 190, 2, 20};

static bool in_ellipse(double x, double y, double half_width, double half_height) {
    return hypot(x / half_width, y / half_height) <= 1;
}

static part part_at(double x, double y, double z) {
    double side = fabs(x);
    /* In the top slices one lung's front wall thins to 6 mm. */
    if (in_ellipse(side - 50, y - 90, 36, 45) || (z >= 40 && in_ellipse(x - 40, y - 120, 20, 33)))
        return LUNG;
    if (in_ellipse(x, y - 135, 9, 9) && z < 25)
        return GAS;
    if (in_ellipse(x, y - 90, 112, 75) || in_ellipse(side - 50, y - 45, 40, 46))
        return FLESH;
    if (in_ellipse(side - 150, y - 70, 20, 24))
        return ARM;
    if (y > 110 && in_ellipse(x, y - 90, 125, 88))
        return BLANKET;
    if (y >= 0 || y < -44 || side > 170)
        return AIR;
    if (side < 60 && y < -14 && y > -32)
        return TABLE_BAR;
    return y >= -4 || y < -40 || side > 166 ? TABLE : FOAM;
}

typedef struct scene {
    ctpipe_volume image, parts;
} scene;

static scene draw(view field) {
    int64_t nx = lround((field.right - field.left) / field.pixel);
    int64_t ny = lround((field.front - field.back) / field.pixel), place[3];
    scene drawn = {test_volume(CTPIPE_INT16, nx, ny, 12), test_volume(CTPIPE_UINT8, nx, ny, 12)};
    test_arrange(&drawn.image, (double[]){field.pixel, field.pixel, 5}, 2);
    uint64_t seed = 7;
    for (int64_t i = 0; i < nx * ny * 12; i++) {
        test_place_of(&drawn.image.grid, i, place);
        part here = part_at(field.left + (place[0] + 0.5) * field.pixel,
                            field.back + (place[1] + 0.5) * field.pixel, 5.0 * place[2]);
        ((uint8_t *)drawn.parts.voxels)[i] = here;
        ((int16_t *)drawn.image.voxels)[i] =
            (int16_t)(hounsfield[here] + test_uniform(&seed, -field.noise, field.noise));
    }
    return drawn;
}

static ctpipe_volume body_mask_of(const ctpipe_volume *image) {
    test_outcome outcome = test_apply("[body_mask]", image, NULL);
    assert_false(outcome.came_back_early);
    assert_string_equal(outcome.warnings, "");
    return outcome.volumes[CTPIPE_MASK];
}

/* Only the table's top, where a buttock lies on it, cannot be told from the patient. */
static void check(view field, double stray_share) {
    scene drawn = draw(field);
    ctpipe_volume mask = body_mask_of(&drawn.image);
    double all[PART_COUNT] = {0}, wrong[PART_COUNT] = {0};
    for (int64_t i = 0; i < ct_voxel_count(&mask.grid); i++) {
        part here = ((uint8_t *)drawn.parts.voxels)[i];
        double side = fabs(field.left + (i % mask.grid.size[0] + 0.5) * field.pixel);
        if (here == TABLE && fabs(side - 50) < 22)
            continue;
        all[here]++;
        wrong[here] += ((uint8_t *)mask.voxels)[i] != (here >= FLESH && here <= GAS);
    }
    for (part each = AIR; each < PART_COUNT; each++)
        if (wrong[each] > stray_share * all[each])
            fail_msg("%.0f of the %.0f voxels of %s are wrong", wrong[each], all[each],
                     names[each]);
}

static void arms_and_lungs_stay_and_table_and_blanket_go(void **state) {
    check(whole, 0);
    check((view){-180, 180, -50, 190, 1, 20}, 0);
}

/* One voxel of flesh in ten falls below the threshold for tissue. */
static void heavy_noise_only_frays_the_skin(void **state) {
    check((view){-180, 180, -50, 190, 1, 300}, 0.005);
}

static void lungs_stay_where_the_field_of_view_cuts_them(void **state) {
    check((view){-60, 180, -50, 190, 2, 20}, 0);
    check((view){-55, 55, 30, 120, 2, 20}, 0);
}

static ctpipe_volume permuted(const ctpipe_volume *volume, const ct_axes *axes) {
    ctpipe_volume result = {ct_grid_permuted(&volume->grid, axes), volume->type,
                            test_memory(ct_volume_bytes(&volume->grid, volume->type))};
    ct_exec *exec = test_exec_new("cpu", 1, ct_simd_best());
    assert_ok(ct_permute(exec, volume, axes, &result), exec->error);
    test_exec_free(exec);
    return result;
}

static void all_storage_orders_give_one_mask(void **state) {
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    scene drawn = draw((view){-60, 180, -50, 190, 3, 300});
    ctpipe_volume mask = body_mask_of(&drawn.image);
    for (int i = 0; i < 48; i++) {
        const int *from = orders[i / 8];
        ct_axes axes = {{from[0], from[1], from[2]}, {i & 1, i >> 1 & 1, i >> 2 & 1}};
        ctpipe_volume image = permuted(&drawn.image, &axes);
        ctpipe_volume actual = body_mask_of(&image), expected = permuted(&mask, &axes);
        test_assert_same_voxels(&actual, &expected, "body_mask");
    }
}

/* A head with a skull, a hand with a bone behind it, and 8 mm away a rest that is 28 mm thick. */
static ctpipe_volume draw_head(double rest, bool is_cradle, ctpipe_volume *patient) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 128, 150, 8);
    test_arrange(&image, (double[]){2, 2, 5}, 2);
    *patient = (ctpipe_volume){image.grid, CTPIPE_UINT8, test_memory(ct_voxel_count(&image.grid))};
    uint64_t seed = 3;
    for (int64_t i = 0, place[3]; i < ct_voxel_count(&image.grid); i++) {
        test_place_of(&image.grid, i, place);
        double x = 2.0 * (place[0] - 64), y = 2.0 * (place[1] - 100), value = -1000;
        double head = hypot(x, y), hand = hypot(x - 30, y + 160);
        if (is_cradle ? head > 88 && head < 116 && y < 0 : fabs(x) < 70 && fabs(y + 102) < 14)
            value = rest;
        if (head < 80)
            value = head > 68 && head < 75 ? 900 : 30;
        if (hand < 22)
            value = hand < 7 ? 700 : 40;
        ((int16_t *)image.voxels)[i] = (int16_t)(value + test_uniform(&seed, -25, 25));
        ((uint8_t *)patient->voxels)[i] = head < 80 || hand < 22;
    }
    return image;
}

static void a_head_rest_that_does_not_touch_goes_whatever_it_is_made_of(void **state) {
    static const double materials[] = {-220, -80, 20, 120, 400};
    static const ct_axes orders[] = {{{0, 1, 2}, {0, 0, 0}},
                                     {{0, 1, 2}, {0, 1, 0}},
                                     {{1, 2, 0}, {1, 0, 0}},
                                     {{2, 0, 1}, {0, 0, 0}}};
    for (size_t i = 0; i < 2 * CT_COUNT(materials); i++) {
        ctpipe_volume patient, drawn = draw_head(materials[i / 2], i % 2, &patient);
        for (size_t k = 0; k < CT_COUNT(orders); k++) {
            ctpipe_volume image = permuted(&drawn, &orders[k]);
            ctpipe_volume actual = body_mask_of(&image), expected = permuted(&patient, &orders[k]);
            test_assert_same_voxels(&actual, &expected, test_format("%g HU", materials[i / 2]));
        }
    }
}

static void values_that_are_not_hounsfield_units_are_refused(void **state) {
    static const char *const changes[] = {"window: {preset: lung}", "normalize: {method: zscore}",
                                          "rescale: {offset: 1024}", "clip: {max: -600}"};
    scene drawn = draw(whole);
    for (size_t i = 0; i < CT_COUNT(changes); i++) {
        test_outcome outcome =
            test_try(test_format("[{%s}, body_mask]", changes[i]), &drawn.image, NULL);
        assert_int_equal(outcome.error.status, CTPIPE_ERROR_STAGE);
        assert_contains(outcome.error.message, "needs Hounsfield units");
    }
}

static void an_empty_table_draws_a_warning(void **state) {
    scene drawn = draw((view){115, 180, -50, 30, 2, 20});
    assert_contains(test_apply("[body_mask]", &drawn.image, NULL).warnings, "empty_mask");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arms_and_lungs_stay_and_table_and_blanket_go),
        cmocka_unit_test(heavy_noise_only_frays_the_skin),
        cmocka_unit_test(lungs_stay_where_the_field_of_view_cuts_them),
        cmocka_unit_test(all_storage_orders_give_one_mask),
        cmocka_unit_test(a_head_rest_that_does_not_touch_goes_whatever_it_is_made_of),
        cmocka_unit_test(values_that_are_not_hounsfield_units_are_refused),
        cmocka_unit_test(an_empty_table_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
