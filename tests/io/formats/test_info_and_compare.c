/* The two commands that look into files, through the program. */
#include "tests/support/scan_files.h"

#include <jansson.h>

static const char *folder;

static void write_scan(const char *name, const test_nifti *nifti, const double *values) {
    test_write_bytes(folder, name, test_nifti_file(nifti, values));
}

static test_nifti floats(void) {
    test_nifti nifti = test_nifti_default();
    nifti.datatype = 16;
    return nifti;
}

static test_process assert_exit(test_process process, int status, const char *printed) {
    assert_contains(test_format("%s%s", process.out, process.err), printed);
    assert_int_equal(process.status, status);
    return process;
}

/* Every member of `expected` must be in `object` too. */
static void assert_members(const json_t *object, const char *expected) {
    json_t *members = json_loads(expected, 0, NULL), *value;
    assert_non_null(members);
    const char *key;
    json_object_foreach(members, key, value) {
        if (!json_equal(json_object_get(object, key), value))
            fail_msg("%s differs", key);
    }
    json_decref(members);
}

static void info_describes_every_frame_and_counts_nan(void **state) {
    test_nifti nifti = floats();
    nifti.dim[0] = 4;
    nifti.dim[4] = 2;
    nifti.slope = 0.5;
    nifti.intercept = -10;
    nifti.qform_code = 1;
    nifti.descrip = "caf\xe9 \x1b[2J \"x\"";
    double *values = test_ramp(120, 0, 1);
    values[0] = NAN;
    write_scan("a.nii", &nifti, values);

    test_process text = assert_exit(test_ctpipe(folder, "info", "a.nii"), 0, "5 x 4 x 3, 2 frames");
    assert_contains(text.out, "0.5 x 0.75 x 2 mm");
    assert_contains(text.out, "RAS, in scanner space");
    assert_contains(text.out, "-9.5 to 49.5, mean 20; 1 NaN or infinite");
    assert_contains(text.out, "[qform_differs]");
    assert_contains(text.out, "caf\\xe9 \\x1b[2J");

    json_t *json = json_loads(test_ctpipe(folder, "info", "--json", "a.nii").out, 0, NULL);
    assert_members(
        json,
        "{\"path\": \"a.nii\", \"format\": \"NIfTI-1\", \"size\": [5, 4, 3], \"frames\": 2,"
        "\"spacing\": [0.5, 0.75, 2], \"orientation\": \"RAS\", \"slope\": 0.5, \"min\": -9.5,"
        "\"max\": 49.5, \"mean\": 20, \"non_finite\": 1, \"type\": \"float32\","
        "\"affine\": [[0.5, 0, 0, -10], [0, 0.75, 0, 20], [0, 0, 2, 30], [0, 0, 0, 1]]}");
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(json, "metadata"), "descrip")),
        "caf\\xe9 \x1b[2J \"x\"");
    assert_members(json_array_get(json_object_get(json, "warnings"), 0),
                   "{\"code\": \"qform_differs\"}");
    json_decref(json);
}

static void info_goes_on_after_a_bad_file_and_stays_json(void **state) {
    test_nifti nifti = floats();
    write_scan("\xff.nii", &nifti, test_ramp(60, NAN, 0));
    test_write_bytes(folder, "b.npy",
                     test_npy_file("'|u1'", "False", "(1, 2)", test_text_bytes("AC")));
    test_write_bytes(folder, "empty.nii", test_text_bytes(""));
    test_process run = assert_exit(
        test_ctpipe(folder, "info", "--json", "empty.nii", "\xff.nii", "absent", "b.npy"), 1,
        "empty.nii: the file is empty");
    json_t *json = json_loads(run.out, 0, NULL);
    assert_int_equal(json_array_size(json), 2);
    assert_members(json_array_get(json, 0),
                   "{\"path\": \"\\\\xff.nii\", \"min\": null, \"non_finite\": 60}");
    assert_members(json_array_get(json, 1), "{\"size\": [2, 1, 1], \"mean\": 66}");
    assert_null(json_object_get(json_array_get(json, 1), "affine"));
    json_decref(json);
    assert_exit(test_ctpipe(folder, "info", "."), 1, "DICOM series, and this one has none");
}

static void compare_names_the_worst_voxel(void **state) {
    test_nifti nifti = test_nifti_default();
    double *values = test_ramp(60, 0, 100);
    write_scan("b.nii", &nifti, values);
    nifti = floats();
    write_scan("a.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 0, "values: same\n");

    values[1] += 2;
    values[2 * 20 + 3 * 5 + 1] -= 4;
    write_scan("a.nii", &nifti, values);
    test_process run =
        assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "differ in 2 of 60");
    assert_contains(run.out, "(1, 3, 2): 5596 against 5600, off by 4");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--atol", "4"), 0,
                "within tolerance");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--atol", "3.9"), 1,
                "differ in 1 of");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--rtol", "0.0199"), 1,
                "(1, 0, 0): 102");
    assert_exit(test_ctpipe(folder, "compare", "b.nii", "a.nii", "--rtol", "0.0199"), 0,
                "within tolerance");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--atol", "-1"), 2, "tolerance");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "absent.nii"), 1, "absent.nii");
}

static void compare_sees_nan_frames_and_channels(void **state) {
    test_nifti nifti = floats();
    nifti.dim[0] = 4;
    nifti.dim[4] = 2;
    double *values = test_ramp(360, 0, 0);
    write_scan("b.nii", &nifti, values);
    values[61] = NAN;
    write_scan("a.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "a.nii"), 0, "values: same\n");
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii", "--atol", "1e30"), 1,
                "(1, 0, 0) of frame 1");

    nifti.datatype = 128;
    values[61] = 0;
    write_scan("a.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "number of channels");
    values[4] = 9;
    values[5] = 1;
    write_scan("b.nii", &nifti, values);
    test_process run =
        assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "differ in 1 of 120");
    assert_contains(run.out, "(1, 0, 0) of frame 0, channel G");
}

static void compare_tells_how_grids_differ(void **state) {
    const double *values = test_ramp(60, 0, 1);
    test_nifti nifti = test_nifti_default();
    write_scan("a.nii", &nifti, values);
    nifti.sform[2][3] += 0.25;
    write_scan("b.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "position, by up to 0.25 mm");
    nifti.sform[2][2] = -2;
    nifti.sform[2][3] = 34;
    write_scan("b.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "storage order");
    nifti.dim[3] = 2;
    write_scan("b.nii", &nifti, values);
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.nii"), 1, "differ in size");
    test_write_bytes(
        folder, "b.npy",
        test_npy_file("'<i2'", "False", "(3, 4, 5)", test_encode(values, 60, "i2", false)));
    assert_exit(test_ctpipe(folder, "compare", "a.nii", "b.npy"), 0, "same size");
}

static void compare_tells_a_thick_slice_from_a_thin_one(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.dim[3] = 1;
    write_scan("thin.nii", &nifti, test_ramp(20, 0, 1));
    nifti.pixdim[3] = nifti.sform[2][2] = 2.01;
    write_scan("near.nii", &nifti, test_ramp(20, 0, 1));
    nifti.pixdim[3] = nifti.sform[2][2] = 5;
    write_scan("thick.nii", &nifti, test_ramp(20, 0, 1));
    assert_exit(test_ctpipe(folder, "compare", "thin.nii", "near.nii"), 0, "grids: same");
    assert_exit(test_ctpipe(folder, "compare", "thin.nii", "thick.nii"), 1, "differ in spacing");
}

static void two_dimensional_labels_pair_with_a_slice_of_any_thickness(void **state) {
    test_nifti nifti = test_nifti_default();
    nifti.dim[3] = 1;
    nifti.pixdim[3] = nifti.sform[2][2] = 5;
    write_scan("thick.nii", &nifti, test_ramp(20, 0, 1));
    /* They say 1 mm for a thickness that they do not know. */
    nifti.dim[0] = 2;
    nifti.pixdim[3] = nifti.sform[2][2] = 1;
    write_scan("flat.nii", &nifti, test_ramp(20, 0, 1));
    test_write_text(test_format("%s/pair.yaml", folder),
                    "input: {image: thick.nii, labels: flat.nii}\noutput: paired\n"
                    "stages: [write_nifti: {volume: labels}]");
    assert_int_equal(test_ctpipe(folder, "run", "pair.yaml").status, 0);
    assert_exit(test_ctpipe(folder, "compare", "thick.nii", "paired/thick.nii.gz"), 0,
                "values: same");
}

int main(void) {
    folder = test_folder();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(info_describes_every_frame_and_counts_nan),
        cmocka_unit_test(info_goes_on_after_a_bad_file_and_stays_json),
        cmocka_unit_test(compare_names_the_worst_voxel),
        cmocka_unit_test(compare_sees_nan_frames_and_channels),
        cmocka_unit_test(compare_tells_how_grids_differ),
        cmocka_unit_test(compare_tells_a_thick_slice_from_a_thin_one),
        cmocka_unit_test(two_dimensional_labels_pair_with_a_slice_of_any_thickness),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
