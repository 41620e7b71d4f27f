/* The first two bytes pick the size of pieces, the threads and the width; the rest is a deflate
 * stream. It gets the wrapper that suits zlib's reading of it, so that changes to it still count.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/support/gunzip.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>

enum { CHOICE_BYTES = 2, HEADER_BYTES = 10, TRAILER_BYTES = 8, MOST_BYTES = 1 << 20 };

/* Returns the size of the file. A stream that is whole loses what follows it. */
static size_t wrap(const uint8_t *bytes, size_t size, uint8_t *file) {
    static uint8_t plain[MOST_BYTES];
    z_stream stream = {
        .next_in = bytes, .avail_in = (unsigned)size, .next_out = plain, .avail_out = MOST_BYTES};
    fuzz_require(inflateInit2(&stream, -MAX_WBITS) == Z_OK);
    if (inflate(&stream, Z_FINISH) == Z_STREAM_END)
        size = stream.total_in;
    uint64_t trailer = crc32_z(0, plain, stream.total_out) | (uint64_t)stream.total_out << 32;
    inflateEnd(&stream);
    memcpy(file, (uint8_t[HEADER_BYTES]){0x1f, 0x8b, 8}, HEADER_BYTES);
    memcpy(file + HEADER_BYTES, bytes, size);
    for (size_t i = 0; i < TRAILER_BYTES; i++)
        file[HEADER_BYTES + size + i] = (uint8_t)(trailer >> 8 * i);
    return HEADER_BYTES + size + TRAILER_BYTES;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < CHOICE_BYTES)
        return 0;
    uint8_t *file = malloc(size + HEADER_BYTES + TRAILER_BYTES);
    size_t file_size = wrap(data + CHOICE_BYTES, size - CHOICE_BYTES, file);
    static ct_exec *execs[2];
    bool is_threaded = data[1] % 8 == 7;
    if (!execs[is_threaded])
        execs[is_threaded] = test_exec_new("cpu", is_threaded ? 3 : 1, CT_SIMD_PLAIN);
    ct_exec *exec = execs[is_threaded];
    exec->simd = data[1] & 8 ? ct_simd_best() : CT_SIMD_PLAIN;
    test_unpacking result = test_unpack(exec, fuzz_file("stream.gz", file, file_size), file,
                                        file_size, 32 + 8 * (size_t)data[0]);
    fuzz_require(result.in_pieces == result.by_zlib);
    free(file);
    return 0;
}

void fuzz_make_seeds(void) {
    /* With a memLevel under 4, blocks are too short for the search to find. */
    const test_packing packings[] = {{6, Z_DEFAULT_STRATEGY, 4, 0, 0},
                                     {1, Z_DEFAULT_STRATEGY, 4, Z_SYNC_FLUSH, 2500},
                                     {6, Z_HUFFMAN_ONLY, 4, Z_PARTIAL_FLUSH, 2100},
                                     {9, Z_FIXED, 1, 0, 0}};
    for (int content = 0; content < TEST_CONTENT_COUNT; content++) {
        for (size_t i = 0; i < CT_COUNT(packings); i++) {
            size_t size = content == TEST_RUNS ? 40000 : 6000;
            test_bytes packed = test_pack(test_content_bytes(content, size), packings[i]);
            uint8_t *input = packed.data + HEADER_BYTES - CHOICE_BYTES;
            input[0] = (uint8_t)(20 * i + (size_t)content);
            input[1] = (uint8_t)(3 * content + (int)i);
            fuzz_seed(input, packed.size - HEADER_BYTES - TRAILER_BYTES + CHOICE_BYTES);
        }
    }
}
