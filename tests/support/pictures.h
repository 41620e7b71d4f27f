/* Reading PNG files back. */
#ifndef CT_TESTS_SUPPORT_PICTURES_H
#define CT_TESTS_SUPPORT_PICTURES_H

#include "tests/support/support.h"

/* A palette is resolved to three channels. */
typedef struct test_picture {
    int64_t width, height;
    int channels, bits;
    const uint8_t *bytes;
    size_t size;
} test_picture;

test_picture test_decode_png(const void *bytes, size_t size);
test_picture test_load_png(const char *path);
int test_pixel(const test_picture *picture, int64_t x, int64_t y, int channel);

#endif
