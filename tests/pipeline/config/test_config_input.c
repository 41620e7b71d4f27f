/* A config's input and output, and what the command line makes of them. */
#include "tests/support/configs.h"

static const char training[] = "input:\n"
                               "  image: 'export/{patient}/{study}'\n"
                               "  case: '{patient}-{study}'\n"
                               "  labels: {2: 'liver/{case}.nii', 1: 'lung/{case}.nii'}\n"
                               "  select: {modality: MR, min_slices: 20, description: '*thin*'}\n"
                               "  frame: 0\n"
                               "  non_finite: -1000\n"
                               "output: out\n"
                               "stages:\n"
                               "- relabel: {map: {2: 1}}\n"
                               "- write_npy: {volume: labels, path: a.npy}\n"
                               "- write_npy\n"
                               "- write_png: {overlay: labels}\n";

static void defaults(void **state) {
    const ct_config *config = test_config("stages: []", NULL);
    const ct_input_settings *input = &config->input;
    assert_true(!config->output && !input->image_count && !input->manifest.text);
    assert_true(!input->label_count && !input->case_name && !input->description);
    assert_true(!input->read.has_frame && !input->read.replaces_non_finite);
    assert_string_equal(input->modality, "CT");
    assert_int_equal(input->min_slices, 3);
}

static void every_key(void **state) {
    const ct_input_settings *input = &test_config(training, NULL)->input;
    assert_int_equal(input->image_count, 1);
    assert_string_equal(input->images[0].text, "export/{patient}/{study}");
    assert_true(input->images[0].line == 2 && input->images[0].column == 10);
    assert_string_equal(input->case_name, "{patient}-{study}");
    assert_true(input->labels_are_masks && input->label_count == 2);
    assert_true(input->labels[0].value == 2 && input->labels[1].value == 1);
    assert_string_equal(input->labels[1].pattern.text, "lung/{case}.nii");
    assert_string_equal(input->modality, "MR");
    assert_string_equal(input->description, "*thin*");
    assert_int_equal(input->min_slices, 20);
    assert_true(input->read.has_frame && input->read.frame == 0);
    assert_true(input->read.replaces_non_finite && input->read.non_finite == -1000);
}

static void paths_are_relative_to_where_they_were_given(void **state) {
    const char *folder = test_format("%s/a {b}*", test_folder());
    const char *path =
        test_write_text(test_format("%s/c.yaml", folder), "input: [a, b]\noutput: out");
    ct_config config;
    ctpipe_error error;
    assert_ok(
        ct_config_load(&config, path, test_registry(), &(ct_overrides){.labels = "l"}, &error),
        &error);
    assert_int_equal(config.input.image_count, 2);
    assert_string_equal(config.input.images[1].folder, folder);
    assert_string_equal(config.input.labels[0].pattern.folder, ".");
    assert_string_equal(config.output, test_format("%s/out", folder));
    ct_config_free(&config);

    ct_overrides overrides = {(const char *[]){"c"}, 1, .output = "elsewhere"};
    assert_ok(ct_config_load(&config, path, test_registry(), &overrides, &error), &error);
    assert_int_equal(config.input.image_count, 1);
    assert_string_equal(config.input.images[0].folder, ".");
    assert_string_equal(config.output, "elsewhere");
    ct_config_free(&config);
}

static void inputs_replace_a_manifest_and_a_case_that_no_longer_fits(void **state) {
    const char *inputs[] = {"new/{Study}/{patient}", "more/{patient}"};
    const ct_overrides fitting = {inputs, 1, NULL, NULL}, unfitting = {inputs, 2, NULL, NULL};
    assert_string_equal(test_config(training, &fitting)->input.case_name, "{patient}-{study}");
    assert_null(test_config(training, &unfitting)->input.case_name);
    assert_string_equal(test_config("input: {manifest: a.csv}", NULL)->input.manifest.text,
                        "a.csv");
    assert_null(test_config("input: {manifest: a.csv}", &fitting)->input.manifest.text);
}

static void labels_replace_masks(void **state) {
    const ct_input_settings *input =
        &test_config(training, &(ct_overrides){.labels = "l/{case}.nii"})->input;
    assert_true(input->label_count == 1 && !input->labels_are_masks);
    assert_string_equal(input->labels[0].pattern.text, "l/{case}.nii");
}

static void labels_none_leaves_out_what_only_serves_labels(void **state) {
    const ct_overrides none = {.labels = "none"};
    const char *expected = test_config_steps(test_config("stages: [write_npy, write_png]", NULL));
    const ct_config *config = test_config(training, &none);
    assert_true(config->input.labels_dropped && config->input.label_count == 0);
    assert_string_equal(test_config_steps(config), expected);

    ctpipe_error error;
    config = test_config(
        "stages: [threshold: {min: 1, volume: labels}, write_png: {overlay: mask}]", &none);
    assert_contains(test_config_steps(config), "overlay=mask");
    assert_int_equal(ct_config_check_roles(config, false, &error), CTPIPE_ERROR_USAGE);
    assert_contains(error.message, "threshold needs labels, and --labels none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(every_key),
        cmocka_unit_test(paths_are_relative_to_where_they_were_given),
        cmocka_unit_test(inputs_replace_a_manifest_and_a_case_that_no_longer_fits),
        cmocka_unit_test(labels_replace_masks),
        cmocka_unit_test(labels_none_leaves_out_what_only_serves_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
