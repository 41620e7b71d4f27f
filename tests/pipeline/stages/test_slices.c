/* A file for each slice, for 2D networks. */
#include "tests/support/batch.h"
#include "tests/support/geometry.h"
#include "tests/support/pictures.h"

#include <string.h>

#define INPUT "{image: \"scans/{case}.nii\", labels: \"labels/{case}.nii\"}"

/* 20 x 4 x 5 voxels of 1 x 2 x 3 mm, stored as LAS, each holding its own number. Two have labels.
 */
static const char *new_project(bool has_labels) {
    const char *project = test_folder();
    ctpipe_grid grid = ct_grid_make((int64_t[]){20, 4, 5}, (double[]){1, 2, 3});
    grid.affine[0][0] = -1;
    ctpipe_volume image = test_filled(CTPIPE_INT16, grid, 0),
                  labels = test_filled(CTPIPE_INT16, grid, 0);
    for (int i = 0; i < 400; i++)
        test_set_voxel(&image, i, i);
    test_set_voxel(&labels, (1 * 4 + 3) * 20 + 17, has_labels ? 256 : 0);
    test_set_voxel(&labels, (4 * 4 + 0) * 20 + 0, has_labels ? -1 : 0);
    test_save(batch_path(project, "scans/a.nii"), &image);
    test_save(batch_path(project, "labels/a.nii"), &labels);
    return project;
}

static test_process run(const char *project, const char *input, const char *stages, int status) {
    batch_config(project, input, stages);
    test_process process = test_ctpipe(project, "run", "config.yaml", "--device", test_device());
    if (process.status != status)
        fail_msg("status %d: %s", process.status, process.err);
    return process;
}

static const int16_t *read_array(const char *project, const char *path, const char *shape) {
    const char *bytes = test_read(batch_path(project, path), NULL);
    assert_contains(bytes + 10, test_format("'<i2', 'fortran_order': False, 'shape': %s", shape));
    return (const void *)(bytes + 10 + (uint8_t)bytes[8]);
}

static void a_slice_is_the_array_without_one_axis(void **state) {
    const char *project = new_project(true);
    run(project, "{image: \"scans/{case}.nii\", channels: {twin: \"scans/{case}.nii\"}}",
        "[write_npy: {path: \"all/{slice}.npy\"},"
        " write_npy: {path: \"{plane}/{slice}.npy\", plane: sagittal, slices: [2]},"
        " rescale: {scale: -1, channel: twin}, cast: {type: int16, channel: twin},"
        " write_npy: {path: \"{plane}/{slice}.npy\", plane: coronal, slices: middle, channel: "
        "all}]",
        0);
    for (int z = 0; z < 5; z++) {
        const int16_t *axial = read_array(project, test_format("out/all/%04d.npy", z), "(4, 20)");
        for (int i = 0; i < 80; i++)
            assert_int_equal(axial[i], z * 80 + i);
    }
    /* Slices count toward the right, which is against x here. */
    const int16_t *sagittal = read_array(project, "out/sagittal/0002.npy", "(5, 4)");
    for (int i = 0; i < 20; i++)
        assert_int_equal(sagittal[i], i * 20 + 17);
    const int16_t *coronal = read_array(project, "out/coronal/0002.npy", "(2, 5, 20)");
    for (int i = 0; i < 100; i++) {
        assert_int_equal(coronal[i], i / 20 * 80 + 40 + i % 20);
        assert_int_equal(coronal[100 + i], -coronal[i]);
    }
}

static void only_slices_with_a_label_are_written(void **state) {
    const char *project = new_project(true);
    const char *const expected[][3] = {
        {"axial", "0001", "0004"}, {"coronal", "0000", "0003"}, {"sagittal", "0002", "0019"}};
    for (size_t i = 0; i < CT_COUNT(expected); i++) {
        const char *const *names = expected[i];
        run(project, INPUT,
            test_format("[write_npy: {path: \"s/{slice}.npy\", plane: %s, slices: labelled},"
                        " write_png: {path: \"s/{slice}.png\", plane: %s, slices: labelled}]",
                        names[0], names[0]),
            0);
        assert_string_equal(batch_files(project, "out/s"),
                            test_format("%s.npy\n%s.png\n%s.npy\n%s.png\n", names[1], names[1],
                                        names[2], names[2]));
    }
    const char *montage = "[write_png: {layout: montage, slices: labelled}]";
    assert_contains(run(project, NULL, montage, 2).err, "needs labels");
    project = new_project(false);
    assert_contains(run(project, INPUT, montage, 0).err, "no slice holds a label");
    assert_int_equal(batch_record(project, "a").output_count, 0);
}

static void a_picture_can_have_one_pixel_for_each_voxel(void **state) {
    const char *project = new_project(true);
    run(project, INPUT,
        "[write_png: {path: a.png, slices: [0], pixels: voxels, window: {center: 127.5, width: "
        "255}}]",
        0);
    test_picture picture = test_load_png(batch_path(project, "out/a.png"));
    assert_true(picture.width == 20 && picture.height == 4);
    for (int i = 0; i < 80; i++)
        assert_int_equal(test_pixel(&picture, i % 20, 3 - i / 20, 0), i);
}

static void a_capture_keeps_its_placeholder(void **state) {
    const char *project = new_project(true);
    run(project, "{image: \"s{slice}/{plane}.nii\", case: x}",
        "[write_npy: {path: \"{slice}_{plane}.npy\"}]", 0);
    read_array(project, "out/cans_a.npy", "(5, 4, 20)");
    const char *input = "{image: \"s{slice}/{case}.nii\"}";
    assert_contains(run(project, input, "[write_npy: {path: \"{slice}.npy\", slices: all}]", 1).err,
                    "give the capture another name");
    input = "{image: \"s{patch}/{case}.nii\"}";
    assert_contains(run(project, input, "[write_patches: {size: 4, stride: 4}]", 1).err,
                    "give the capture another name");
    assert_contains(run(project, NULL, "[write_npy: {slices: all}]", 2).err,
                    "put {slice} in the path");
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_is_the_array_without_one_axis),
        cmocka_unit_test(only_slices_with_a_label_are_written),
        cmocka_unit_test(a_picture_can_have_one_pixel_for_each_voxel),
        cmocka_unit_test(a_capture_keeps_its_placeholder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
