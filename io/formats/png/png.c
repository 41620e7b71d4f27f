#include "io/formats/png/png.h"

#include <spng.h>
#include <string.h>
#include <zlib.h>

enum { BUFFER_BYTES = 128 << 10 };

struct ct_png {
    spng_ctx *encoder;
    size_t row_bytes;
    ct_byte_sink *sink;
    void *context;
    ctpipe_status sink_status;
    ctpipe_error *error;
    /* libspng hands over 8 KiB at a time, which would be a system call each. */
    size_t buffered;
    uint8_t buffer[BUFFER_BYTES];
};

/* libspng reports a failed allocation itself, so these drop the message. */
static void *resize_block(void *block, size_t size) {
    ctpipe_error ignored;
    return ct_resize(block, 1, size, &ignored);
}

static void *take_block(size_t size) {
    return resize_block(NULL, size);
}

static void *take_cleared_block(size_t count, size_t size) {
    ctpipe_error ignored;
    return ct_alloc(count, size, &ignored);
}

static ctpipe_status flush(ct_png *png) {
    if (png->buffered > 0 && png->sink_status == CTPIPE_OK)
        png->sink_status = png->sink(png->context, png->buffer, png->buffered, png->error);
    png->buffered = 0;
    return png->sink_status;
}

static int collect(spng_ctx *encoder, void *user, void *bytes, size_t size) {
    ct_png *png = user;
    for (size_t done = 0; done < size;) {
        if (png->buffered == BUFFER_BYTES && flush(png) != CTPIPE_OK)
            return SPNG_IO_ERROR;
        size_t part = CT_MIN(size - done, BUFFER_BYTES - png->buffered);
        memcpy(png->buffer + png->buffered, (const uint8_t *)bytes + done, part);
        png->buffered += part;
        done += part;
    }
    return 0;
}

static ctpipe_status status_of(const ct_png *png, int code) {
    if (code == 0 || png->sink_status != CTPIPE_OK)
        return png->sink_status;
    if (code == SPNG_EMEM || code == SPNG_EZLIB_INIT)
        return ct_fail_memory(png->error);
    return ct_fail(png->error, CTPIPE_ERROR_OUTPUT, "cannot encode a PNG: %s", spng_strerror(code));
}

static int describe(spng_ctx *encoder, const ct_png_format *format) {
    struct spng_ihdr header = {.width = (uint32_t)format->width,
                               .height = (uint32_t)format->height,
                               .bit_depth = (uint8_t)format->bits,
                               .color_type = format->palette         ? SPNG_COLOR_TYPE_INDEXED
                                             : format->channels == 3 ? SPNG_COLOR_TYPE_TRUECOLOR
                                                                     : SPNG_COLOR_TYPE_GRAYSCALE};
    int code = spng_set_ihdr(encoder, &header);
    if (code != 0 || !format->palette)
        return code;
    struct spng_plte palette = {.n_entries = (uint32_t)format->palette_size};
    for (int i = 0; i < format->palette_size; i++) {
        const uint8_t *colour = format->palette[i];
        palette.entries[i] = (struct spng_plte_entry){colour[0], colour[1], colour[2], 255};
    }
    return spng_set_plte(encoder, &palette);
}

/* CT noise leaves deflate few matches to find. For gray, differences from the left neighbour with
 * run lengths alone come out both smaller and sooner than a search. Colour pixels are mostly gray
 * too, and only a search sees that their channels repeat. */
static int tune(spng_ctx *encoder, const ct_png_format *format) {
    bool is_gray = format->channels == 1 && !format->palette;
    int code = spng_set_option(encoder, SPNG_IMG_COMPRESSION_LEVEL, 1);
    if (code == 0)
        code = spng_set_option(encoder, SPNG_IMG_COMPRESSION_STRATEGY,
                               is_gray ? Z_RLE : Z_DEFAULT_STRATEGY);
    if (code == 0)
        code = spng_set_option(encoder, SPNG_FILTER_CHOICE,
                               is_gray ? SPNG_FILTER_CHOICE_SUB : SPNG_FILTER_CHOICE_NONE);
    return code;
}

ctpipe_status ct_png_begin(const ct_png_format *format, ct_byte_sink *sink, void *context,
                           ct_png **png, ctpipe_error *error) {
    ct_png *made = *png = ct_alloc(1, sizeof *made, error);
    if (!made)
        return CTPIPE_ERROR_MEMORY;
    made->row_bytes = (size_t)(format->width * format->channels * format->bits / 8);
    made->sink = sink;
    made->context = context;
    made->error = error;
    struct spng_alloc allocator = {take_block, resize_block, take_cleared_block, ct_free};
    made->encoder = spng_ctx_new2(&allocator, SPNG_CTX_ENCODER);
    if (!made->encoder)
        return ct_fail_memory(error);
    CT_TRY(status_of(made, spng_set_png_stream(made->encoder, collect, made)));
    CT_TRY(status_of(made, describe(made->encoder, format)));
    CT_TRY(status_of(made, tune(made->encoder, format)));
    return status_of(made, spng_encode_image(made->encoder, NULL, 0, SPNG_FMT_RAW,
                                             SPNG_ENCODE_PROGRESSIVE | SPNG_ENCODE_FINALIZE));
}

ctpipe_status ct_png_add_rows(ct_png *png, const uint8_t *pixels, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        int code = spng_encode_row(png->encoder, pixels + row * png->row_bytes, png->row_bytes);
        if (code == SPNG_EOI)
            return flush(png);
        CT_TRY(status_of(png, code));
    }
    return CTPIPE_OK;
}

void ct_png_free(ct_png *png) {
    if (png)
        spng_ctx_free(png->encoder);
    ct_free(png);
}
