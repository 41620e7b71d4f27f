/* Volumes of many chunks, and the sizes that each kind of repeat should give. */
#include "gzip/deflate/block.h"
#include "gzip/deflate/deflate.h"
#include "tests/support/gzip.h"

static const ctpipe_type widths[] = {CTPIPE_UINT8, CTPIPE_INT16, CTPIPE_RGB24, CTPIPE_FLOAT32};

static void many_chunks_of_every_width(void **state) {
    for (size_t i = 0; i < CT_COUNT(widths); i++)
        for (ct_compression kind = CT_COMPRESSION_FAST; kind <= CT_COMPRESSION_NONE; kind++) {
            ctpipe_volume whole = test_patchwork(widths[i], 64, 64, 64);
            ctpipe_volume odd = test_patchwork(widths[i], 513, 131, 5);
            test_round_trips(&whole, kind);
            test_round_trips(&odd, kind);
        }
}

static void constant_volumes_shrink_a_hundredfold(void **state) {
    for (size_t i = 0; i < CT_COUNT(widths); i++) {
        ctpipe_volume volume = test_volume(widths[i], 101, 99, 61);
        size_t width = ct_type_size(widths[i]), size = test_volume_bytes(&volume);
        for (size_t at = 0; at < size; at++)
            ((uint8_t *)volume.voxels)[at] = (uint8_t)(0x30 + at % width);
        assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), 1, size / 100);
    }
}

static void noise_is_stored(void **state) {
    ctpipe_volume volume = test_volume(CTPIPE_INT16, 301, 300, 3);
    size_t size = test_volume_bytes(&volume), framing = 5 * (size / 32768 + 1) + 64;
    test_noise(volume.voxels, size, 1);
    assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), size, size + framing);
}

static void stored_and_coded_chunks_alternate(void **state) {
    ctpipe_volume volume = test_patchwork(CTPIPE_UINT8, 512, CT_DEFLATE_CHUNK / 512 + 1, 5);
    for (size_t chunk = 1; chunk < 5; chunk += 2)
        test_noise((uint8_t *)volume.voxels + chunk * CT_DEFLATE_CHUNK, CT_DEFLATE_CHUNK, chunk);
    assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), 2 * CT_DEFLATE_CHUNK,
                    4 * CT_DEFLATE_CHUNK);
}

static void rows_match_up_to_the_edge_of_the_window(void **state) {
    static const int64_t rows[] = {1001, 32767, 32768, 32769, 32772};
    for (size_t i = 0; i < CT_COUNT(rows); i++) {
        ctpipe_volume volume = test_volume(CTPIPE_UINT8, rows[i], 8, 1);
        for (int y = 0; y < 8; y++)
            test_noise((uint8_t *)volume.voxels + y * rows[i], rows[i], 2);
        size_t size = test_round_trips(&volume, CT_COMPRESSION_FAST);
        assert_true(rows[i] > 32768 || size < 2 * (size_t)rows[i]);
    }
}

static void earlier_equal_values_are_found(void **state) {
    ctpipe_volume volume = test_volume(CTPIPE_FLOAT32, 200, 200, 5);
    uint32_t palette[64];
    test_noise((uint8_t *)palette, sizeof palette, 3);
    uint64_t seed = 4;
    for (int64_t i = 0; i < ct_voxel_count(&volume.grid); i++)
        ((uint32_t *)volume.voxels)[i] = palette[test_random(&seed) % CT_COUNT(palette)];
    /* Literals alone would take seven bits a byte. */
    assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), 1,
                    test_volume_bytes(&volume) / 3);
}

/* Noise among zeros, and a copy of it, at and just past the last distance of each symbol. */
static void matches_of_every_length_and_range_of_distances(void **state) {
    enum { GROUP_WORDS = CT_DEFLATE_GROUP / 4, FARTHEST = 32768 / 4 };
    for (size_t words = 1; words <= GROUP_WORDS; words++) {
        ctpipe_volume volume = test_volume(CTPIPE_INT32, 64, 64, 16);
        uint32_t *copy = volume.voxels;
        memset(copy, 0, test_volume_bytes(&volume));
        for (size_t edge = 1; edge <= FARTHEST;
             edge += CT_MAX(1U << ct_highest_bit(edge) >> 1, 1)) {
            size_t distance = CT_MAX(edge + words % 2, words);
            copy += (distance / GROUP_WORDS + 2) * GROUP_WORDS;
            test_noise((uint8_t *)(copy - distance), 4 * words, edge);
            memcpy(copy, copy - distance, 4 * words);
        }
        test_round_trips(&volume, CT_COMPRESSION_FAST);
    }
}

/* Each value is half as common as the one before, so an unlimited code would pass 15 bits. The
 * other bytes of each word keep it from matching. */
static void steep_histograms_meet_the_length_limit(void **state) {
    ctpipe_volume volume = test_volume(CTPIPE_INT32, 256, 256, 2);
    uint32_t *words = volume.voxels;
    for (uint32_t i = 0; i < 256 * 256 * 2; i++) {
        uint32_t place = i % 65536;
        words[i] = (uint32_t)__builtin_ctz(place + 1) | (32 + place % 31) << 8 |
                   (32 + place / 31 % 31) << 16 | (32 + place / 961 % 31) << 24;
    }
    assert_in_range(test_round_trips(&volume, CT_COMPRESSION_FAST), 1,
                    test_volume_bytes(&volume) * 3 / 4);
}

/* More than a device hands to the host at once. A chunk without its window would add 6%. */
static void small_chunks_see_the_window_before_them(void **state) {
    ctpipe_volume volume = test_volume(CTPIPE_INT16, 10000, 1750, 1);
    for (int y = 0; y < 1750; y++)
        test_noise((uint8_t *)volume.voxels + y * 20000, 20000, 5);
    ct_exec *exec = test_exec_new(test_device(), 2, ct_simd_best());
    assert_true(test_size_ratio(exec, &volume, CT_COMPRESSION_SMALL, 6) <= 1.02);
    test_exec_free(exec);
}

int main(void) {
    test_devices();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(many_chunks_of_every_width),
        cmocka_unit_test(constant_volumes_shrink_a_hundredfold),
        cmocka_unit_test(noise_is_stored),
        cmocka_unit_test(stored_and_coded_chunks_alternate),
        cmocka_unit_test(rows_match_up_to_the_edge_of_the_window),
        cmocka_unit_test(earlier_equal_values_are_found),
        cmocka_unit_test(matches_of_every_length_and_range_of_distances),
        cmocka_unit_test(steep_histograms_meet_the_length_limit),
        cmocka_unit_test(small_chunks_see_the_window_before_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
