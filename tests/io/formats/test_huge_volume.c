/* Over 2^31 voxels and over 4 GiB, in and out through the program. It needs 5 GiB of memory and of
 * disk, and runs only with CTPIPE_TEST_SLOW=1. */
#include "tests/support/scan_files.h"

#include <stdlib.h>
#include <zlib.h>

enum { WIDTH = 1031, HEIGHT = 1021, DEPTH = 2053, SLICE = WIDTH * HEIGHT, HEADER = 352 };
_Static_assert((int64_t)SLICE *DEPTH > (int64_t)1 << 31, "the volume must pass both marks");

/* Long runs pack quickly, and no two slices are alike. The maximum is the very last voxel. */
static void fill_slice(int16_t *slice, int z, int ceiling) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            slice[y * WIDTH + x] = (int16_t)(z + y / 8 - 1024);
    slice[z] = -2000;
    if (z == DEPTH - 1)
        slice[SLICE - 1] = (int16_t)ceiling;
}

static void write_input(const char *path, int16_t *slice) {
    test_nifti nifti = test_nifti_default();
    memcpy(nifti.dim, (int64_t[]){3, WIDTH, HEIGHT, DEPTH}, 4 * sizeof(int64_t));
    nifti.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    gzFile file = gzopen(path, "wb1");
    assert_int_equal(gzwrite(file, test_nifti_header(&nifti).data, HEADER), HEADER);
    for (int z = 0; z < DEPTH; z++) {
        fill_slice(slice, z, 31000);
        assert_int_equal(gzfwrite(slice, sizeof *slice, SLICE, file), SLICE);
    }
    assert_int_equal(gzclose(file), Z_OK);
}

/* zlib reads plain files too, and checks the CRC and the wrapped length of the others. */
static void check_output(const char *path, int16_t *expected) {
    int16_t *slice = test_memory(SLICE * sizeof *slice);
    gzFile file = gzopen(path, "rb");
    assert_int_equal(gzread(file, slice, HEADER), HEADER);
    assert_memory_equal(slice + 20, ((int16_t[]){3, WIDTH, HEIGHT, DEPTH}), 4 * sizeof *slice);
    for (int z = 0; z < DEPTH; z++) {
        fill_slice(expected, z, 3000);
        assert_int_equal(gzfread(slice, sizeof *slice, SLICE, file), SLICE);
        if (memcmp(slice, expected, SLICE * sizeof *slice) != 0)
            fail_msg("slice %d of %s differs", z, path);
    }
    assert_int_equal(gzread(file, slice, 1), 0);
    assert_int_equal(gzclose(file), Z_OK);
}

static void assert_runs(const char *folder, const char *config) {
    test_write_text(test_format("%s/config.yaml", folder), config);
    test_process run = test_ctpipe(folder, "run", "config.yaml", "--device", "cpu");
    if (run.status != 0)
        fail_msg("%s", run.err);
}

static void gzip_to_plain_and_back(void **state) {
    const char *folder = test_folder();
    int16_t *slice = test_memory(SLICE * sizeof *slice);
    write_input(test_format("%s/huge.nii.gz", folder), slice);
    assert_runs(folder, "{input: huge.nii.gz, output: plain, stages: "
                        "[max, clip: {max: 3000}, write_nifti: {path: huge.nii}]}");
    assert_contains(test_read(test_format("%s/plain/records/huge.json", folder), NULL),
                    "\"max\": 31000");
    assert_runs(folder, "{input: plain/huge.nii, output: packed, stages: [write_nifti]}");
    check_output(test_format("%s/plain/huge.nii", folder), slice);
    check_output(test_format("%s/packed/huge.nii.gz", folder), slice);
}

int main(void) {
    const char *slow = getenv("CTPIPE_TEST_SLOW");
    if (!slow || strcmp(slow, "1") != 0) {
        print_message("skipped: set CTPIPE_TEST_SLOW=1\n");
        return TEST_SKIPPED;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gzip_to_plain_and_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
