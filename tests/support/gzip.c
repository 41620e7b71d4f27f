#include "tests/support/gzip.h"

#include <stdio.h>
#include <zlib.h>

#if CT_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#endif

/* Of odd length, so that nothing after it is aligned by luck. */
static const char header[] = "before the voxels.";

static void assert_holds(const uint8_t *plain, size_t size, const ctpipe_volume *volume) {
    size_t bytes = test_volume_bytes(volume);
    assert_int_equal(size, sizeof header + bytes);
    assert_memory_equal(plain, header, sizeof header);
    assert_true(memcmp(plain + sizeof header, volume->voxels, bytes) == 0);
}

static size_t inflate_by_zlib(uint8_t *packed, size_t size, uint8_t *plain, size_t room) {
    z_stream stream = {.next_in = packed, .avail_in = size, .next_out = plain, .avail_out = room};
    assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
    if (inflate(&stream, Z_FINISH) != Z_STREAM_END)
        fail_msg("zlib, at byte %lu: %s", stream.total_out, stream.msg ? stream.msg : "no end");
    assert_int_equal(stream.avail_in, 0);
    inflateEnd(&stream);
    return room - stream.avail_out;
}

#if CT_HAVE_ISAL
static size_t inflate_by_isal(uint8_t *packed, size_t size, uint8_t *plain, size_t room) {
    struct inflate_state stream;
    isal_inflate_init(&stream);
    stream.crc_flag = ISAL_GZIP;
    stream.next_in = packed;
    stream.avail_in = size;
    stream.next_out = plain;
    stream.avail_out = room;
    assert_int_equal(isal_inflate(&stream), ISAL_DECOMP_OK);
    assert_int_equal(stream.block_state, ISAL_BLOCK_FINISH);
    return stream.total_out;
}
#endif

static void assert_inflates_to(uint8_t *packed, size_t size, const ctpipe_volume *volume) {
    size_t room = sizeof header + test_volume_bytes(volume) + 1;
    uint8_t *plain = test_malloc(room);
    assert_holds(plain, inflate_by_zlib(packed, size, plain, room), volume);
#if CT_HAVE_ISAL
    memset(plain, 0xa5, room);
    assert_holds(plain, inflate_by_isal(packed, size, plain, room), volume);
#endif
    test_free(plain);
}

size_t test_round_trip(ct_exec *exec, const ctpipe_volume *volume, ct_compression compression) {
    static const char *path;
    if (!path)
        path = test_format("%s/saved", test_folder());
    ct_view view = ct_view_of(volume);
    view.stored.voxels = (void *)ct_table(exec, volume->voxels, test_volume_bytes(volume));
    assert_non_null(view.stored.voxels);
    ct_outfile *file;
    assert_ok(ct_outfile_create(path, path, &file, exec->error), exec->error);
    ctpipe_status status = ct_save_voxels(exec, header, sizeof header, &view, compression, file);
    assert_ok(ct_outfile_finish(file, status, NULL, exec->error), exec->error);
    ct_scratch_release(exec, NULL);

    ct_arena arena = {0};
    char *bytes;
    size_t size;
    assert_ok(ct_file_slurp(&arena, path, 1024 * CT_MIB, &bytes, &size, exec->error), exec->error);
    assert_int_equal(remove(path), 0);
    if (compression == CT_COMPRESSION_NONE)
        assert_holds((uint8_t *)bytes, size, volume);
    else
        assert_inflates_to((uint8_t *)bytes, size, volume);
    ct_arena_free(&arena);
    return size;
}

static size_t size_by_zlib(const ctpipe_volume *volume, int level) {
    size_t bytes = test_volume_bytes(volume), room = 2 * bytes + 1024;
    uint8_t *packed = test_malloc(room);
    z_stream stream = {.next_in = (uint8_t *)header,
                       .avail_in = sizeof header,
                       .next_out = packed,
                       .avail_out = room};
    assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_NO_FLUSH), Z_OK);
    stream.next_in = volume->voxels;
    stream.avail_in = bytes;
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    deflateEnd(&stream);
    test_free(packed);
    return room - stream.avail_out;
}

double test_size_ratio(ct_exec *exec, const ctpipe_volume *volume, ct_compression compression,
                       int level) {
    return (double)test_round_trip(exec, volume, compression) / (double)size_by_zlib(volume, level);
}

size_t test_volume_bytes(const ctpipe_volume *volume) {
    return ct_volume_bytes(&volume->grid, volume->type);
}

size_t test_round_trips(const ctpipe_volume *volume, ct_compression compression) {
    bool has_widths = compression == CT_COMPRESSION_FAST && strcmp(test_device(), "cpu") == 0;
    size_t agreed = 0;
    for (int simd = has_widths ? CT_SIMD_PLAIN : ct_simd_best(); simd <= (int)ct_simd_best();
         simd++) {
        ct_exec *exec = test_exec_new(test_device(), 1 + simd, simd);
        size_t size = test_round_trip(exec, volume, compression);
        assert_true(!agreed || size == agreed);
        agreed = size;
        test_exec_free(exec);
    }
    return agreed;
}

void test_noise(uint8_t *bytes, size_t size, uint64_t seed) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(test_random(&seed) >> 8);
}

ctpipe_volume test_patchwork(ctpipe_type type, int64_t nx, int64_t ny, int64_t nz) {
    ctpipe_volume volume = test_volume(type, nx, ny, nz);
    uint8_t *bytes = volume.voxels;
    size_t size = test_volume_bytes(&volume), width = ct_type_size(type);
    uint64_t seed = size;
    test_noise(bytes, size, seed);
    for (size_t at = 0; at < size;) {
        size_t distances[] = {0, width, width * nx, 4 * (1 + test_random(&seed) % 9000)};
        size_t distance = distances[test_random(&seed) % CT_COUNT(distances)];
        size_t longest = (size_t)4 << test_random(&seed) % 9;
        size_t end = at + 1 + test_random(&seed) % longest;
        for (; at < end && at < size; at++)
            bytes[at] = bytes[at < distance ? at : at - distance];
    }
    return volume;
}
