/* A real series from a gantry tilted by 18.5 degrees. */
#include "tests/support/geometry.h"

static const char *series;

static void every_order_keeps_the_eight_slices(void **state) {
    const char *folder = test_folder();
    test_write_text(test_format("%s/config.yaml", folder),
                    "stages: [{write_nifti: {path: a.nii}}]");
    test_process run = test_ctpipe(folder, "run", "config.yaml", series, "-o", "out");
    assert_int_equal(run.status, 0);
    ctpipe_volume image = test_load(test_format("%s/out/a.nii", folder));
    /* Seven steps of 2.5 mm drift by 17.5 sin(18.5) = 5.55 mm, or 11.5 pixels of 0.482 mm. */
    ctpipe_grid grid =
        test_apply("[{reorient: {to: RSA}}, untilt, reorient]", &image, NULL).volumes[0].grid;
    assert_string_equal(
        test_format("%dx%dx%d", (int)grid.size[0], (int)grid.size[1], (int)grid.size[2]),
        "512x524x8");
    ctpipe_volume strip = test_apply("[{fit: {size: [16, 0, 0]}}]", &image, NULL).volumes[0];
    test_assert_untilts_alike(&strip, NULL);
    test_outcome first = test_apply("[untilt, {reorient: {to: IRP}}]", &strip, NULL);
    test_outcome last = test_apply("[{reorient: {to: IRP}}, untilt]", &strip, NULL);
    test_assert_same_volume(&first.volumes[CTPIPE_IMAGE], &last.volumes[CTPIPE_IMAGE]);
}

int main(void) {
    test_devices();
    series = test_data("dicom/tilted_phantom");
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_order_keeps_the_eight_slices)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
