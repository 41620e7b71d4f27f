/* The main job on a real scan, against the file's own bytes as zlib reads them. */
#include "tests/support/support.h"

#include <zlib.h>

enum { HEADER_BYTES = 352, SLICE = 512 * 512, SLICES = 135, SFORM_AT = 280 };

static const char *chest;

static const char *unpack(const char *path, size_t voxel_size) {
    unsigned size = HEADER_BYTES + (unsigned)voxel_size * SLICE * SLICES;
    char *bytes = test_memory(size + 1);
    gzFile file = gzopen(path, "rb");
    assert_int_equal(gzread(file, bytes, size + 1), size);
    assert_int_equal(gzclose(file), Z_OK);
    return bytes;
}

static void every_voxel_is_divided_exactly(void **state) {
    const char *folder = test_folder(), *config = TEST_SOURCE_DIR "/configs/normalize.yaml";
    test_process run =
        test_ctpipe(folder, "run", config, chest, "-o", ".", "--device", test_device());
    assert_int_equal(run.status, 0);
    const char *in = unpack(chest, 2), *out = unpack(test_format("%s/chest.nii.gz", folder), 4);
    for (int i = SFORM_AT / 4; i < SFORM_AT / 4 + 12; i++)
        assert_true(((const float *)in)[i] == ((const float *)out)[i]);
    const int16_t *values = (const int16_t *)(in + HEADER_BYTES);
    const float *divided = (const float *)(out + HEADER_BYTES);
    int max = INT16_MIN, wrong = 0;
    for (int i = 0; i < SLICE * SLICES; i++)
        max = CT_MAX(max, values[i]);
    for (int i = 0; i < SLICE * SLICES; i++)
        wrong += divided[i] != (float)values[i] / (float)max;
    assert_int_equal(wrong, 0);
    for (int z = 0; z <= SLICES; z++)
        assert_int_equal(test_exists(test_format("%s/chest/axial_%04d.png", folder, z)),
                         z < SLICES);
}

int main(void) {
    test_devices();
    chest = test_data("ct/chest.nii.gz");
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_voxel_is_divided_exactly)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
