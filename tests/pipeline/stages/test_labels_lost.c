/* A label that a stage loses on its way is named in a warning. */
#include "tests/support/geometry.h"

/* An organ in the middle, a label in one slice of it, and one in a corner voxel. */
static const char *warnings_of(const char *stages, ctpipe_type type, const double values[3]) {
    ctpipe_grid grid = ct_grid_make((int64_t[]){16, 16, 24}, (double[]){0.5, 0.5, 0.5});
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, -1000);
    ctpipe_volume labels = test_filled(type, grid, 0);
    for (int64_t i = 0; i < ct_voxel_count(&grid); i++) {
        double at[3];
        test_index_of(&grid, i, at);
        if (fmax(fabs(at[0] - 7.5), fabs(at[1] - 7.5)) < 4 && fabs(at[2] - 11.5) < 8) {
            test_set_voxel(&image, i, 300);
            test_set_voxel(&labels, i, values[at[2] == 12]);
        }
    }
    test_set_voxel(&labels, 0, values[2]);
    return test_apply(stages, &image, &labels).warnings;
}

static const double small[] = {5, 3, 7};

static void assert_loses(const char *stages, const char *message) {
    const char *warnings = warnings_of(stages, CTPIPE_UINT8, small);
    assert_contains(warnings, "labels_lost: ");
    assert_contains(warnings, test_format("%s\n", message));
}

static void resample_names_what_it_lost(void **state) {
    assert_loses("[{resample: {spacing: 2}}]", "resample: no voxel is left of labels 3, 7");
    assert_loses("[{resample: {spacing: [0, 0, 1.5], label_interpolation: argmax}}]",
                 "labels 3, 7");
}

static void fit_names_what_it_lost(void **state) {
    assert_loses("[{fit: {size: 10}}]", "fit: no voxel is left of label 7");
}

static void crop_names_what_it_lost(void **state) {
    assert_loses("[{crop: {above: 0}}]", "crop: no voxel is left of label 7");
    assert_loses("[{crop: {start: 0, size: 2}}]", "crop: no voxel is left of labels 3, 5");
}

static void project_names_what_it_lost(void **state) {
    assert_loses("[project]", "project: no voxel is left of label 3");
}

static void a_loss_is_laid_at_the_stage_that_caused_it(void **state) {
    assert_string_equal(warnings_of("[{crop: {above: 0}}, {relabel: {map: {3: 4}}}, "
                                    "{reorient: {to: LPS}}, {fit: {size: 30}}, project]",
                                    CTPIPE_UINT8, small),
                        "labels_lost: crop: no voxel is left of label 7\n"
                        "labels_lost: project: no voxel is left of label 4\n");
}

static void labels_of_any_value_are_followed(void **state) {
    assert_contains(warnings_of("[{resample: {spacing: 2}}]", CTPIPE_INT32,
                                (double[]){1, INT32_MAX, INT32_MIN}),
                    "labels -2147483648, 2147483647\n");
    assert_contains(warnings_of("[{resample: {spacing: 2}}]", CTPIPE_UINT8, (double[]){0, 1, 0}),
                    "label 1\n");
}

static void a_long_list_is_cut_short(void **state) {
    ctpipe_volume labels = test_volume(CTPIPE_INT16, 500, 1, 1);
    for (int i = 0; i < 500; i++)
        test_set_voxel(&labels, i, i);
    assert_contains(test_apply("[{crop: {start: 0, size: [2, 1, 1]}}]", &labels, &labels).warnings,
                    ", 40, 41 and 458 more\n");
}

static void stages_that_keep_or_remove_labels_on_purpose_are_silent(void **state) {
    assert_string_equal(warnings_of("[{resample: {spacing: 0.25}}, {reorient: {to: SLA}}, "
                                    "{crop: {to: labels}}, {relabel: {map: {3: 0, 7: 0}}}, "
                                    "{fit: {size: 8}}]",
                                    CTPIPE_UINT8, small),
                        "");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resample_names_what_it_lost),
        cmocka_unit_test(fit_names_what_it_lost),
        cmocka_unit_test(crop_names_what_it_lost),
        cmocka_unit_test(project_names_what_it_lost),
        cmocka_unit_test(a_loss_is_laid_at_the_stage_that_caused_it),
        cmocka_unit_test(labels_of_any_value_are_followed),
        cmocka_unit_test(a_long_list_is_cut_short),
        cmocka_unit_test(stages_that_keep_or_remove_labels_on_purpose_are_silent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
