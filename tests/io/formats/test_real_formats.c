/* Files from other projects' test suites read as niftilib reads them. check_with_peers.py holds
 * them against nibabel. */
#include "tests/support/scan_reading.h"

#include <nifti2_io.h>

static const char *const NAMES[] = {"anatomical.nii",           "example_nifti2.nii.gz",
                                    "functional.nii",           "minimal.hdr",
                                    "resampled_anat_moved.nii", "standard.nii.gz"};

static double stored_value(const nifti_image *image, int64_t index) {
    switch (image->datatype) {
    case DT_UINT8: return ((const uint8_t *)image->data)[index];
    case DT_INT16: return ((const int16_t *)image->data)[index];
    default:
        assert_int_equal(image->datatype, DT_FLOAT32);
        return ((const float *)image->data)[index];
    }
}

static void every_frame_agrees(void **state) {
    for (size_t n = 0; n < CT_COUNT(NAMES); n++) {
        const char *path = test_data(test_format("formats/%s", NAMES[n]));
        nifti_image *image = nifti_image_read(path, 1);
        assert_non_null(image);
        int64_t count = image->nx * image->ny * image->nz;
        double *values = test_memory((size_t)count * sizeof *values);
        /* niftilib turns NaN into 0. */
        ct_read_settings settings = {.has_frame = true, .replaces_non_finite = true};
        for (; settings.frame < image->nvox / count; settings.frame++) {
            test_scan read = test_scan_read(path, &settings);
            assert_memory_equal(read.volume.grid.size, image->dim + 1, 3 * sizeof(int64_t));
            for (int64_t i = 0; i < count; i++) {
                values[i] = stored_value(image, settings.frame * count + i);
                if (image->scl_slope != 0)
                    values[i] = values[i] * image->scl_slope + image->scl_inter;
            }
            test_assert_values(&read.volume, read.volume.type, values);
            if (image->sform_code)
                test_assert_affine(&read.volume.grid, (const double *)image->sto_xyz.m, 0);
            else
                assert_contains(read.warnings, "no_orientation");
        }
        nifti_image_free(image);
    }
}

int main(void) {
    test_data("formats");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_frame_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
