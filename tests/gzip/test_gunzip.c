/* Unpacking in pieces, against zlib. test_unpack compares the bytes. */
#include "gzip/gunzip.h"
#include "io/file/reader.h"
#include "tests/support/gunzip.h"

#include <string.h>
#include <zlib.h>

/* The shortest that have words of 10 bits, which the search looks for. */
static const test_packing SHORT_BLOCKS = {6, Z_DEFAULT_STRATEGY, 4, 0, 0};

/* A device has its own size of piece, and does not tell how much it guessed. */
static bool is_on_device(void) {
    return strcmp(test_device(), "cuda") == 0;
}

static test_unpacking unpack_on(ct_exec *exec, test_bytes packed, size_t piece_bytes) {
    static const char *path;
    if (!path)
        path = test_format("%s/file.gz", test_folder());
    test_write(path, packed.data, packed.size);
    return test_unpack(exec, path, packed.data, packed.size, piece_bytes);
}

/* Each call has other threads and another width. */
static test_unpacking unpack(test_bytes packed, size_t piece_bytes) {
    static int calls;
    calls++;
    ct_exec *exec = test_exec_new(test_device(), (int[]){1, 2, 3, 8}[calls % 4],
                                  (ct_simd)(calls / 4 % (int)(ct_simd_best() + 1)));
    test_unpacking result = unpack_on(exec, packed, piece_bytes);
    test_exec_free(exec);
    return result;
}

static void every_make_of_stream_is_taken(void **state) {
    const test_packing packings[] = {
        {0, Z_DEFAULT_STRATEGY, 8, 0, 0},
        {1, Z_DEFAULT_STRATEGY, 8, 0, 0},
        {6, Z_DEFAULT_STRATEGY, 1, 0, 0},
        {9, Z_DEFAULT_STRATEGY, 9, 0, 0},
        {6, Z_FILTERED, 4, 0, 0},
        {6, Z_HUFFMAN_ONLY, 9, 0, 0},
        {6, Z_RLE, 5, 0, 0},
        {6, Z_FIXED, 5, 0, 0},
        {4, Z_DEFAULT_STRATEGY, 8, Z_SYNC_FLUSH, 5000},
        {4, Z_DEFAULT_STRATEGY, 8, Z_FULL_FLUSH, 20000},
        {4, Z_DEFAULT_STRATEGY, 8, Z_PARTIAL_FLUSH, 90},
        {4, Z_DEFAULT_STRATEGY, 8, Z_BLOCK, 1000},
    };
    for (int content = 0; content < TEST_CONTENT_COUNT; content++) {
        test_bytes plain = test_content_bytes(content, 150000);
        for (size_t i = 0; i < CT_COUNT(packings); i++) {
            test_bytes packed = test_pack(plain, packings[i]);
            for (size_t piece = 333; piece < 30000; piece *= 9)
                assert_true(unpack(packed, piece).in_pieces);
        }
    }
}

/* Each is too long to be taken unless starts are found all through it. */
static void long_streams_are_shared_out(void **state) {
    const test_content contents[] = {TEST_TISSUE, TEST_FLOATS, TEST_RUNS, TEST_SKEWED};
    for (size_t i = 0; i < CT_COUNT(contents); i++) {
        test_bytes plain =
            test_content_bytes(contents[i], (contents[i] == TEST_RUNS ? 16 : 3) * CT_MIB + i);
        assert_true(unpack(test_pack(plain, (test_packing){1, .memory = 9}), 0).in_pieces);
        test_packing flushed = {4, Z_DEFAULT_STRATEGY, 6, Z_SYNC_FLUSH, 131072};
        assert_true(unpack(test_pack(plain, flushed), 0).in_pieces);
    }
}

static void the_stream_may_end_anywhere_in_a_part(void **state) {
    for (size_t size = is_on_device(); size < 600; size += 1 + size / 200) {
        test_bytes plain = test_content_bytes(TEST_TISSUE, size);
        assert_true(unpack(test_pack(plain, SHORT_BLOCKS), 16).in_pieces);
        assert_true(unpack(test_pack(plain, (test_packing){.memory = 8}), 16).in_pieces);
    }
}

static void nearly_all_is_decoded_from_guessed_starts(void **state) {
    const test_content contents[] = {TEST_TISSUE, TEST_FLOATS, TEST_RUNS, TEST_SKEWED};
    for (size_t i = 0; i < CT_COUNT(contents); i++) {
        test_bytes plain = test_content_bytes(contents[i], 600000);
        test_packing packing = {6, Z_DEFAULT_STRATEGY, 5, 0, 0};
        assert_true(unpack(test_pack(plain, packing), 16384).guessed > 0.9);
    }
}

/* Stored blocks that hold a gzip file are full of perfect headers. */
static void false_starts_are_dropped(void **state) {
    test_bytes inner = test_pack(test_content_bytes(TEST_TISSUE, 300000), SHORT_BLOCKS);
    assert_true(is_on_device() || unpack(inner, 4096).guessed > 0.9);
    test_unpacking result = unpack(test_pack(inner, (test_packing){.memory = 2}), 4096);
    assert_true(result.in_pieces && result.guessed < 0.1);
}

static void a_part_may_grow_a_thousandfold(void **state) {
    assert_true(unpack(test_pack(test_bytes_of(NULL, 8 * CT_MIB), SHORT_BLOCKS), 1024).in_pieces);
}

static bool count_bytes(void *count, const uint8_t *bytes, size_t size) {
    *(int64_t *)count += (int64_t)size;
    return true;
}

/* The trailer holds the size modulo 4 GiB. The stream is one flushed MiB of zeros over and over. */
static void a_member_may_unpack_to_over_4_gib(void **state) {
    enum { TIMES = 4099 };
    test_bytes zeros = test_bytes_of(NULL, CT_MIB), chunk = test_bytes_of(NULL, 2000);
    z_stream stream = {zeros.data, CT_MIB, .next_out = chunk.data, .avail_out = 2000};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, -MAX_WBITS, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_FULL_FLUSH), Z_OK);
    deflateEnd(&stream);
    test_bytes file = test_bytes_of(NULL, 10 + TIMES * stream.total_out + 10);
    uint8_t *next = (uint8_t *)memcpy(file.data, (uint8_t[]){0x1f, 0x8b, 8}, 3) + 10;
    uLong crc = 0, crc_of_one = crc32_z(0, zeros.data, CT_MIB);
    for (int i = 0; i < TIMES; i++, next += stream.total_out) {
        memcpy(next, chunk.data, stream.total_out);
        crc = crc32_combine(crc, crc_of_one, CT_MIB);
    }
    *next = 3; /* an empty last block, of two bytes */
    memcpy(next + 2, (uint32_t[]){(uint32_t)crc, (uint32_t)(TIMES * CT_MIB)}, 8);

    ct_exec *exec = test_exec_new("cpu", 2, ct_simd_best());
    const char *path = test_write_bytes(test_folder(), "large.gz", file);
    for (int64_t mib = TIMES % 4096; mib <= TIMES; mib += 4096) {
        int64_t count = 0;
        ct_gunzip_request request = {
            .size = mib << 20, .take = count_bytes, .context = &count, .persists = true};
        ct_infile *opened;
        assert_ok(ct_infile_open(path, &opened, exec->error), exec->error);
        request.source = ct_infile_as_gzip_source(opened);
        assert_int_equal(ct_gunzip(exec, &request), mib == TIMES);
        assert_true(mib == TIMES ? count == request.size : count <= request.size);
        ct_infile_close(opened);
    }
    test_exec_free(exec);
}

static void it_gives_up_where_it_finds_no_blocks(void **state) {
    test_bytes plain = test_content_bytes(TEST_TISSUE, 3 * CT_MIB);
    assert_true(unpack(test_pack(plain, (test_packing){1, .memory = 8}), 0).in_pieces);
    assert_false(unpack(test_pack(plain, (test_packing){0, .memory = 8}), 0).in_pieces);
    assert_false(unpack(test_pack(plain, (test_packing){1, Z_FIXED, .memory = 8}), 0).in_pieces);
}

static void damage_is_taken_only_where_zlib_takes_it(void **state) {
    test_bytes packed = test_pack(test_content_bytes(TEST_MIXTURE, 50000), SHORT_BLOCKS);
    assert_true(is_on_device() || unpack(packed, 2000).guessed > 0.5);
    uint64_t seed = 1;
    int refused = 0;
    for (size_t round = 0; round < 600; round++) {
        size_t bit = round < 128   ? round
                     : round < 256 ? 8 * packed.size - (round - 127)
                                   : test_random(&seed) % (8 * packed.size);
        packed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
        test_unpacking result = unpack(packed, 2000);
        assert_int_equal(result.in_pieces, result.by_zlib);
        refused += !result.in_pieces;
        packed.data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_in_range(refused, 500, 560); /* the header's time, level and system are free */
}

/* Here the damage lies among many pieces, and may cut their chain. */
static void damage_to_a_long_stream_is_not_taken(void **state) {
    test_bytes packed = test_pack(test_content_bytes(TEST_TISSUE, 400000), SHORT_BLOCKS);
    uint64_t seed = 2;
    for (int round = 0; round < 60; round++) {
        test_bytes damaged = test_bytes_of(packed.data, packed.size);
        uint8_t *place = damaged.data + 10 + test_random(&seed) % (packed.size - 5000);
        for (int i = 0; i < 4000; i++)
            place[i] = (uint8_t)(round % 3 == 0 ? test_random(&seed) : round % 3 == 1 ? 0 : 255);
        assert_false(unpack(damaged, 4096).in_pieces);
    }
}

static void a_stream_of_the_wrong_length_is_not_taken(void **state) {
    test_bytes packed = test_pack(test_content_bytes(TEST_TISSUE, 20000), SHORT_BLOCKS);
    test_bytes trailer = {packed.data + packed.size - 8, 8};
    for (size_t cut = 1; cut <= packed.size; cut += 1 + cut / 8) {
        test_bytes start = {packed.data, packed.size - cut};
        assert_false(unpack(start, 1000).in_pieces);
        assert_int_equal(unpack(test_join(start, trailer), 1000).in_pieces, cut == 8);
    }
    assert_false(unpack(test_join(packed, packed), 1000).in_pieces);
}

/* Zeros are what an unguarded window would most likely hold, and then the CRC would match. */
static void a_match_may_not_reach_before_the_start(void **state) {
    uint8_t zeros[100] = {0};
    test_bytes packed = test_pack((test_bytes){zeros, sizeof zeros}, SHORT_BLOCKS);
    uint8_t bytes[64];
    z_stream stream = {.next_in = zeros, .avail_in = 100, .next_out = bytes, .avail_out = 64};
    assert_int_equal(deflateInit2(&stream, 6, Z_DEFLATED, -MAX_WBITS, 8, 0), Z_OK);
    assert_int_equal(deflateSetDictionary(&stream, zeros, sizeof zeros), Z_OK);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    test_bytes file =
        test_join((test_bytes){packed.data, 10}, (test_bytes){bytes, stream.total_out});
    deflateEnd(&stream);
    file = test_join(file, (test_bytes){packed.data + packed.size - 8, 8});
    test_unpacking result = unpack(file, 1000);
    assert_false(result.by_zlib || result.in_pieces);
}

static void a_header_may_have_a_name_a_comment_and_extra_bytes(void **state) {
    test_bytes packed = test_pack(test_content_bytes(TEST_TISSUE, 9000), SHORT_BLOCKS);
    const char header[] = "\x1f\x8b\x08\x1d\0\0\0\0\0\3"
                          "\6\0ct\2\0\0\0"
                          "scan.nii\0a comment that outlasts the first part of the file";
    test_bytes file = test_join(test_bytes_of(header, sizeof header),
                                (test_bytes){packed.data + 10, packed.size - 10});
    assert_true(unpack(file, 8).in_pieces && unpack(file, 1000).in_pieces);
}

static bool after_some_polls(void *left) {
    return __atomic_sub_fetch((int *)left, 1, __ATOMIC_RELAXED) < 0;
}

static void a_cancel_stops_every_worker(void **state) {
    test_bytes packed = test_pack(test_content_bytes(TEST_TISSUE, 400000), SHORT_BLOCKS);
    ct_exec *exec = test_exec_new("cpu", 4, ct_simd_best());
    for (int polls = 0; polls < 12; polls++) {
        exec->cancel = (ct_cancel){after_some_polls, &(int){polls}};
        test_unpacking result = unpack_on(exec, packed, 1000);
        assert_true(!result.in_pieces && result.guessed < 0.5);
    }
    test_exec_free(exec);
}

int main(void) {
    test_devices();
    test_folders_in_memory();
    const struct CMUnitTest anywhere[] = {
        cmocka_unit_test(every_make_of_stream_is_taken),
        cmocka_unit_test(long_streams_are_shared_out),
        cmocka_unit_test(the_stream_may_end_anywhere_in_a_part),
        cmocka_unit_test(false_starts_are_dropped),
        cmocka_unit_test(a_part_may_grow_a_thousandfold),
        cmocka_unit_test(it_gives_up_where_it_finds_no_blocks),
        cmocka_unit_test(damage_is_taken_only_where_zlib_takes_it),
        cmocka_unit_test(damage_to_a_long_stream_is_not_taken),
        cmocka_unit_test(a_stream_of_the_wrong_length_is_not_taken),
        cmocka_unit_test(a_match_may_not_reach_before_the_start),
        cmocka_unit_test(a_header_may_have_a_name_a_comment_and_extra_bytes),
    };
    const struct CMUnitTest on_threads[] = {
        cmocka_unit_test(nearly_all_is_decoded_from_guessed_starts),
        cmocka_unit_test(a_member_may_unpack_to_over_4_gib),
        cmocka_unit_test(a_cancel_stops_every_worker),
    };
    int failed = cmocka_run_group_tests(anywhere, NULL, NULL);
    return failed + (is_on_device() ? 0 : cmocka_run_group_tests(on_threads, NULL, NULL));
}
