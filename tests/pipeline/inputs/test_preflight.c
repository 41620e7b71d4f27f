#include "pipeline/config/template.h"
#include "tests/support/finding.h"

#include <stdio.h>
#include <unistd.h>

static test_found check(const char *folder, const char *input, const char *output,
                        const char *stages) {
    return test_find(folder,
                     test_format("input: %s\noutput: %s\nstages: [%s]\n", input, output, stages));
}

static test_found check_stages(const char *stages) {
    return check(test_folder_with("s/a.nii|s/a_0001.nii"), "s", "out", stages);
}

static void assert_passes(test_found found) {
    assert_ok(found.error.status, &found.error);
}

static void a_value_is_never_expanded_again(void **state) {
    ct_arena arena = {0};
    ctpipe_error error = {0};
    const ct_binding outer = {"case", "outer", NULL}, slice = {"slice", "0007", &outer};
    const ct_binding bindings = {"case", "{slice}", &slice};
    assert_string_equal(ct_template_expand(&arena, "{CASE}/{slice}{1}{}{", &bindings, &error),
                        "{slice}/0007{1}{}{");
    assert_null(ct_template_expand(&arena, "{cse}", &bindings, &error));
    assert_string_equal(error.message,
                        "nothing fills {cse} in \"{cse}\"; there is {slice}, {case}");
    ct_arena_free(&arena);
}

static void output_paths_are_tidied_or_refused(void **state) {
    ctpipe_error error = {0};
    char path[400] = "./a//b/./records/c..d.nii";
    assert_ok(ct_output_path_check(path, &error), &error);
    assert_string_equal(path, "a/b/records/c..d.nii");
    const char *refused[] = {"",
                             ".",
                             "a/",
                             "a/.",
                             "/a",
                             "../a",
                             "a/../../b",
                             "records/a",
                             "records",
                             "./Records/a",
                             ".//.ctpipe/a",
                             "summary.csv",
                             "./report.html",
                             test_format("%0256d", 0)};
    for (size_t i = 0; i < CT_COUNT(refused); i++) {
        snprintf(path, sizeof path, "%s", refused[i]);
        assert_int_equal(ct_output_path_check(path, &error), CTPIPE_ERROR_USAGE);
    }
}

static void a_bad_output_path_names_its_line(void **state) {
    assert_refusal(check_stages("{write_nifti: {path: '../{case}.nii'}}"),
                   "config.yaml:3:31: write_nifti: the output path \"../a.nii\" leaves");
    assert_refusal(check_stages("{write_nifti: {path: '{id}.nii'}}"), "nothing fills {id}");
    assert_refusal(check_stages("{write_png: {path: '{case}_{slice:03d}.png'}}"), "no placeholder");
    assert_refusal(check(test_folder_with("records.nii"), "records.nii", "out", "write_png"),
                   "takes the name records");
}

static void two_writers_with_one_path_are_refused(void **state) {
    assert_refusal(check_stages("write_nifti, {write_nifti: {path: './{case}.nii.gz'}}"),
                   "two writers have one path");
    assert_refusal(check_stages("write_png, {write_png: {path: '{case}/axial_{slice}.png'}}"),
                   "two writers have one path");
    assert_refusal(check_stages("{write_png: {layout: ortho}}, {write_png: {layout: ortho}}"),
                   "a/ortho.png");
    assert_refusal(check_stages("write_png, {write_png: {path: '{case}/axial_0012.png'}}"),
                   "a/axial_0012.png");
    assert_refusal(check_stages("write_nifti, {write_npy: {path: '{case}.nii.gz/v.npy'}}"),
                   "both a file and the folder");
    assert_passes(check_stages("write_nifti, write_npy, write_png, {write_png: {plane: coronal}},"
                               "{write_png: {layout: ortho}}, {write_png: {layout: montage}},"
                               "{write_png: {path: '{case}/axial_best.png'}}"));
}

static void two_cases_with_one_path_are_refused(void **state) {
    const char *fixed = "{write_nifti: {path: result.nii}}";
    assert_refusal(check_stages(fixed), "put {case} in the path");
    assert_passes(check(test_folder_with("a.nii"), "a.nii", "out", fixed));
    assert_refusal(check_stages("{write_png: {path: '{slice}.png'}}"), "put {case} in the path");
    assert_refusal(check_stages("write_nifti, {write_nifti: {path: '{case}_0001.nii.gz'}}"),
                   "a_0001.nii.gz");
    assert_refusal(check_stages("{write_png: {path: '{case}_{slice}.png'}},"
                                "{write_png: {path: '{case}.png', layout: ortho}}"),
                   "a_0001.png");
}

static void an_output_that_is_an_input_is_refused(void **state) {
    const char *folder = test_folder_with("s/a.nii.gz|l/a.nii.gz|out/x|hard/x|png/a_0003.png");
    const char *cause = "which it would overwrite";
    assert_refusal(check(folder, "s", "s", "write_nifti"), cause);
    assert_refusal(check(folder, "s", "out/../s/", "write_nifti"), cause);
    assert_int_equal(symlink("s", test_format("%s/soft", folder)), 0);
    assert_refusal(check(folder, "s", "soft", "write_nifti"), cause);
    assert_int_equal(
        link(test_format("%s/s/a.nii.gz", folder), test_format("%s/hard/a.nii.gz", folder)), 0);
    assert_refusal(check(folder, "s", "hard", "write_nifti"), cause);
    assert_refusal(check(folder, "{image: s, labels: 'l/{case}.nii.gz'}", "l", "write_nifti"),
                   cause);
    assert_refusal(
        check(folder, "s", "l", "{combine: {with: 'l/{case}.nii.gz', op: add}}, write_nifti"),
        cause);
    assert_refusal(check(folder, "s", "l", "{resample: {like: l/a.nii.gz}}, write_nifti"), cause);
    assert_refusal(
        check(folder, "'png/{case}_0003.png'", "png", "{write_png: {path: '{case}_{slice}.png'}}"),
        cause);
    test_write_text(test_format("%s/out/summary.csv", folder), "image\n../s/a.nii.gz\n");
    assert_refusal(check(folder, "{manifest: out/summary.csv}", "out", "write_nifti"), cause);
    assert_passes(check(folder, "s", "l", "write_nifti"));
    assert_passes(check(folder, "s", "s", "write_npy"));
}

static void a_link_may_not_lead_out_of_the_output_folder(void **state) {
    const char *folder = test_folder_with("a.nii|out/inner/x|elsewhere/x");
    assert_int_equal(symlink("../elsewhere", test_format("%s/out/away", folder)), 0);
    assert_int_equal(symlink("inner", test_format("%s/out/within", folder)), 0);
    assert_refusal(check(folder, "a.nii", "out", "{write_nifti: {path: away/a.nii}}"),
                   "through the link");
    assert_passes(check(folder, "a.nii", "out", "{write_nifti: {path: within/a.nii}}"));
}

static void the_output_folder_and_the_volumes_must_be_there(void **state) {
    const char *folder = test_folder_with("a.nii|taken");
    assert_refusal(test_find(folder, "input: a.nii\nstages: [write_nifti]"), "no output folder");
    assert_refusal(check(folder, "a.nii", "taken", "write_nifti"), "is a file, not a folder");
    const char *writer = "{write_nifti: {volume: labels}}";
    test_write_text(test_format("%s/m.csv", folder), "image\na.nii\n");
    assert_refusal(check(folder, "{manifest: m.csv}", "out", writer), "labels");
    test_write_text(test_format("%s/m.csv", folder), "image,labels\na.nii,l.nii\n");
    assert_passes(check(folder, "{manifest: m.csv}", "out", writer));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_never_expanded_again),
        cmocka_unit_test(output_paths_are_tidied_or_refused),
        cmocka_unit_test(a_bad_output_path_names_its_line),
        cmocka_unit_test(two_writers_with_one_path_are_refused),
        cmocka_unit_test(two_cases_with_one_path_are_refused),
        cmocka_unit_test(an_output_that_is_an_input_is_refused),
        cmocka_unit_test(a_link_may_not_lead_out_of_the_output_folder),
        cmocka_unit_test(the_output_folder_and_the_volumes_must_be_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
