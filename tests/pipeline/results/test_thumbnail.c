#include "kernels/phantom/phantom.h"
#include "pipeline/results/files/thumbnail.h"
#include "pipeline/results/record/record.h"
#include "tests/support/pictures.h"

enum { SIDE = CT_THUMBNAIL_SIDE };

/* The thumbnail in the record of a run, decoded by coreutils. */
static test_picture thumbnail_of(const ctpipe_volume *image, const ctpipe_volume *labels,
                                 size_t *length) {
    const char *folder = test_folder();
    test_save(test_format("%s/a.nii", folder), image);
    if (labels)
        test_save(test_format("%s/l.nii", folder), labels);
    test_write_text(test_format("%s/config.yaml", folder),
                    "input: a.nii\noutput: out\nstages: [write_nifti]\n");
    test_process run = test_ctpipe(folder, "run", "config.yaml", "--device", test_device(),
                                   "--labels", labels ? "l.nii" : "none");
    assert_int_equal(run.status, 0);

    ct_arena arena = {0};
    ct_record record;
    ctpipe_error error;
    assert_ok(ct_record_load(&arena, test_format("%s/out/records/a.json", folder), &record, &error),
              &error);
    assert_non_null(record.thumbnail);
    *length = strlen(record.thumbnail);
    test_write_text(test_format("%s/text", folder), record.thumbnail);
    ct_arena_free(&arena);
    run = test_spawn(folder, (const char *[]){"/bin/sh", "-c", "base64 -d text >a.png", NULL});
    assert_int_equal(run.status, 0);
    test_picture picture = test_load_png(test_format("%s/a.png", folder));
    assert_int_equal(picture.width, 3 * SIDE);
    assert_int_equal(picture.height, SIDE);
    return picture;
}

/* The patient's right half is bright, and the front half of that is labelled. */
static void it_shows_three_planes_with_labels(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_FLOAT32, 10, 10, 5);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 10, 10, 5);
    for (int i = 0; i < 500; i++) {
        ((float *)image.voxels)[i] = i % 10 >= 5 ? 2.0f : -1.0f;
        ((uint8_t *)labels.voxels)[i] = i % 10 >= 5 && i / 10 % 10 >= 5;
    }
    size_t length;
    test_picture picture = thumbnail_of(&image, &labels, &length);
    /* Label 1 tints white to 255, 201, 201, and the palette's nearest is 204. */
    static const int expected[][3] = {{20, 20, 204},
                                      {20, 60, 255},
                                      {60, 20, 0},
                                      {SIDE + 20, 40, 204},
                                      {SIDE + 60, 40, 0},
                                      {SIDE + 20, 10, 0},
                                      {2 * SIDE + 20, 40, 204},
                                      {2 * SIDE + 60, 40, 255}};
    for (size_t i = 0; i < CT_COUNT(expected); i++) {
        assert_int_equal(test_pixel(&picture, expected[i][0], expected[i][1], 0),
                         expected[i][2] ? 255 : 0);
        assert_int_equal(test_pixel(&picture, expected[i][0], expected[i][1], 1), expected[i][2]);
    }
}

static void that_of_a_scan_is_small(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_INT16, 96, 96, 80);
    ctpipe_volume labels = test_volume(CTPIPE_UINT8, 96, 96, 80);
    image.grid = labels.grid = ct_phantom_grid(image.grid.size);
    ct_exec *exec = test_exec_new("cpu", 2, ct_simd_best());
    assert_ok(ct_phantom(exec, image.grid.size, image.voxels, labels.voxels), exec->error);
    test_exec_free(exec);
    size_t length;
    thumbnail_of(&image, &labels, &length);
    assert_in_range(length, 2000, 8192);
}

static void one_colour_voxel_fills_it(void **state) {
    ctpipe_volume image = test_volume(CTPIPE_RGB24, 1, 1, 1);
    memcpy(image.voxels, (uint8_t[]){51, 102, 255}, 3);
    size_t length;
    test_picture picture = thumbnail_of(&image, NULL, &length);
    for (size_t i = 0; i < picture.size; i += 3)
        assert_memory_equal(picture.bytes + i, image.voxels, 3);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_shows_three_planes_with_labels),
        cmocka_unit_test(that_of_a_scan_is_small),
        cmocka_unit_test(one_colour_voxel_fills_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
