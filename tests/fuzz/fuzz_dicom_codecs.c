/* ctpipe's own DICOM decoders. An input is a frame's rows and columns, a byte each, and then its
 * stream or a file's list of items. The seeds of lossless JPEG come from an encoder that is written
 * straight from the standard. */
#include "io/formats/dicom/codecs/codecs.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    ct_coded_frame frame = {data + 2, size - 2, data[0], data[1], 9};
    size_t frame_bytes = sizeof(uint16_t) * data[0] * data[1], frames = 1 + size / 2 % 2;
    uint16_t *pixels = malloc(CT_MAX(frames * frame_bytes, 1));
    uint8_t *items = malloc(CT_MAX(frame.size, 1));
    fuzz_require(pixels && items);
    ct_decode_jpeg_lossless(&frame, pixels);
    ct_decode_jpeg_ls(&frame, pixels);
    ct_dicom_coding coding = {.flags = size % 2 ? CT_DICOM_IS_JPEG_LS : CT_DICOM_IS_LOSSLESS_JPEG,
                              .layout = {data[0], data[1], 16, 9, 8}};
    ct_decode_items(memcpy(items, frame.bytes, frame.size), frame.size, &coding, pixels,
                    frames * frame_bytes);
    free(items);
    free(pixels);
    return 0;
}

enum { ROWS = 9, COLUMNS = 31, CATEGORIES = 17 };

typedef struct encoder {
    uint8_t bytes[4096];
    size_t size;
    unsigned pending, pending_bits;
} encoder;

static void put_bytes(encoder *out, const uint8_t *bytes, size_t size) {
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

static void put_bits(encoder *out, unsigned value, int count) {
    while (count-- > 0) {
        out->pending = out->pending << 1 | (value >> count & 1);
        if (++out->pending_bits < 8)
            continue;
        put_bytes(out, (uint8_t[]){(uint8_t)out->pending, 0}, out->pending == 0xff ? 2 : 1);
        out->pending = out->pending_bits = 0;
    }
}

/* The codes are 00, 01, 10, 110, 1110 and so on up to 16 bits. `turn` says which category has the
 * first, so that each gets long and short ones. */
static void put_difference(encoder *out, int difference, int turn) {
    int category = difference ? 32 - __builtin_clz((unsigned)abs(difference)) : 0;
    int place = (category + CATEGORIES - turn) % CATEGORIES;
    put_bits(out, place < 2 ? (unsigned)place : (1U << place) - 2, CT_MAX(place, 2));
    if (category < 16)
        put_bits(out, (unsigned)(difference - (difference < 0)), category);
}

static void encode(encoder *out, const uint16_t *pixels, uint8_t precision, int turn) {
    const uint8_t frame[] = {0xff, 0xd8, 0xff,    0xc3, 0, 11,   precision, 0,
                             ROWS, 0,    COLUMNS, 1,    7, 0x11, 0};
    const uint8_t table[] = {0xff, 0xc4, 0, 36, 0, 0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const uint8_t scan[] = {0xff, 0xda, 0, 8, 1, 7, 0, 1, 0, 0};
    put_bytes(out, frame, sizeof frame);
    put_bytes(out, table, sizeof table);
    for (int place = 0; place < CATEGORIES; place++)
        out->bytes[out->size++] = (uint8_t)((place + turn) % CATEGORIES);
    put_bytes(out, scan, sizeof scan);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        int predicted = i == 0 ? 1 << (precision - 1) : pixels[i - (i % COLUMNS ? 1 : COLUMNS)];
        put_difference(out, (int16_t)(pixels[i] - predicted), turn);
    }
    put_bits(out, 0xff, (int)(8 - out->pending_bits) % 8);
    put_bytes(out, (uint8_t[]){0xff, 0xd9}, 2);
}

static void put_item(encoder *out, uint8_t kind, const uint8_t *bytes, size_t size) {
    put_bytes(out, (uint8_t[]){0xfe, 0xff, kind, 0xe0, (uint8_t)size, (uint8_t)(size >> 8), 0, 0},
              8);
    put_bytes(out, bytes, size);
}

/* The stream as a DICOM file has it, cut into three fragments. */
static void seed_items(const ct_coded_frame *frame, const uint16_t *pixels) {
    encoder out = {{ROWS, COLUMNS}, .size = 2};
    const size_t cuts[] = {0, 0, 10, frame->size / 2, frame->size};
    for (size_t i = 1; i < CT_COUNT(cuts); i++)
        put_item(&out, 0, frame->bytes + cuts[i - 1], cuts[i] - cuts[i - 1]);
    put_item(&out, 0xdd, frame->bytes, 0);
    fuzz_seed(out.bytes, out.size);
    uint16_t bits = (uint16_t)frame->bits_stored, decoded[ROWS * COLUMNS];
    ct_dicom_coding coding = {.flags = CT_DICOM_IS_LOSSLESS_JPEG,
                              .layout = {ROWS, COLUMNS, 16, bits, bits - 1}};
    encoder unended = out;
    fuzz_require(
        !ct_decode_items(unended.bytes + 2, out.size - 3, &coding, decoded, sizeof decoded));
    fuzz_require(ct_decode_items(out.bytes + 2, out.size - 2, &coding, decoded, sizeof decoded));
    fuzz_require(memcmp(decoded, pixels, sizeof decoded) == 0);
}

/* Almost any bits are some picture in JPEG-LS, so noise behind the headers reaches all its rules.
 */
static void seed_jpeg_ls(uint8_t precision, uint64_t *seed) {
    const uint8_t frame[] = {0xff, 0xd8, 0xff,    0xf7, 0, 11,   precision, 0,
                             ROWS, 0,    COLUMNS, 1,    7, 0x11, 0};
    const uint8_t settings[] = {0xff, 0xf8, 0, 13, 1, 0, 0, 0, 3, 0, 7, 0, 21, 0, 8};
    const uint8_t scan[] = {0xff, 0xda, 0, 8, 1, 7, 0, 0, 0, 0};
    encoder out = {{ROWS, COLUMNS}, .size = 2};
    put_bytes(&out, frame, sizeof frame);
    put_bytes(&out, settings, precision % 2 ? sizeof settings : 0);
    put_bytes(&out, scan, sizeof scan);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        put_bits(&out, test_random(seed), 8);
    put_bytes(&out, (uint8_t[]){0xff, 0xd9}, 2);
    fuzz_seed(out.bytes, out.size);
}

void fuzz_make_seeds(void) {
    uint64_t seed = 1;
    for (uint8_t precision = 9; precision <= 16; precision++)
        seed_jpeg_ls(precision, &seed);
    for (int turn = 0; turn < CATEGORIES; turn++) {
        uint8_t precision = turn % 3 ? 16 : 12;
        uint16_t pixels[ROWS * COLUMNS] = {0}, decoded[ROWS * COLUMNS];
        for (int i = 1; i < ROWS * COLUMNS; i++) {
            uint64_t step = i % 50 ? test_random(&seed) % (1U << i % 17) : 1 << 15;
            pixels[i] = (uint16_t)((pixels[i - 1] + step) % (1U << precision));
        }
        encoder out = {{ROWS, COLUMNS}, .size = 2};
        encode(&out, pixels, precision, turn);
        ct_coded_frame frame = {out.bytes + 2, out.size - 2, ROWS, COLUMNS, precision};
        fuzz_require(ct_decode_jpeg_lossless(&frame, decoded));
        fuzz_require(memcmp(decoded, pixels, sizeof pixels) == 0);
        fuzz_seed(out.bytes, out.size);
        seed_items(&frame, pixels);

        /* A stream that lacks its last byte of pixels is not taken. */
        memmove(out.bytes + out.size - 3, out.bytes + out.size - 2, 2);
        frame.size--;
        fuzz_require(!ct_decode_jpeg_lossless(&frame, decoded));
    }
}
