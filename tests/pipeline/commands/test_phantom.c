#include "io/file/file.h"
#include "kernels/phantom/phantom.h"
#include "tests/support/support.h"

typedef struct phantom {
    ctpipe_volume image, labels;
} phantom;

static phantom generate(int64_t nx, int64_t ny, int64_t nz, int threads, ct_simd simd) {
    phantom made = {test_volume(CTPIPE_INT16, nx, ny, nz), test_volume(CTPIPE_UINT8, nx, ny, nz)};
    made.image.grid = made.labels.grid = ct_phantom_grid((int64_t[]){nx, ny, nz});
    ct_exec *exec = test_exec_new("cpu", threads, simd);
    assert_ok(ct_phantom(exec, made.image.grid.size, made.image.voxels, made.labels.voxels),
              exec->error);
    test_exec_free(exec);
    return made;
}

static ct_checksum checksum_of(const ctpipe_volume *volume) {
    return ct_checksum_of(volume->voxels, ct_volume_bytes(&volume->grid, volume->type));
}

/* The sums pin the voxels down, since users' results are compared across machines and releases. */
static void the_voxels_are_the_same_everywhere(void **state) {
    for (ct_simd simd = CT_SIMD_PLAIN; simd <= ct_simd_best(); simd++) {
        phantom made = generate(531, 47, 13, 1 + 2 * (int)simd, simd);
        assert_string_equal(checksum_of(&made.image).text, "xxh3:cbe909f249a5876af822bd98aff6bd3d");
        assert_string_equal(checksum_of(&made.labels).text,
                            "xxh3:4880a36662dbf509e94abfb6bdbf0715");
    }
}

typedef struct organ {
    double millilitres, hu, x, z;
} organ;

static organ measure(const phantom *made, int label) {
    const ctpipe_grid *grid = &made->image.grid;
    const int64_t *size = grid->size;
    organ sum = {0};
    double count = 0;
    for (int64_t i = 0; i < ct_voxel_count(grid); i++) {
        if (((const uint8_t *)made->labels.voxels)[i] != label)
            continue;
        int64_t row = i / size[0], slice = row / size[1];
        double world[3];
        ct_grid_world(grid, (double[]){i % size[0], row % size[1], slice}, world);
        sum.hu += ((const int16_t *)made->image.voxels)[i];
        sum.x += world[0];
        sum.z += world[2];
        count++;
    }
    assert_true(count > 0);
    return (organ){count * grid->spacing[0] * grid->spacing[1] * grid->spacing[2] / 1000,
                   sum.hu / count, sum.x / count, sum.z / count};
}

static void organs_lie_where_a_patient_has_them(void **state) {
    phantom made = generate(96, 80, 64, 2, ct_simd_best());
    organ right = measure(&made, CT_PHANTOM_RIGHT_LUNG),
          left = measure(&made, CT_PHANTOM_LEFT_LUNG);
    organ liver = measure(&made, CT_PHANTOM_LIVER), heart = measure(&made, CT_PHANTOM_HEART);
    assert_true(right.x > 50 && left.x < -50 && liver.x > 30 && heart.x < -10);
    assert_true(measure(&made, CT_PHANTOM_SPLEEN).x < -50);
    assert_true(measure(&made, CT_PHANTOM_NODULE).x > 50);
    assert_true(right.z > heart.z && heart.z > liver.z);
    assert_true(right.hu > -900 && right.hu < -700 && liver.hu > 40 && liver.hu < 130);
    assert_true(measure(&made, CT_PHANTOM_BONE).hu > 300);
    assert_in_range(right.millilitres + left.millilitres, 3000, 6000);

    phantom coarser = generate(41, 53, 37, 2, ct_simd_best());
    assert_true(fabs(measure(&coarser, CT_PHANTOM_LIVER).millilitres / liver.millilitres - 1) <
                0.05);
}

static void the_command_writes_image_and_labels(void **state) {
    const char *folder = test_folder();
    test_process run =
        test_ctpipe(folder, "phantom", "a.nii.gz", "--size", "33,1,7", "--labels", "l/a.nii");
    assert_int_equal(run.status, 0);
    phantom expected = generate(33, 1, 7, 1, CT_SIMD_PLAIN);
    ctpipe_volume image = test_load(test_format("%s/a.nii.gz", folder));
    ctpipe_volume labels = test_load(test_format("%s/l/a.nii", folder));
    assert_true(ct_grid_matches(&image.grid, &expected.image.grid));
    assert_string_equal(checksum_of(&image).text, checksum_of(&expected.image).text);
    assert_string_equal(checksum_of(&labels).text, checksum_of(&expected.labels).text);
}

static void bad_requests_write_nothing(void **state) {
    static const char *const requests[][2] = {
        {"--size", "8,8"},     {"--size", "8,8,8,8"},
        {"--size", "0,8,8"},   {"--size", "-1,8,8"},
        {"--size", "8.5,8,8"}, {"--size", "99999999999999999999,8,8"},
        {"--labels", "a.nii"}, {"--size", "100000,100000,100000"},
        {"--labels", "l.png"}};
    const char *folder = test_folder();
    for (size_t i = 0; i < CT_COUNT(requests); i++) {
        test_process run = test_ctpipe(folder, "phantom", "a.nii", requests[i][0], requests[i][1]);
        assert_int_equal(run.status, 2);
        assert_false(test_exists(test_format("%s/a.nii", folder)));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_voxels_are_the_same_everywhere),
        cmocka_unit_test(organs_lie_where_a_patient_has_them),
        cmocka_unit_test(the_command_writes_image_and_labels),
        cmocka_unit_test(bad_requests_write_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
