/* The few characters that pictures carry: digits and the letters of the six directions. */
#ifndef CT_KERNELS_RENDER_LETTERING_H
#define CT_KERNELS_RENDER_LETTERING_H

#include <stdint.h>

/* In dots. */
enum { CT_LETTER_WIDTH = 5, CT_LETTER_HEIGHT = 7, CT_LETTER_PITCH = 6 };

/* Packed pixels on the host. */
typedef struct ct_bitmap {
    uint8_t *pixels;
    int64_t width, height;
    int pixel_bytes;
} ct_bitmap;

/* Writes `text` in white from its top left corner, each dot `scale` pixels wide. What would fall
 * outside the bitmap is left out. */
void ct_draw_text(const ct_bitmap *bitmap, int64_t x, int64_t y, int scale, const char *text);

#endif
