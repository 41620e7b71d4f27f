/* The first byte picks the settings and the rest is the file. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/scan_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0)
        fuzz_read_scan(fuzz_file("scan.npy", data + 1, size - 1), data[0]);
    return 0;
}

static void seed(const char *dtype, const char *order, const char *shape) {
    test_bytes voxels = test_encode(test_ramp(96, 0, 1), 96, "i2", false);
    test_bytes input =
        test_join(test_bytes_of(NULL, 1), test_npy_file(dtype, order, shape, voxels));
    fuzz_seed(input.data, input.size);
}

void fuzz_make_seeds(void) {
    seed("'<i2'", "False", "(2, 3, 4)");
    seed("'>f8'", "True", "(1, 2, 3, 4)");
    seed("'<f2'", "False", "(3, 4)");
    seed("'|u1'", "False", "(2, 3, 4, 3)");
}
