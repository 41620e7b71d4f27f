/* The lung_mask stage on a drawn trunk, whose every part is known. Lengths are in mm. */
#include "tests/support/filters.h"

typedef enum part { AIR, FLESH, BONE, LUNG, NODULE, BRONCHI, GAS, STOOL, PADDING } part;

typedef struct scan {
    double bottom, top, lung, field_radius, padding;
    bool is_boneless;
} scan;

static const scan whole = {0, 420, -850, 1000, 0, false};

/* The lungs run from z = 180 to 390, and the liver's dome rises into one. A bubble in the stomach
 * touches the other from below, the trachea joins both, and the colon holds gas and stool. */
static part part_at(double x, double y, double z) {
    double lung = hypot(hypot((fabs(x) - 70) / 52, y / 72), fmax(z - 330, 0) / 60);
    if (hypot(x / 150, y / 110) > 1)
        return AIR;
    if (hypot(hypot(x - 70, y - 20), z - 300) < 8)
        return NODULE;
    if (z >= 180 && lung <= 1 && hypot(hypot(x - 70, y), z - 170) >= 38)
        return LUNG;
    if (hypot(y, z - 304) < 9 && fabs(x) < 20)
        return BRONCHI;
    if (hypot(hypot(x + 70, y), z - 147) < 33 || (hypot(x, y) < 9 && z > 310) ||
        (hypot(y - 50, z - 70) < 28 && fabs(x) < 90))
        return GAS;
    if (hypot(x - 60, y + 20) < 15 && z < 40)
        return STOOL;
    bool is_rib = z > 150 && lung > 1.06 && lung < 1.2 && fabs(x) > 60 && fmod(z + 6, 24) < 12;
    return is_rib || hypot(x, y + 70) < 18 ? BONE : FLESH;
}

typedef struct tally {
    double all[PADDING + 1], masked[PADDING + 1];
    const char *warnings;
} tally;

static tally find_lungs(scan field) {
    const double hounsfield[] = {
        -990, 30, field.is_boneless ? 30 : 600, field.lung, 30, -990, -990, -700, field.padding};
    ctpipe_volume image =
        test_volume(CTPIPE_INT16, 108, 80, lround((field.top - field.bottom) / 3));
    test_arrange(&image, (double[]){3, 3, 3}, 2);
    int64_t count = ct_voxel_count(&image.grid);
    uint8_t *parts = test_memory(count);
    uint64_t seed = 5;
    for (int64_t i = 0, place[3]; i < count; i++) {
        test_place_of(&image.grid, i, place);
        double x = 3.0 * (place[0] - 54), y = 3.0 * (place[1] - 40);
        bool is_seen = hypot(x, y) < field.field_radius;
        parts[i] = is_seen ? part_at(x, y, field.bottom + 3.0 * place[2]) : PADDING;
        ((int16_t *)image.voxels)[i] =
            (int16_t)(hounsfield[parts[i]] + is_seen * test_uniform(&seed, -30, 30));
    }
    test_outcome outcome = test_apply("[lung_mask]", &image, NULL);
    assert_false(outcome.came_back_early);
    tally result = {.warnings = outcome.warnings};
    for (int64_t i = 0; i < count; i++) {
        result.all[parts[i]]++;
        result.masked[parts[i]] += ((uint8_t *)outcome.volumes[CTPIPE_MASK].voxels)[i];
    }
    return result;
}

static void check(scan field) {
    tally found = find_lungs(field);
    assert_string_equal(found.warnings, "");
    assert_true(found.masked[LUNG] > 0.995 * found.all[LUNG]);
    assert_true(found.masked[NODULE] == found.all[NODULE]);
    assert_true(found.masked[GAS] <= 0.01 * found.all[GAS]);
    assert_true(found.masked[AIR] + found.masked[STOOL] + found.masked[PADDING] == 0);
    assert_true(found.masked[FLESH] + found.masked[BONE] < 0.01 * found.all[LUNG]);
}

static void lungs_and_their_nodules_stay_and_gas_goes(void **state) {
    check(whole);
}

static void lungs_that_are_nearly_as_light_as_gas_stay(void **state) {
    check((scan){0, 420, -945, 1000, 0, false});
}

static void bases_and_apices_stay_where_the_scan_cuts_them(void **state) {
    check((scan){0, 195, -850, 1000, 0, false});
    check((scan){378, 420, -850, 1000, 0, false});
    check((scan){378, 420, -850, 1000, 0, true});
}

static void lungs_stay_where_the_field_of_view_cuts_them(void **state) {
    check((scan){210, 330, -850, 95, -3024, false});
    check((scan){210, 330, -850, 95, -1024, false});
}

static void a_scan_without_lungs_draws_a_warning(void **state) {
    tally found = find_lungs((scan){0, 150, -850, 1000, 0, false});
    assert_contains(found.warnings, "empty_mask");
    for (part each = AIR; each <= PADDING; each++)
        assert_true(found.masked[each] == 0);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lungs_and_their_nodules_stay_and_gas_goes),
        cmocka_unit_test(lungs_that_are_nearly_as_light_as_gas_stay),
        cmocka_unit_test(bases_and_apices_stay_where_the_scan_cuts_them),
        cmocka_unit_test(lungs_stay_where_the_field_of_view_cuts_them),
        cmocka_unit_test(a_scan_without_lungs_draws_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
