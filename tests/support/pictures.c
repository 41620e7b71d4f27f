#include "tests/support/pictures.h"

#include <spng.h>

test_picture test_decode_png(const void *bytes, size_t size) {
    spng_ctx *decoder = spng_ctx_new(0);
    assert_non_null(decoder);
    assert_int_equal(spng_set_png_buffer(decoder, bytes, size), 0);
    struct spng_ihdr header;
    assert_int_equal(spng_get_ihdr(decoder, &header), 0);
    test_picture picture = {.width = header.width,
                            .height = header.height,
                            .channels = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE ? 1 : 3,
                            .bits = header.bit_depth};
    int format = header.color_type == SPNG_COLOR_TYPE_INDEXED ? SPNG_FMT_RGB8 : SPNG_FMT_RAW;
    assert_int_equal(spng_decoded_image_size(decoder, format, &picture.size), 0);
    assert_int_equal(picture.size,
                     picture.width * picture.height * picture.channels * picture.bits / 8);
    uint8_t *pixels = test_memory(picture.size);
    assert_int_equal(spng_decode_image(decoder, pixels, picture.size, format, 0), 0);
    assert_int_equal(spng_decode_chunks(decoder), 0);
    spng_ctx_free(decoder);
    picture.bytes = pixels;
    return picture;
}

test_picture test_load_png(const char *path) {
    size_t size;
    const char *bytes = test_read(path, &size);
    return test_decode_png(bytes, size);
}

int test_pixel(const test_picture *picture, int64_t x, int64_t y, int channel) {
    assert_true(x >= 0 && x < picture->width && y >= 0 && y < picture->height);
    int64_t sample = (y * picture->width + x) * picture->channels + channel;
    return picture->bits == 8 ? picture->bytes[sample]
                              : picture->bytes[2 * sample] * 256 + picture->bytes[2 * sample + 1];
}
