/* Whatever the voxels, the file inflates to them. These volumes reach every path of the device's
 * encoder, yet are small enough for compute-sanitizer's racecheck. */
#include "gzip/deflate/deflate.h"
#include "tests/support/gzip.h"

static void odd_sizes_of_every_width(void **state) {
    static const ctpipe_type widths[] = {CTPIPE_UINT8, CTPIPE_INT16, CTPIPE_RGB24, CTPIPE_FLOAT32};
    static const int64_t sizes[][3] = {{1, 1, 1}, {7, 9, 5}, {255, 1, 1}, {256, 1, 1}, {1, 257, 3}};
    for (size_t width = 0; width < CT_COUNT(widths); width++)
        for (size_t i = 0; i < CT_COUNT(sizes); i++) {
            ctpipe_volume volume =
                test_patchwork(widths[width], sizes[i][0], sizes[i][1], sizes[i][2]);
            for (ct_compression kind = CT_COMPRESSION_FAST; kind <= CT_COMPRESSION_NONE; kind++)
                test_round_trips(&volume, kind);
        }
}

/* Mostly zeros, which are quick, with a patch at the start of each 32 KiB that a warp takes. */
static void a_coded_chunk_is_followed_by_a_stored_one(void **state) {
    ctpipe_volume volume = test_volume(CTPIPE_FLOAT32, 67, CT_DEFLATE_CHUNK / 4 / 67 + 5, 1);
    ctpipe_volume patch = test_patchwork(CTPIPE_FLOAT32, 67, 5, 1);
    uint8_t *bytes = volume.voxels;
    for (size_t at = 0; at < CT_DEFLATE_CHUNK; at += 32768)
        memcpy(bytes + at, patch.voxels, test_volume_bytes(&patch));
    test_noise(bytes + CT_DEFLATE_CHUNK, test_volume_bytes(&volume) - CT_DEFLATE_CHUNK, 1);
    assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), 1, CT_DEFLATE_CHUNK / 8);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(odd_sizes_of_every_width),
        cmocka_unit_test(a_coded_chunk_is_followed_by_a_stored_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
