/* The threshold, apply_mask and relabel stages. */
#include "tests/support/filters.h"

/* More than one task, ending in part of a tile and of a block. */
static const int64_t large[3] = {131, 67, 31};

static ctpipe_volume row_of(ctpipe_type type, const double *values, int count) {
    ctpipe_volume row = test_volume(type, count, 1, 1);
    for (int i = 0; i < count; i++)
        ct_store_key(row.voxels, type, i, ct_value_key(values[i], type));
    return row;
}

#define ROW(type, ...) row_of(type, (double[]){__VA_ARGS__}, CT_COUNT(((double[]){__VA_ARGS__})))

static void check(const char *stages, ctpipe_volume image, const ctpipe_volume *labels,
                  ctpipe_role role, ctpipe_volume expected) {
    test_outcome outcome = test_apply(test_format("[%s]", stages), &image, labels);
    assert_false(outcome.came_back_early);
    test_assert_same_voxels(&outcome.volumes[role], &expected, stages);
}

static void check_threshold(const char *bounds, ctpipe_volume image, ctpipe_volume expected) {
    check(test_format("{threshold: {%s}}", bounds), image, NULL, CTPIPE_MASK, expected);
}

static void bounds_are_inclusive_and_do_not_wrap(void **state) {
    ctpipe_volume image = ROW(CTPIPE_INT16, -32768, -1, 0, 1, 32767);
    check_threshold("min: -1, max: 1", image, ROW(CTPIPE_UINT8, 0, 1, 1, 1, 0));
    check_threshold("min: -0.5, max: 0.5", image, ROW(CTPIPE_UINT8, 0, 0, 1, 0, 0));
    check_threshold("min: 0.2, max: 0.8", image, ROW(CTPIPE_UINT8, 0, 0, 0, 0, 0));
    check_threshold("max: -32768", image, ROW(CTPIPE_UINT8, 1, 0, 0, 0, 0));
    check_threshold("min: 32768", image, ROW(CTPIPE_UINT8, 0, 0, 0, 0, 0));
    check_threshold("min: -1e300, max: 1e300", image, ROW(CTPIPE_UINT8, 1, 1, 1, 1, 1));
    check_threshold("min: 65535", ROW(CTPIPE_UINT16, 65534, 65535), ROW(CTPIPE_UINT8, 0, 1));
    check_threshold("min: 16777217", ROW(CTPIPE_INT32, 16777216, 16777217),
                    ROW(CTPIPE_UINT8, 0, 1));
}

static void float_bounds_mean_what_they_say(void **state) {
    ctpipe_volume image = ROW(CTPIPE_FLOAT32, -1e-40, -0.0, 0.0, 0.1, 0.7);
    check_threshold("min: 0, max: 0", image, ROW(CTPIPE_UINT8, 0, 1, 1, 0, 0));
    check_threshold("max: 0.1", image, ROW(CTPIPE_UINT8, 1, 1, 1, 1, 0));
    check_threshold("min: 0.7", image, ROW(CTPIPE_UINT8, 0, 0, 0, 0, 1));
    check_threshold("min: 1e300", image, ROW(CTPIPE_UINT8, 0, 0, 0, 0, 0));
}

static void thresholds_of_and_within_labels_and_masks(void **state) {
    ctpipe_volume image = ROW(CTPIPE_INT16, 5, 5, 5, 0, 9);
    ctpipe_volume labels = ROW(CTPIPE_INT16, -1, 0, 256, 2, 2);
    check("{threshold: {min: 5, within: labels}}", image, &labels, CTPIPE_MASK,
          ROW(CTPIPE_UINT8, 0, 0, 1, 0, 1));
    check("{threshold: {volume: labels, min: 2, max: 2}}, {threshold: {min: 5, within: mask}}",
          image, &labels, CTPIPE_MASK, ROW(CTPIPE_UINT8, 0, 0, 0, 0, 1));
    assert_contains(test_try("[threshold]", &image, NULL).error.message, "give min, max or both");
    assert_contains(test_try("[{threshold: {min: 2, max: 1}}]", &image, NULL).error.message,
                    "max is below min");
}

static void large_volumes_of_every_type_are_masked(void **state) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_FLOAT32; type++) {
        ctpipe_volume image = test_full_range_noise(type, large),
                      labels = test_random_mask(large, 0.7);
        ctpipe_volume kept = test_volume(type, large[0], large[1], large[2]);
        ctpipe_volume floats = test_volume(CTPIPE_FLOAT32, large[0], large[1], large[2]);
        for (int64_t i = 0; i < ct_voxel_count(&image.grid); i++) {
            double value = ct_load_double(image.voxels, type, i);
            bool inside = value >= 100 && ((uint8_t *)labels.voxels)[i];
            ct_store_key(kept.voxels, type, i, ct_value_key(inside ? value : 7, type));
            ((float *)floats.voxels)[i] = inside ? (float)value : -0.5F;
        }
        const char *mask = "{threshold: {min: 100, within: labels}}";
        check(test_format("%s, {apply_mask: {fill: 7}}", mask), image, &labels, CTPIPE_IMAGE, kept);
        check(test_format("%s, {apply_mask: {fill: -0.5}}", mask), image, &labels, CTPIPE_IMAGE,
              floats);
    }
}

static void the_default_fill_is_the_current_minimum(void **state) {
    check("{threshold: {min: 0}}, {clip: {min: -1000}}, apply_mask",
          ROW(CTPIPE_INT16, -3024, -5, 40), NULL, CTPIPE_IMAGE,
          ROW(CTPIPE_INT16, -1000, -1000, 40));
}

static void check_relabel(const char *parameters, ctpipe_volume labels, ctpipe_volume expected) {
    check(test_format("{relabel: {%s}}", parameters), labels, &labels, CTPIPE_LABELS, expected);
}

static void labels_change_at_once_and_take_the_type_they_need(void **state) {
    ctpipe_volume labels = ROW(CTPIPE_UINT8, 0, 1, 2, 255);
    check_relabel("map: {2: 1, 1: 2, 900: 3}", labels, ROW(CTPIPE_UINT8, 0, 2, 1, 255));
    check_relabel("map: {1: 300}", labels, ROW(CTPIPE_INT16, 0, 300, 2, 255));
    check_relabel("map: {255: 1}, others: -1", labels, ROW(CTPIPE_INT16, -1, -1, -1, 1));
    check_relabel("map: {65535: 1}, others: 0", ROW(CTPIPE_UINT16, 0, 7, 65535),
                  ROW(CTPIPE_UINT8, 0, 0, 1));
    check_relabel("map: {2147483647: 5, -2147483648: 6, 3: 4}",
                  ROW(CTPIPE_INT32, INT32_MIN, 2, 3, INT32_MAX), ROW(CTPIPE_INT32, 6, 2, 4, 5));
}

static void large_label_volumes_of_every_type(void **state) {
    for (ctpipe_type type = CTPIPE_UINT8; type <= CTPIPE_INT32; type++) {
        ctpipe_volume labels = test_volume(type, large[0], large[1], large[2]);
        ctpipe_volume kept = test_volume(type, large[0], large[1], large[2]);
        ctpipe_volume merged = test_volume(CTPIPE_UINT8, large[0], large[1], large[2]);
        uint64_t seed = type;
        for (int64_t i = 0; i < ct_voxel_count(&labels.grid); i++) {
            int32_t label = 2 + (int32_t)(test_random(&seed) % 9);
            ct_store_key(labels.voxels, type, i, label);
            ct_store_key(kept.voxels, type, i, label == 3 || label == 10 ? 1 : label);
            ((uint8_t *)merged.voxels)[i] = label == 3 || label == 10;
        }
        check_relabel("map: {3: 1, 10: 1}", labels, kept);
        check_relabel("map: {3: 1, 10: 1}, others: 0", labels, merged);
    }
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_are_inclusive_and_do_not_wrap),
        cmocka_unit_test(float_bounds_mean_what_they_say),
        cmocka_unit_test(thresholds_of_and_within_labels_and_masks),
        cmocka_unit_test(large_volumes_of_every_type_are_masked),
        cmocka_unit_test(the_default_fill_is_the_current_minimum),
        cmocka_unit_test(labels_change_at_once_and_take_the_type_they_need),
        cmocka_unit_test(large_label_volumes_of_every_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
