#include "gzip/compress.h"
#include "tests/support/support.h"

#include <zlib.h>

static _Alignas(64) uint8_t workspace[CT_COMPRESS_WORKSPACE];

static uint8_t *random_bytes(size_t size, uint32_t values) {
    uint8_t *bytes = test_memory(size);
    uint64_t seed = size;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(test_random(&seed) % values);
    return bytes;
}

static void zlib_reads_the_stream_within_its_bound(void **state) {
    static const size_t sizes[] = {1, 7, 4097, 65535, 65536, 700001};
    static const uint8_t end[] = {CT_COMPRESS_END};
    static const uint32_t values[] = {1, 5, 256};
    for (size_t i = 0; i < CT_COUNT(sizes); i++)
        for (size_t j = 0; j < CT_COUNT(values); j++) {
            uint8_t *bytes = random_bytes(sizes[i], values[j]), *plain = test_memory(sizes[i]);
            uint8_t *packed = test_memory(ct_compress_bound(sizes[i]) + sizeof end);
            size_t size = ct_compress_small(bytes, sizes[i], 0, packed, workspace);
            assert_in_range(size, 1, ct_compress_bound(sizes[i]));
            memcpy(packed + size, end, sizeof end);
            z_stream stream = {.next_in = packed,
                               .avail_in = (uInt)(size + sizeof end),
                               .next_out = plain,
                               .avail_out = (uInt)sizes[i]};
            assert_int_equal(inflateInit2(&stream, -MAX_WBITS), Z_OK);
            assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
            assert_int_equal(stream.total_out, sizes[i]);
            inflateEnd(&stream);
            assert_memory_equal(plain, bytes, sizes[i]);
        }
}

static void what_the_workspace_held_does_not_matter(void **state) {
    enum { SIZE = 200000 };
    uint8_t *bytes = random_bytes(SIZE, 5);
    uint8_t *first = test_memory(ct_compress_bound(SIZE));
    uint8_t *again = test_memory(ct_compress_bound(SIZE));
    size_t size = ct_compress_small(bytes, SIZE, 0, first, workspace);
    for (uint32_t word = 0; word < 16; word++) {
        for (size_t at = 0; at < sizeof workspace; at += sizeof word)
            memcpy(workspace + at, &word, sizeof word);
        assert_int_equal(ct_compress_small(bytes, SIZE, 0, again, workspace), size);
        assert_memory_equal(first, again, size);
    }
}

static void crc_has_the_standard_check_value(void **state) {
    assert_int_equal(ct_crc32(ct_crc32(0, "1234", 4), "56789", 5), 0xcbf43926);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zlib_reads_the_stream_within_its_bound),
        cmocka_unit_test(what_the_workspace_held_does_not_matter),
        cmocka_unit_test(crc_has_the_standard_check_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
