/* What a dry run says of each stage's grid and type, and which of them it leaves to the voxels. */
#include "tests/support/scan_files.h"

/* NIfTI's codes. The voxels of a uint32 file, or of one with an intercept, decide its type. */
enum { INT16 = 4, UINT32 = 768 };

/* The row of the last stage before the writer, for a scan of 5x4x3 voxels. */
static const char *last_row(int datatype, double intercept, const char *stages) {
    const char *folder = test_folder();
    test_nifti nifti = test_nifti_default();
    nifti.datatype = datatype;
    nifti.intercept = intercept;
    test_write_bytes(folder, "a.nii", test_nifti_file(&nifti, test_ramp(60, 0, 1)));
    test_write_text(test_format("%s/config.yaml", folder),
                    test_format("input: a.nii\noutput: out\nstages: [%s, write_npy]\n", stages));
    test_process run = test_ctpipe(folder, "run", "config.yaml", "--dry-run");
    assert_int_equal(run.status, 0);
    const char *end = strstr(run.out, "\n  write_npy"), *row = end;
    assert_non_null(end);
    while (row[-1] != '\n')
        row--;
    return test_format("%.*s\n", (int)(end - row), row);
}

static void a_type_that_voxels_decide_is_shown_as_a_bound(void **state) {
    const char *bound = "float32 or narrower (depends on the voxels)";
    assert_contains(last_row(INT16, 0, "clip: {percentiles: [1, 99]}"), bound);
    assert_contains(last_row(INT16, 0, "clip: {percentiles: [1, 99]}, median, reorient"), bound);
    assert_contains(last_row(UINT32, 0, "clip: {min: 0}"), bound);
    assert_contains(last_row(INT16, -1024, "clip: {percentiles: [1, 99]}"), bound);
}

static void a_stage_that_sets_the_type_ends_the_doubt(void **state) {
    const char *const stages[] = {"gaussian: {sigma: 1}",     "window: {preset: lung}",
                                  "normalize: {method: max}", "rescale",
                                  "resample: {spacing: 1}",   "project: {method: mean}",
                                  "clip: {max: 0.5}",         "fit: {size: 9, fill: 0.5}",
                                  "cast: {type: float32}",    "combine: {with: a.nii, op: add}"};
    for (size_t i = 0; i < CT_COUNT(stages); i++)
        assert_contains(last_row(UINT32, 0, stages[i]), ", float32\n");
}

static void only_a_crop_that_searches_leaves_the_grid_open(void **state) {
    const char *fixed = "crop: {start: 1, size: 2}", *searching = "crop: {above: 7}";
    assert_contains(last_row(INT16, 0, fixed), "  2x2x2 at 0.5x0.75x2 mm, RAS, int16\n");
    assert_contains(last_row(INT16, 0, searching), "at most 5x4x3");
    assert_contains(last_row(INT16, 0, test_format("%s, %s", searching, fixed)), "at most 2x2x2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_type_that_voxels_decide_is_shown_as_a_bound),
        cmocka_unit_test(a_stage_that_sets_the_type_ends_the_doubt),
        cmocka_unit_test(only_a_crop_that_searches_leaves_the_grid_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
