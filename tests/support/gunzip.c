#include "tests/support/gunzip.h"

#include "core/base/text.h"
#include "gzip/gunzip.h"
#include "io/file/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

static void fill_runs(uint8_t *bytes, size_t size, uint64_t *seed) {
    for (size_t i = 0; i < size;) {
        size_t period = 1 + test_random(seed) % 40, length = test_random(seed) % 400;
        for (size_t k = 0; k < length && i < size; k++, i++)
            bytes[i] = k < period ? (uint8_t)(test_random(seed) % 64) : bytes[i - period];
    }
}

static void fill(test_content content, uint8_t *bytes, size_t size, uint64_t *seed) {
    if (content == TEST_RUNS) {
        fill_runs(bytes, size, seed);
        return;
    }
    for (size_t i = 0; i < size; i++) {
        uint32_t random = test_random(seed);
        if (content == TEST_TISSUE)
            bytes[i] = (uint8_t)(i % 2 ? i / 700 % 3 : random % 32 + (random >> 8) % 32);
        else if (content == TEST_FLOATS)
            bytes[i] = (uint8_t)(i % 4 == 3 ? 0x3e + random % 2 : random);
        else if (content == TEST_SKEWED)
            bytes[i] = (uint8_t)(8 * __builtin_ctz(random | 1u << 20) + (int)(random >> 29));
        else
            bytes[i] = (uint8_t)random;
    }
}

test_bytes test_content_bytes(test_content content, size_t size) {
    test_bytes plain = test_bytes_of(NULL, size);
    uint64_t seed = size;
    for (size_t at = 0, length; at < size; at += length) {
        bool mixes = content == TEST_MIXTURE;
        length = mixes ? 1 + test_random(&seed) % (1 + size / 20) : size;
        length = CT_MIN(length, size - at);
        fill(mixes ? test_random(&seed) % TEST_MIXTURE : content, plain.data + at, length, &seed);
        if (mixes && at >= 32500)
            memcpy(plain.data + at, plain.data + at - 32500, CT_MIN(length, 300));
    }
    return plain;
}

test_bytes test_pack(test_bytes plain, test_packing packing) {
    size_t step = packing.flush_every ? packing.flush_every : plain.size + 1;
    test_bytes packed = test_bytes_of(NULL, plain.size * 5 / 4 + 16 * (plain.size / step + 4));
    z_stream stream = {.next_in = plain.data, .next_out = packed.data};
    stream.avail_out = (unsigned)packed.size;
    assert_int_equal(deflateInit2(&stream, packing.level, Z_DEFLATED, MAX_WBITS + 16,
                                  packing.memory, packing.strategy),
                     Z_OK);
    while (stream.total_in + step < plain.size) {
        stream.avail_in = (unsigned)step;
        assert_int_equal(deflate(&stream, packing.flush), Z_OK);
    }
    stream.avail_in = (unsigned)(plain.size - stream.total_in);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.size = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

/* cmocka's assertions serve neither a fuzz target nor other threads. */
static void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "does not hold: %s\n", what);
    abort();
}

static bool append(void *text, const uint8_t *bytes, size_t size) {
    ct_text_append(text, (const char *)bytes, size);
    return true;
}

static bool unpack_by_zlib(const uint8_t *packed, size_t size, ct_text *plain) {
    z_stream stream = {.next_in = packed, .avail_in = (unsigned)size};
    require(inflateInit2(&stream, MAX_WBITS + 16) == Z_OK, "zlib starts");
    int result = Z_OK;
    for (uint8_t bytes[65536]; result == Z_OK;) {
        stream.next_out = bytes;
        stream.avail_out = sizeof bytes;
        result = inflate(&stream, Z_NO_FLUSH);
        append(plain, bytes, sizeof bytes - stream.avail_out);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END && stream.avail_in == 0;
}

static bool unpack_on_device(ct_exec *exec, const ct_gunzip_request *request) {
    if (request->size > 1 << 26) /* a damaged trailer's, and more than any test unpacks */
        return false;
    size_t size = (size_t)request->size;
    void *bytes = ct_scratch(exec, size), *fetched = ct_host_scratch(exec, size);
    bool is_whole = ct_gunzip_on_device(exec, &request->source, bytes, request->size);
    require(exec->error->status == CTPIPE_OK, "the device does not fail");
    if (is_whole && ct_fetch(exec, fetched, bytes, size) == CTPIPE_OK)
        request->take(request->context, fetched, size);
    return is_whole;
}

test_unpacking test_unpack(ct_exec *exec, const char *path, const uint8_t *packed, size_t size,
                           size_t piece_bytes) {
    ct_text expected = {0}, got = {0};
    test_unpacking result = {.by_zlib = unpack_by_zlib(packed, size, &expected)};
    ct_gunzip_request request = {
        .take = append, .context = &got, .piece_bytes = piece_bytes, .persists = piece_bytes > 0};
    /* The size that the file claims, so that damage has to be found by decoding. */
    for (size_t i = 1; i <= 4 && i <= size; i++)
        request.size = request.size << 8 | packed[size - i];
    ct_infile *file;
    require(ct_infile_open(path, &file, exec->error) == CTPIPE_OK, "the file opens");
    request.source = ct_infile_as_gzip_source(file);
    result.in_pieces = exec->stream ? unpack_on_device(exec, &request) : ct_gunzip(exec, &request);
    result.guessed = (double)request.bytes_guessed / (double)CT_MAX(size, 1);
    ct_infile_close(file);

    size_t common = CT_MIN(expected.length, got.length);
    require(common == 0 || memcmp(expected.data, got.data, common) == 0, "the bytes are zlib's");
    require(!result.in_pieces || (result.by_zlib && got.length == expected.length),
            "zlib takes what ct_gunzip takes");
    ct_text_free(&expected);
    ct_text_free(&got);
    return result;
}
