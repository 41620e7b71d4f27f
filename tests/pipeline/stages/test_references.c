/* Every stage and shipped config against volumes that other software made.
 * An argument picks the cases whose names it matches, with * as a wildcard. */
#include "tests/support/references.h"

#include <inttypes.h>
#include <stdlib.h>

static void check_grid(const ctpipe_grid *got, const ctpipe_grid *expected) {
    if (!ct_grid_same_size(got, expected))
        fail_msg("the grid is %s, not %s", ct_grid_describe(got).text,
                 ct_grid_describe(expected).text);
    for (int r = 0; r < 3; r++) {
        assert_float_equal(got->spacing[r], expected->spacing[r], 1e-5);
        for (int c = 0; c < 4; c++)
            assert_float_equal(got->affine[r][c], expected->affine[r][c], 1e-4);
    }
}

static void check_volume(const char *role, const ctpipe_volume *got, const ctpipe_volume *expected,
                         bool exact) {
    assert_string_equal(ct_type_name(got->type), ct_type_name(expected->type));
    check_grid(&got->grid, &expected->grid);
    int64_t count = ct_voxel_count(&got->grid);
    if (ct_type_is_colour(got->type)) {
        assert_memory_equal(got->voxels, expected->voxels, ct_volume_bytes(&got->grid, got->type));
        return;
    }
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        low = fmin(low, ct_load_double(expected->voxels, expected->type, i));
        high = fmax(high, ct_load_double(expected->voxels, expected->type, i));
    }
    double tolerance = exact || got->type != CTPIPE_FLOAT32 ? 0 : 2e-5 * (high - low);
    for (int64_t i = 0; i < count; i++) {
        double a = ct_load_double(got->voxels, got->type, i);
        double b = ct_load_double(expected->voxels, expected->type, i);
        if (!(fabs(a - b) <= tolerance))
            fail_msg("%s voxel %" PRId64 " is %.9g, not %.9g within %g", role, i, a, b, tolerance);
    }
}

static void check_results(const char *lines, json_t *expected) {
    const char *key;
    const json_t *value;
    json_object_foreach(expected, key, value) {
        const char *label = test_format("\n%s=", key), *all = test_format("\n%s", lines);
        assert_contains(all, label);
        double got = strtod(strstr(all, label) + strlen(label), NULL);
        if (!(fabs(got - json_number_value(value)) <= 1e-12 * fabs(json_number_value(value))))
            fail_msg("%s is %.17g, not %.17g", key, got, json_number_value(value));
    }
}

static void check_reference(void **state) {
    const test_reference *reference = *state;
    const json_t *entry = reference->entry, *expected = json_object_get(entry, "expected");
    json_t *results = json_object_get(entry, "results");
    assert_true(json_object_size(expected) + json_object_size(results) > 0);
    ct_exec *exec = test_exec_new(test_device(), 2, ct_simd_best());
    test_outcome outcome =
        test_run_config(exec, reference->config_text, test_reference_volume(entry, "image"),
                        test_reference_volume(entry, "labels"));
    test_exec_free(exec);
    assert_ok(outcome.error.status, &outcome.error);
    assert_false(outcome.came_back_early);
    for (ctpipe_role role = CTPIPE_IMAGE; role < CTPIPE_ROLE_COUNT; role++) {
        const ctpipe_volume *volume = test_reference_volume(expected, ct_role_name(role));
        if (volume)
            check_volume(ct_role_name(role), &outcome.volumes[role], volume,
                         json_is_true(json_object_get(entry, "exact")));
    }
    check_results(outcome.results, results);
}

int main(int argc, char **argv) {
    test_devices();
    size_t count;
    const test_reference *references = test_references(&count);
    struct CMUnitTest *tests = test_memory(count * sizeof *tests);
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){references[i].name, check_reference,
                                       .initial_state = (void *)&references[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("references", tests, count, NULL, NULL) != 0;
}
