/* `ctpipe fingerprint` on data sets whose statistics can be worked out by hand. */
#include "tests/support/support.h"

#include <jansson.h>

/* Air, except for a labelled run of voxels that counts up from `first`. */
static void add_case(const char *folder, const char *name, ctpipe_type type, int64_t depth,
                     double thickness, int first, int count) {
    ctpipe_volume image = test_volume(type, 40, 40, depth);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 40, 40, depth);
    image.grid = labels.grid = ct_grid_make(image.grid.size, (double[]){0.5, 0.75, thickness});
    for (int i = 0; i < ct_voxel_count(&image.grid); i++) {
        ct_store_key(image.voxels, type, i, ct_value_key(i < count ? first + i : -1000, type));
        ct_store_key(labels.voxels, CTPIPE_UINT8, i, i < count ? 1 + i % 3 : 0);
    }
    test_save(test_format("%s/data set/images/%s.nii", folder, name), &image);
    test_save(test_format("%s/data set/labels/%s.nii", folder, name), &labels);
    test_write_text(test_format("%s/config.yaml", folder),
                    "input:\n  image: data set/images/{case}.nii\n"
                    "  labels: data set/labels/{case}.nii\nstages: []\n");
}

static json_t *result_of(test_process run, int status) {
    if (run.status != status)
        fail_msg("exit status %d: %s", run.status, run.err);
    json_t *root = json_loads(run.out, 0, NULL);
    assert_non_null(root);
    return root;
}

static void assert_triple(const json_t *list, double x, double y, double z) {
    assert_float_equal(json_number_value(json_array_get(list, 0)), x, 1e-6);
    assert_float_equal(json_number_value(json_array_get(list, 1)), y, 1e-6);
    assert_float_equal(json_number_value(json_array_get(list, 2)), z, 1e-6);
}

static double foreground(const json_t *root, const char *name) {
    const json_t *all = json_object_get(root, "foreground"), *found = json_object_get(all, name);
    found = found ? found : json_object_get(json_object_get(all, "percentiles"), name);
    assert_true(json_is_number(found));
    return json_number_value(found);
}

static void a_small_case_weighs_as_much_as_a_large_one(void **state) {
    const char *folder = test_folder();
    add_case(folder, "small", CTPIPE_FLOAT32, 20, 1, -300, 10);
    add_case(folder, "large", CTPIPE_INT16, 30, 2, 1, 1050);
    add_case(folder, "unlabelled", CTPIPE_INT16, 21, 1.25, 0, 0);
    json_t *root = result_of(test_ctpipe(folder, "fingerprint", "config.yaml"), 0);
    assert_triple(json_object_get(json_object_get(root, "size"), "median"), 40, 40, 21);
    assert_triple(json_object_get(json_object_get(root, "spacing"), "max"), 0.5, 0.75, 2);
    assert_triple(json_object_get(root, "target_spacing"), 0.5, 0.75, 1.25);
    assert_int_equal(foreground(root, "cases"), 2);
    /* n consecutive numbers have the variance (n^2 - 1) / 12. */
    assert_float_equal(foreground(root, "mean"), (-295.5 + 525.5) / 2, 1e-4);
    assert_float_equal(foreground(root, "std"),
                       sqrt((99.0 / 12 + (1050.0 * 1050 - 1) / 12) / 2 + 410.5 * 410.5), 1e-4);
    /* Half a percent of all is 1% of one case: its first voxel, or its 11th from the top. */
    assert_float_equal(foreground(root, "0.5"), -300, 0);
    assert_float_equal(foreground(root, "99.5"), 1040, 0);
    json_decref(root);
}

/* Half of the weight ends exactly with the first case, though a third has no exact weight. */
static void a_share_that_is_just_reached_counts(void **state) {
    const char *folder = test_folder();
    add_case(folder, "a", CTPIPE_INT16, 8, 1, 1, 3);
    add_case(folder, "b", CTPIPE_INT16, 8, 1, 500, 3);
    json_t *root = result_of(test_ctpipe(folder, "fingerprint", "config.yaml"), 0);
    assert_float_equal(foreground(root, "50"), 3, 0);
    json_decref(root);
}

static void a_coarse_short_axis_takes_its_tenth_percentile(void **state) {
    const char *folder = test_folder();
    add_case(folder, "a", CTPIPE_INT16, 8, 3, 1, 9);
    add_case(folder, "b", CTPIPE_INT16, 8, 5, 1, 9);
    add_case(folder, "c", CTPIPE_INT16, 8, 6, 1, 9);
    json_t *root = result_of(test_ctpipe(folder, "fingerprint", "config.yaml"), 0);
    assert_triple(json_object_get(root, "target_spacing"), 0.5, 0.75, 3.4);
    json_decref(root);
}

static void the_written_config_runs_from_anywhere(void **state) {
    const char *folder = test_folder();
    add_case(folder, "a", CTPIPE_INT16, 20, 1, 1, 999);
    for (int i = 0; i < 2; i++) {
        const char *path = i ? "elsewhere/nnunet.yaml" : "nnunet.yaml", *out = test_folder();
        json_decref(result_of(
            test_ctpipe(folder, "fingerprint", "config.yaml", "--write-config", path), 0));
        test_process run = test_ctpipe(out, "run", test_format("%s/%s", folder, path), "-o", ".");
        assert_int_equal(run.status, 0);
        ctpipe_volume image = test_load(test_format("%s/images/a.nii.gz", out));
        double std = sqrt((999.0 * 999 - 1) / 12);
        assert_float_equal(ct_load_double(image.voxels, image.type, 599), (600 - 500) / std, 1e-5);
        assert_float_equal(ct_load_double(image.voxels, image.type, 5000), (5 - 500) / std, 1e-5);
        assert_true(test_exists(test_format("%s/labels/a.nii.gz", out)));
    }
    assert_contains(test_read(test_format("%s/nnunet.yaml", folder), NULL),
                    "label_interpolation: argmax\n");
    test_process again =
        test_ctpipe(folder, "fingerprint", "config.yaml", "--write-config", "config.yaml");
    assert_int_equal(again.status, 2);
    assert_contains(again.err, "config.yaml: exists already");
}

static void each_channel_is_measured_and_normalized_by_itself(void **state) {
    const char *folder = test_folder();
    add_case(folder, "pet", CTPIPE_FLOAT32, 20, 1, 2001, 999);
    add_case(folder, "ct", CTPIPE_INT16, 20, 1, 1, 999);
    test_write_text(test_format("%s/data set/cases.csv", folder),
                    "image,labels,channel:pet\nimages/ct.nii,labels/ct.nii,images/pet.nii\n");
    test_write_text(test_format("%s/config.yaml", folder),
                    "{input: {manifest: data set/cases.csv}, stages: []}");
    json_t *root = result_of(
        test_ctpipe(folder, "fingerprint", "config.yaml", "--write-config", "nnunet.yaml"), 0);
    assert_float_equal(foreground(root, "mean"), 500, 1e-4);
    json_t *pet =
        json_pack("{sO}", "foreground", json_object_get(json_object_get(root, "channels"), "pet"));
    double std = sqrt((999.0 * 999 - 1) / 12);
    assert_float_equal(foreground(pet, "mean"), 2500, 1e-4);
    assert_float_equal(foreground(pet, "std"), std, 1e-4);
    assert_float_equal(foreground(pet, "0.5"), 2005, 0);
    json_decref(pet);
    json_decref(root);

    assert_int_equal(test_ctpipe(folder, "run", "nnunet.yaml").status, 0);
    test_write_text(test_format("%s/pet.yaml", folder),
                    "{input: {image: preprocessed/images/ct.nii.gz, frame: 1}, output: pet,"
                    " stages: [write_nifti]}");
    assert_int_equal(test_ctpipe(folder, "run", "pet.yaml").status, 0);
    ctpipe_volume written = test_load(test_format("%s/pet/ct.nii.gz", folder));
    assert_float_equal(ct_load_double(written.voxels, written.type, 599), 100 / std, 1e-5);
    assert_float_equal(ct_load_double(written.voxels, written.type, 5000), -495 / std, 1e-5);
}

static void without_labels_the_body_counts_and_a_bad_file_is_named(void **state) {
    const char *folder = test_folder();
    ctpipe_volume image = test_volume(CTPIPE_INT16, 60, 60, 12);
    image.grid = ct_grid_make(image.grid.size, (double[]){5, 5, 5});
    for (int i = 0; i < ct_voxel_count(&image.grid); i++)
        ((int16_t *)image.voxels)[i] = hypot(i % 60 - 30, i / 60 % 60 - 30) < 20 ? 40 : -1000;
    test_save(test_format("%s/scans/a.nii", folder), &image);
    test_write_text(test_format("%s/scans/b.nii", folder), "no scan");
    test_write_text(test_format("%s/config.yaml", folder), "input: scans\nstages: []\n");
    test_process run = test_ctpipe(folder, "fingerprint", "config.yaml");
    json_t *root = result_of(run, 1);
    assert_contains(run.err, "b.nii");
    assert_contains(run.err, " s on cpu\n");
    assert_int_equal(json_integer_value(json_object_get(root, "failed")), 1);
    assert_float_equal(foreground(root, "mean"), 40, 0);
    json_decref(root);
}

static void mixed_orientations_are_counted_and_announced(void **state) {
    const char *folder = test_folder();
    add_case(folder, "a", CTPIPE_INT16, 8, 1, 1, 9);
    add_case(folder, "b", CTPIPE_INT16, 8, 1, 1, 9);
    assert_null(strstr(test_ctpipe(folder, "fingerprint", "config.yaml").err, "mixed_"));
    for (int i = 0; i < 2; i++) {
        const char *kind = i ? "labels" : "images";
        ctpipe_volume volume = test_load(test_format("%s/data set/%s/a.nii", folder, kind));
        volume.grid.affine[1][1] *= -1;
        test_save(test_format("%s/data set/%s/c.nii", folder, kind), &volume);
    }
    test_process run = test_ctpipe(folder, "fingerprint", "config.yaml");
    json_t *root = result_of(run, 0), *counts = json_object_get(root, "orientations");
    assert_contains(run.err, "mixed_orientations");
    assert_int_equal(json_integer_value(json_object_get(counts, "RAS")), 2);
    assert_int_equal(json_integer_value(json_object_get(counts, "RPS")), 1);
    json_decref(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_case_weighs_as_much_as_a_large_one),
        cmocka_unit_test(a_share_that_is_just_reached_counts),
        cmocka_unit_test(a_coarse_short_axis_takes_its_tenth_percentile),
        cmocka_unit_test(the_written_config_runs_from_anywhere),
        cmocka_unit_test(each_channel_is_measured_and_normalized_by_itself),
        cmocka_unit_test(without_labels_the_body_counts_and_a_bad_file_is_named),
        cmocka_unit_test(mixed_orientations_are_counted_and_announced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
