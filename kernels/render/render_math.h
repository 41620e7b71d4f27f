/* One pixel of a picture, for both back ends. */
#ifndef CT_KERNELS_RENDER_RENDER_MATH_H
#define CT_KERNELS_RENDER_RENDER_MATH_H

#include "core/volume/voxel.h"
#include "kernels/intensity/intensity_math.h"

typedef enum ct_paint {
    CT_PAINT_WINDOW, /* interpolated, then windowed */
    CT_PAINT_RAW,    /* the nearest voxel's value, which must fit */
    CT_PAINT_COLOUR  /* the nearest voxel of a colour image */
} ct_paint;

typedef struct ct_display_window {
    float center, width;
} ct_display_window;

typedef struct ct_style {
    ct_paint paint;
    ct_display_window windows[3]; /* red, green and blue; gray needs only the first */
    int window_count;             /* 1 or 3 */
    int bits;                     /* 8 or 16 */
} ct_style;

/* Where a column or row of pixels reads, as offsets in voxels. */
typedef struct ct_pixel_tap {
    int64_t low, high, nearest;
    double weight; /* of `high` */
} ct_pixel_tap;

/* A batch of slices to paint. Its pointers lead to where the kernel runs. */
typedef struct ct_canvas {
    const void *voxels, *overlay; /* `overlay` may be NULL */
    ctpipe_type type, overlay_type;
    ct_style style;
    int channels;
    int64_t width, height, count;
    const ct_pixel_tap *columns, *rows;
    const int64_t *slices; /* offsets too */
    uint8_t *pixels;
} ct_canvas;

/* In double, where the difference of two floats cannot overflow. */
CT_SHARED float ct_pixel_between(float low, float high, double weight) {
    return (float)((double)low + weight * ((double)high - (double)low));
}

CT_SHARED int32_t ct_pixel_level(float value, ct_display_window window, int bits) {
    float unit = ct_window(value, window.center, window.width);
    return (int32_t)((double)unit * (double)((1 << bits) - 1) + 0.5);
}

/* From 8 bits to `bits`, white staying white. */
CT_SHARED int32_t ct_pixel_deepen(int32_t level, int bits) {
    return bits == 16 ? level * 257 : level;
}

/* A channel of the colour that a label always has. Hues step by the golden angle, so that close
 * labels differ most, and each eight labels take another paleness. */
CT_SHARED int32_t ct_label_colour(int32_t label, int channel) {
    uint32_t rank = (uint32_t)label - 1;
    int32_t hue = (int32_t)((rank % 1536 * 949 + 1536 - 512 * (uint32_t)channel) % 1536);
    int32_t strength = 512 - (hue > 768 ? 1536 - hue : hue);
    strength = strength < 0 ? 0 : strength > 256 ? 256 : strength;
    int32_t palest = 40 + 45 * (int32_t)(rank / 8 % 3);
    return palest + (255 - palest) * strength / 256;
}

CT_SHARED int64_t ct_pixel_nearest(const ct_canvas *canvas, int64_t x, int64_t y, int64_t z) {
    return canvas->slices[z] + canvas->rows[ct_clamp_index(y, canvas->height)].nearest +
           canvas->columns[ct_clamp_index(x, canvas->width)].nearest;
}

/* The levels of a pixel that is not windowed. */
CT_SHARED void ct_pixel_copy(const ct_canvas *canvas, int64_t x, int64_t y, int64_t z,
                             int32_t levels[3]) {
    int64_t index = ct_pixel_nearest(canvas, x, y, z);
    const uint8_t *colour = (const uint8_t *)canvas->voxels + index * ct_type_size(canvas->type);
    for (int c = 0; c < 3; c++)
        levels[c] = canvas->style.paint == CT_PAINT_RAW
                        ? ct_load_key(canvas->voxels, canvas->type, index)
                        : ct_pixel_deepen(colour[c], canvas->style.bits);
}

CT_SHARED int32_t ct_pixel_label(const ct_canvas *canvas, int64_t x, int64_t y, int64_t z) {
    return ct_load_key(canvas->overlay, canvas->overlay_type, ct_pixel_nearest(canvas, x, y, z));
}

/* A label tints its pixels by a quarter, and those on its outline fully. */
CT_SHARED void ct_pixel_overlay(const ct_canvas *canvas, int64_t x, int64_t y, int64_t z,
                                int32_t levels[3]) {
    int32_t label = ct_pixel_label(canvas, x, y, z);
    if (label == 0)
        return;
    bool is_inside = ct_pixel_label(canvas, x - 1, y, z) == label &&
                     ct_pixel_label(canvas, x + 1, y, z) == label &&
                     ct_pixel_label(canvas, x, y - 1, z) == label &&
                     ct_pixel_label(canvas, x, y + 1, z) == label;
    for (int c = 0; c < 3; c++) {
        int32_t colour = ct_pixel_deepen(ct_label_colour(label, c), canvas->style.bits);
        levels[c] = is_inside ? (3 * levels[c] + colour + 2) / 4 : colour;
    }
}

CT_SHARED void ct_sample_store(uint8_t *pixels, int64_t sample, int32_t level, int bits) {
    if (bits == 16) {
        pixels[2 * sample] = (uint8_t)(level >> 8);
        pixels[2 * sample + 1] = (uint8_t)level;
    } else {
        pixels[sample] = (uint8_t)level;
    }
}

CT_SHARED void ct_pixel_finish(const ct_canvas *canvas, int64_t x, int64_t y, int64_t z,
                               int32_t levels[3]) {
    if (canvas->overlay)
        ct_pixel_overlay(canvas, x, y, z, levels);
    int64_t first = ((z * canvas->height + y) * canvas->width + x) * canvas->channels;
    for (int c = 0; c < 3; c++)
        if (c < canvas->channels)
            ct_sample_store(canvas->pixels, first + c, levels[c], canvas->style.bits);
}

#endif
