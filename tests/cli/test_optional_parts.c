/* A build without CUDA or GDCM says how to get them, and one with them does not. .ci/run has builds
 * of both kinds. */
#include "tests/support/dicom_files.h"

#include <string.h>

static void cuda_needs_the_toolkit(void **state) {
    const char *folder = test_folder();
    assert_int_equal(test_ctpipe(folder, "phantom", "a.nii", "--size", "8,8,8").status, 0);
    const char *said =
        test_ctpipe(folder, "convert", "a.nii", "b.nii", "max", "--device", "cuda").err;
    assert_int_equal(!strstr(said, "install the CUDA toolkit and build again"), CT_HAVE_CUDA);
}

static void dicom_needs_gdcm(void **state) {
    const char *folder = test_folder();
    test_dicom_write_series(folder, "s", test_dicom_slice(0), 3);
    test_process process = test_ctpipe(folder, "info", ".");
    assert_int_equal(!strstr(process.err, "build again with -DCTPIPE_DICOM=ON"), CT_HAVE_DICOM);
    assert_int_equal(process.status == 0, CT_HAVE_DICOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cuda_needs_the_toolkit),
                                       cmocka_unit_test(dicom_needs_gdcm)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
